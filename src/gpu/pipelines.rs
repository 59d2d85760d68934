//! A plan's shaders, compiled for one device. Every run of the plan on that device shares them.

use super::device::Device;
use super::plan::{Command, Dispatch, Plan};
use crate::backend::BackendError;
use crate::pool;
use rayon::prelude::*;
use std::sync::{Arc, OnceLock};
use wgpu::ComputePipeline;

#[derive(Debug)]
pub struct Pipelines {
    pub device: Device,
    pub plan: Arc<Plan>,
    /// One for each shader. That of a replay is made when it is first needed.
    compiled: Vec<OnceLock<ComputePipeline>>,
}

impl Pipelines {
    pub fn new(device: &Device, plan: Plan) -> Result<Self, BackendError> {
        let compiled = vec![OnceLock::new(); plan.shaders.len()];
        let pipelines = Self { device: device.clone(), plan: Arc::new(plan), compiled };
        let mut dispatches: Vec<_> = pipelines.dispatches().collect();
        dispatches.sort_by_key(|dispatch| dispatch.shader);
        dispatches.dedup_by_key(|dispatch| dispatch.shader);
        let compile =
            |dispatch: &&Dispatch| device.queue().guarded(|| Ok(_ = pipelines.get(dispatch.shader, dispatch)));
        pool::install(|| dispatches.par_iter().try_for_each(compile))??;
        Ok(pipelines)
    }

    pub fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        let commands = self.plan.phases.iter().flat_map(|phase| &phase.commands);
        commands.filter_map(|command| if let Command::Dispatch(dispatch) = command { Some(dispatch) } else { None })
    }

    /// The pipeline of a dispatch's shader, or of its replay.
    pub fn get(&self, shader: usize, dispatch: &Dispatch) -> &ComputePipeline {
        let queue = self.device.queue();
        let compile = || queue.pipeline(&self.plan.shaders[shader], &queue.layout(dispatch.buffers.len() + 1));
        self.compiled[shader].get_or_init(compile)
    }
}
