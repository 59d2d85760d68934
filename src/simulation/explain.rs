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
        let mut cpu = self.copy_to_cpu(before, &CpuOptions::default())?;
        let lowered = self.lower(Lowering { explain: true, ..self.lowering() }, job)?;
        let routine = cpu.prepare(&lowered.routine)?;
        let Outcome::Faulted { check: Some(check), .. } = cpu.run(routine, step..step + 1)? else { return Ok(None) };
        Ok(Some(self.fault(&lowered.sites, &check, matches!(job, Job::Init), step)))
    }

    pub(super) fn copy_to_cpu(&self, from: &mut dyn Backend, options: &CpuOptions) -> Result<Cpu, Error> {
        let mut cpu = Cpu::new(&self.layout.planes, options)?;
        for part in self.all_parts() {
            cpu.write(part.plane, 0, &from.read(std::slice::from_ref(&part))?[0])?;
        }
        Ok(cpu)
    }

    pub(crate) fn fault(&self, sites: &[FaultSite], check: &FailedCheck, is_init: bool, step: u32) -> Fault {
        let (mut diagnostic, rows) = (describe(sites, check), self.rows_of(&sites[check.site.index()], check));
        diagnostic.message += &format!(" (in {})", describe_moment(is_init, step, &rows));
        Fault { step, rows, report: self.report(diagnostic) }
    }

    /// The tables being worked through when a check failed, each with its row.
    pub(crate) fn rows_of(&self, site: &FaultSite, check: &FailedCheck) -> Vec<(String, u32)> {
        site.tables
            .iter()
            .map(|table| self.tree().tables[*table].name.clone())
            .zip(check.operands.iter().copied())
            .collect()
    }
}

/// A step and some rows, in words.
pub(crate) fn describe_moment(is_init: bool, step: u32, rows: &[(String, u32)]) -> String {
    let rows: String = rows.iter().map(|(table, row)| format!(", row {row} of {table}")).collect();
    format!("{}step {step}{rows}", if is_init { "init, " } else { "" })
}

/// Puts a failed check into words.
pub(super) fn describe(sites: &[FaultSite], check: &FailedCheck) -> Diagnostic {
    let site = &sites[check.site.index()];
    let mut operands = &check.operands[site.tables.len()..];
    let phrase = |phrase: &Phrase| match phrase {
        Phrase::Text(text) => text.clone(),
        Phrase::Operand(scalar) => {
            let words = operands.split_off(..scalar.words()).expect("a check has the operands that its site shows");
            Datum::new(*scalar, words).to_string()
        }
    };
    let mut diagnostic = Diagnostic::new(site.span, site.message.iter().map(phrase).collect::<String>());
    if !site.hint.is_empty() {
        diagnostic.hints.push(site.hint.to_owned());
    }
    diagnostic
}
