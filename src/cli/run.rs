//! Runs a program and shows its results.

use super::arguments::{Arguments, BackendName, EngineOptions, RunOptions};
use super::failure::Failure;
use super::files::Plan;
use super::output::{note, print_with};
use super::panels::Showing;
use super::paths::Paths;
use super::timing::Timing;
use super::watch::{Interruption, Watcher, watch};
use lusine_interp::{CpuOptions, Device, Ended, Engine, Error, GpuOptions, MAX_STEP, Setup, Simulation};
use std::time::Instant;

const DEFAULT_STEPS: u32 = 100;

pub fn run(arguments: &Arguments, started: Instant) -> Result<(), Failure> {
    let options = &arguments.run;
    let setup = Setup {
        assertions: options.assertions.clone(),
        until: options.until.clone(),
        resume: arguments.files.resume(),
        is_rerun: arguments.files.resume_if_exists.is_some(),
        trap: arguments.diagnose.trap.get(),
        ..arguments.source.setup()
    };
    let mut model = arguments.source.model(&setup)?;
    let queries = options.prints.iter().map(|text| model.query("--print", text)).collect::<Result<Vec<_>, _>>()?;

    let mut paths = Paths::of(&model);
    let tracing = arguments.diagnose.tracing(&mut model, &mut paths)?;
    let traced_seed = tracing.as_ref().and_then(|tracing| tracing.expected.as_ref()?.seed);
    if let (Some(seed), None, None) = (traced_seed, setup.seed, &setup.resume)
        && model.seed().is_some_and(|own| own != seed)
    {
        note(format!("note: the run takes --seed {seed} from the trace"));
        model.set_seed(seed)?;
    }
    let first = model.first_step();
    let verified = tracing.as_ref().and_then(|tracing| Some(*tracing.expected.as_ref()?.steps.end()));
    let limit = options.last_step(first, verified)?;
    let (last, steps) = limit.map_or((MAX_STEP, MAX_STEP), |last| (last, last - first));
    let showing = Showing::new(&arguments.panels, queries.is_empty(), &mut model, &mut paths)?;
    let (resumed, trace) = (setup.resume.as_deref(), arguments.diagnose.trace.as_deref());
    let plan = Plan { resumed, last, may_stop_sooner: options.until.is_some(), tracing, trace };
    let files = arguments.files.prepare(&mut model, paths, plan)?;

    // The live display is first, so that it has gone before another watcher has its say at the end.
    let mut watchers: Vec<Box<dyn Watcher>> = showing.live(steps).into_iter().collect();
    let must_tidy = !watchers.is_empty() || files.paths.has_outputs();
    if options.timing {
        watchers.push(Box::new(Timing::new(started)));
    }
    watchers.push(Box::new(files));
    let catch = || must_tidy.then(|| Interruption::catch(arguments.files.checkpoint.clone())).transpose();
    // An audit comes before the first step, may be long, and leaves nothing to save.
    let is_audited = arguments.diagnose.audit_draws;
    let mut interruption = if is_audited { None } else { catch()? };

    let engine = arguments.engine.open()?;
    let started = Simulation::start(model, |planes| engine.backends(planes));
    let mut simulation = started.or_else(|failure| showing.report(None, Err(failure)))?;
    let mut run = || {
        // A repeated command must not take one step more each time.
        let until = options.until.as_ref().filter(|_| setup.is_rerun && first > 0);
        let has_held = until.map_or(Ok(false), |until| holds(&mut simulation, until))?;
        let last = if has_held { first } else { last };
        if is_audited {
            arguments.diagnose.audit(&mut simulation, last - first)?;
            interruption = catch()?;
        }
        let ended = watch(&mut simulation, last, &mut watchers, interruption.as_ref())?;
        Ok(if has_held { Ended::Until } else { ended })
    };
    let ended = run();
    let ended = showing.report(Some(&mut simulation), ended).map_err(|error| match &interruption {
        Some(interruption) => interruption.blame(error),
        None => Failure::Error(error),
    })?;
    // This unlocks the outputs, since printing may wait long for a pager.
    drop(watchers);
    arguments.diagnose.note_nan(&mut simulation)?;
    if limit.is_none() && ended == Ended::AllSteps {
        return Err(
            Error::Input(format!("--until had not held by step {MAX_STEP}, the last that a run may take")).into()
        );
    }
    if options.until.is_some() {
        let verdict = if ended == Ended::Until { "held at" } else { "had not held by" };
        note(format!("note: --until {verdict} step {}", simulation.steps_done()));
    }

    if queries.is_empty() {
        return Ok(showing.print(&mut simulation)?);
    }
    for query in &queries {
        let data = simulation.evaluate(query)?;
        print_with(|out| serde_json::to_writer(&mut *out, &data).map_err(Into::into).and_then(|()| writeln!(out)))?;
    }
    Ok(())
}

fn holds(simulation: &mut Simulation, condition: &str) -> Result<bool, Error> {
    Ok(!simulation.read_column::<bool>(condition)?.contains(&false))
}

impl RunOptions {
    /// The step at which a run from step `first` ends, or `None` if only `--until` ends it.
    /// `verified` is the last step of the trace that it is checked against.
    fn last_step(&self, first: u32, verified: Option<u32>) -> Result<Option<u32>, Error> {
        let steps = match (self.steps, self.to_step.or(verified)) {
            (Some(steps), _) => steps,
            (None, Some(last)) => last.saturating_sub(first),
            (None, None) if self.until.is_some() => return Ok(None),
            (None, None) => DEFAULT_STEPS,
        };
        if let Some(last) = self.to_step.filter(|last| *last < first) {
            note(format!("note: the checkpoint is at step {first}, which is past --to-step {last}, so no step is run"));
        }
        let left = MAX_STEP - first;
        if steps > left {
            return Err(Error::Input(format!(
                "cannot run {steps} steps from step {first}: a run has at most {MAX_STEP} steps, so {left} are left"
            )));
        }
        Ok(Some(first + steps))
    }
}

impl EngineOptions {
    pub fn open(&self) -> Result<Engine, Error> {
        let cpu = CpuOptions {
            threads: self.threads.map(usize::from),
            simd: self.simd,
            jit: self.jit,
            ..CpuOptions::default()
        };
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
