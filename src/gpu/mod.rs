//! The GPU backend: the IR as WGSL, run through wgpu, with the same bits as the CPU.
//!
//! [`compile`] turns a routine into a [`plan::Plan`], which is plain data, and [`Gpu`] runs plans on a
//! [`Device`]. `docs/exactness.md` says how the bits are held.

mod adapter;
mod backend;
mod compile;
mod device;
mod pipelines;
pub mod plan;
mod run;
mod self_test;
mod shader;
mod transfer;

pub use adapter::{AdapterSummary, adapters, quiet_drivers};
pub use backend::Gpu;
pub use compile::{Target, compile};
pub use device::{Device, GpuOptions};
pub use self_test::{Probe, SelfTest, SelfTestReport};

use crate::backend::BackendError;
use crate::ir::Routine;
use plan::Command;

/// A routine's shaders for a device with WebGPU's default limits, each a module of its own.
pub fn emit(routine: &Routine, plane_lengths: &[u32]) -> Result<String, BackendError> {
    let plan = compile(routine, plane_lengths, &Target::default())?;
    let replays =
        |command: &Command, index| matches!(command, Command::Dispatch(dispatch) if dispatch.replay == Some(index));
    let shader = |(index, source): (usize, &String)| {
        let mut commands = plan.phases.iter().flat_map(|phase| &phase.commands);
        let role = if commands.any(|command| replays(command, index)) { ", a replay" } else { "" };
        format!("// ---- shader {index}{role} ----\n{source}\n")
    };
    Ok(plan.shaders.iter().enumerate().map(shader).collect())
}
