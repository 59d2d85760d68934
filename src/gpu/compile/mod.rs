//! Turns a routine into a [`Plan`], with no device needed.
//!
//! `expand` rewrites the IR until every pass can be run as it stands, `schedule` cuts it into tasks,
//! and each task then gets a shader, bindings and dispatches.

mod arrays;
mod bind;
mod buffers;
mod cost;
mod expand;
mod expander;
mod kernel;
mod prelude;
mod running_sum;
mod scan;
mod schedule;
mod sort;

pub(super) use bind::{Address, Bindings};
pub(super) use buffers::Buffers;
pub(super) use cost::Cost;
pub(super) use expander::Leaves;
pub(super) use schedule::Pass;

use super::plan::{Command, Phase, Plan};
use super::shader::WORKGROUP;
use crate::backend::BackendError;
use crate::ir::{Plane, Routine};
use expander::Expander;
use kernel::Kernels;
use schedule::Task;

/// Compiles a routine over state planes of the given lengths.
pub fn compile(routine: &Routine, plane_lengths: &[u32], target: &Target) -> Result<Plan, BackendError> {
    let mut buffers = Buffers::new(plane_lengths, target);
    let state = (0..plane_lengths.len() as u32).map(|plane| buffers.spans(Plane::State(plane)).to_vec()).collect();
    let state_buffers = buffers.lengths().len();
    let scratch: Vec<Plane> = routine.scratch.iter().map(|&length| buffers.add_scratch(length)).collect();
    let outputs = scratch[..routine.outputs as usize].iter().map(|&plane| buffers.spans(plane).to_vec()).collect();

    let mut expander = Expander::new(routine.values, buffers, target);
    let tasks = schedule::schedule(routine.body.clone(), &mut expander);
    let mut kernels = Kernels::new(&tasks, expander);
    let mut phases = vec![phase(&tasks, &mut kernels)?];
    if !phases[0].homeward.is_empty() {
        phases.push(phase(&tasks, &mut kernels)?);
    }
    let (buffers, shaders) = kernels.finish();
    shaders.iter().try_for_each(|shader| check_nesting(shader))?;
    Ok(Plan { work: buffers.len() - 1, buffers, state_buffers, state, outputs, shaders, phases })
}

/// WGSL promises only so many braces within one another, and wgpu allows no more.
fn check_nesting(shader: &str) -> Result<(), BackendError> {
    const MOST: i32 = 127;
    let mut depth = 0;
    let is_too_deep = shader.bytes().any(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth > MOST
    });
    if is_too_deep {
        return Err(BackendError::Limit(format!(
            "once calls are inlined, the program's branches and loops nest past a GPU's limit of {MOST} blocks; \
             nest them less, or use --backend cpu"
        )));
    }
    Ok(())
}

/// What the shaders may assume of a device. The default suits any WebGPU device that passes the self-test.
#[derive(Clone, Debug)]
pub struct Target {
    /// The most words in one binding: a power of two, at least 4096.
    pub binding_words: u32,
    /// The most storage buffers in one shader.
    pub bindings: usize,
    /// Whether native float operations may be used.
    pub native: bool,
    /// Whether shaders may use `u64`.
    pub int64: bool,
    /// The most loop turns that an invocation takes before it suspends itself.
    pub turns: u32,
    /// How many threads take neighbouring rows: a power of two, at most a workgroup.
    pub lanes: u32,
    /// WGSL whose items replace the library's, for tests.
    #[doc(hidden)]
    pub replacements: String,
}

impl Target {
    /// Mesa's software driver allows 65,535 turns to eight invocations together, which may each loop alone.
    pub const TURNS_UNDER_A_CAP: u32 = 6000;
}

impl Default for Target {
    fn default() -> Self {
        let turns = Self::TURNS_UNDER_A_CAP;
        Self {
            binding_words: 1 << 25,
            bindings: 8,
            native: true,
            int64: false,
            turns,
            lanes: WORKGROUP,
            replacements: String::new(),
        }
    }
}

/// The commands of one step, from wherever the planes now are.
fn phase(tasks: &[Task], kernels: &mut Kernels) -> Result<Phase, BackendError> {
    let mut commands = Vec::new();
    let mut starts = Vec::new();
    for task in tasks {
        match task {
            Task::Serial(serial) => commands.push(Command::Dispatch(kernels.serial(serial)?)),
            Task::Pass(pass) => commands.extend(kernels.pass(pass)?.into_iter().map(Command::Dispatch)),
            Task::Swap(plane, shadow) => kernels.buffers().swap(*plane, *shadow),
            Task::LoopStart => starts.push(commands.len()),
            Task::LoopEnd { turns, flag } => {
                let start = starts.pop().expect("a loop's end follows its start");
                commands.push(match *turns {
                    Some(turns) => Command::Repeat { start, turns },
                    None => Command::RepeatIf { start, flag: kernels.buffers().spans(*flag)[0] },
                });
            }
        }
    }
    Ok(Phase { commands, homeward: kernels.buffers().homeward() })
}
