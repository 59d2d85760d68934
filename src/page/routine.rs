//! Compiles a routine for a device that nobody has seen yet.

use crate::gpu::plan::Plan;
use crate::gpu::{Target, compile};
use crate::ir::{self, lower::Job};
use crate::stack::with_deep_stack;
use crate::{Error, Model};
use serde::Serialize;

/// Plans that keep within WebGPU's default limits, and suspend their loops as if the driver capped them.
#[derive(Serialize)]
pub struct Routine {
    native: Plan,
    /// For a device that fails the self-test, unless the shaders would be the same.
    soft: Option<Plan>,
}

impl Routine {
    pub fn of(model: &Model, job: Job) -> Result<Self, Error> {
        Self::compile(model, &model.lower(model.lowering(), job)?.routine)
    }

    pub fn compile(model: &Model, routine: &ir::Routine) -> Result<Self, Error> {
        let plan = |native| {
            with_deep_stack(|| compile(routine, &model.layout.planes, &Target { native, ..Target::default() }))
        };
        let (native, soft) = (plan(true)??, plan(false)??);
        Ok(Self { soft: (soft.shaders != native.shaders).then_some(soft), native })
    }
}
