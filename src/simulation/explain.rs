//! The slow path that explains a fault. The fast ones only notice that there was one.

use super::Model;
use crate::backend::{Backend, FailedCheck, Outcome};
use crate::data::Datum;
use crate::error::{Error, Fault};
use crate::interp::{Cpu, CpuOptions};
use crate::ir::lower::{FaultSite, Job, Lowering, Phrase};
use crate::source::Diagnostic;

impl Model {
    /// Runs a job on the CPU, a statement at a time, from a copy of the state in `before`.
    pub(crate) fn find_fault(&self, before: &mut dyn Backend, job: Job, step: u32) -> Result<Option<Fault>, Error> {
        let mut cpu = Cpu::new(&self.layout.planes, &CpuOptions::default())?;
        for part in self.all_parts() {
            cpu.write(part.plane, 0, &before.read(std::slice::from_ref(&part))?[0])?;
        }
        let lowered = self.lower(Lowering { explain: true, ..self.lowering() }, job)?;
        let routine = cpu.prepare(&lowered.routine)?;
        let Outcome::Faulted { check: Some(check), .. } = cpu.run(routine, step..step + 1)? else { return Ok(None) };
        let (mut diagnostic, rows) = self.describe(&lowered.sites, &check);
        let when = if matches!(job, Job::Init) { "init, step 0".to_owned() } else { format!("step {step}") };
        let place: String = rows.iter().map(|(table, row)| format!(", row {row} of {table}")).collect();
        diagnostic.message += &format!(" (in {when}{place})");
        Ok(Some(Fault { step, rows, report: self.report(diagnostic) }))
    }

    /// Puts a failed check into words, and gives the rows at which it failed.
    pub(super) fn describe(&self, sites: &[FaultSite], check: &FailedCheck) -> (Diagnostic, Vec<(String, u32)>) {
        let site = &sites[check.site.0 as usize];
        let (rows, mut operands) = check.operands.split_at(site.tables.len());
        let phrase = |phrase: &Phrase| match phrase {
            Phrase::Text(text) => text.clone(),
            Phrase::Operand(scalar) => {
                let words = operands.split_off(..scalar.words()).expect("a check has the operands that its site shows");
                Datum::new(*scalar, words).to_string()
            }
        };
        let mut diagnostic = Diagnostic::new(site.span, site.message.iter().map(phrase).collect::<String>());
        diagnostic.hints.extend((!site.hint.is_empty()).then(|| site.hint.to_owned()));
        let names = site.tables.iter().map(|table| self.tree().tables[*table].name.clone());
        (diagnostic, names.zip(rows.iter().copied()).collect())
    }
}
