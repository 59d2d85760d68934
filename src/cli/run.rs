//! Runs a program and shows its results.

use super::arguments::{Arguments, BackendName, EngineOptions};
use super::diagnose::Tracing;
use super::interrupt::Interrupt;
use super::output::{note, print_with};
use super::panels::Showing;
use super::paths::Paths;
use super::timing::Timing;
use super::watch::{Watcher, watch};
use lusine_interp::{CpuOptions, Device, Ended, Engine, Error, GpuOptions, MAX_STEP, Setup, Simulation};
use std::time::Instant;

const DEFAULT_STEPS: u32 = 100;

pub fn run(arguments: &Arguments, started: Instant) -> Result<(), Error> {
    let options = &arguments.run;
    let setup = Setup {
        assertions: options.assertions.clone(),
        until: options.until.clone(),
        resume: arguments.files.resume.clone(),
        trap: arguments.diagnose.trap.get(),
        ..arguments.source.setup()
    };
    let mut model = arguments.source.model(&setup)?;
    let queries = options.prints.iter().map(|text| model.query("--print", text)).collect::<Result<Vec<_>, _>>()?;

    let mut paths = Paths::of(&model);
    let tracing = arguments.diagnose.tracing(&mut model, &mut paths)?;
    let verified = tracing.as_ref().and_then(Tracing::last_step);
    let steps = options.steps.or(verified.map(|last| last.saturating_sub(model.first_step())));
    let steps = steps.unwrap_or(if options.until.is_some() { MAX_STEP } else { DEFAULT_STEPS });
    let showing = Showing::new(&arguments.panels, queries.is_empty(), &mut model, &mut paths)?;
    // The live display is first, so that it has gone before another watcher has its say at the end.
    let mut watchers: Vec<Box<dyn Watcher>> = showing.live(steps).into_iter().collect();
    let has_last_words = !watchers.is_empty() || arguments.panels.report.is_some();
    watchers.extend(tracing.map(|tracing| Box::new(tracing) as _));
    if options.timing {
        watchers.push(Box::new(Timing::new(started)));
    }
    let mut files = arguments.files.prepare(&mut model, paths, steps)?;
    // An audit comes before the first step, may be long, and leaves nothing to save.
    if !arguments.diagnose.audit_draws {
        files.catch_signals()?;
    }
    watchers.push(Box::new(files));
    if has_last_words && arguments.files.checkpoint.is_none() {
        watchers.push(Box::new(Interrupt::default()));
    }

    let engine = arguments.engine.open()?;
    let started = Simulation::start(model, |planes| engine.backends(planes));
    let mut simulation = started.or_else(|failure| showing.report(None, Err(failure)))?;
    let audited = arguments.diagnose.audit(&mut simulation, steps);
    let ended = audited.and_then(|()| watch(&mut simulation, steps, &mut watchers));
    let ended = showing.report(Some(&mut simulation), ended)?;
    arguments.diagnose.note_nan(&mut simulation)?;
    if options.until.is_some() {
        let verdict = if ended == Ended::Until { "held at" } else { "had not held by" };
        note(format!("note: --until {verdict} step {}", simulation.steps_done()));
    }

    if queries.is_empty() {
        return showing.print(&mut simulation);
    }
    queries.iter().try_for_each(|query| {
        let data = simulation.evaluate(query)?;
        print_with(|out| serde_json::to_writer(&mut *out, &data).map_err(Into::into).and_then(|()| writeln!(out)))
    })
}

impl EngineOptions {
    pub fn open(&self) -> Result<Engine, Error> {
        let cpu = CpuOptions { threads: self.threads.map(usize::from), simd: self.simd };
        let device = || {
            let device = Device::open(&GpuOptions { adapter: self.adapter.clone(), ..GpuOptions::default() })?;
            device.notes().iter().for_each(|text| note(format!("note: {text}")));
            Ok::<_, Error>(device)
        };
        Ok(match self.backend {
            BackendName::Cpu => {
                if self.adapter.is_some() {
                    note("note: --adapter does nothing without --backend gpu or both");
                }
                Engine::Cpu(cpu)
            }
            BackendName::Gpu => Engine::Gpu(device()?),
            BackendName::Both => Engine::Both(cpu, device()?),
        })
    }
}
