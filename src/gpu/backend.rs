//! The [`Backend`] whose state lives on a device.

use super::compile::{Buffers, compile};
use super::device::Device;
use super::pipelines::Pipelines;
use super::plan::Span;
use super::run::Runner;
use crate::backend::{Backend, BackendError, Code, Interrupt, Outcome, Part, Prepared};
use crate::float_mode::with_standard_floats;
use crate::ir::{Plane, Routine};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// State planes on a device, and the routines compiled for them.
#[derive(Debug)]
pub struct Gpu {
    device: Device,
    plane_lengths: Vec<u32>,
    places: Buffers,
    buffers: Vec<wgpu::Buffer>,
    routines: Vec<Option<Runner>>,
}

impl Gpu {
    /// State planes of the given lengths, all zeros.
    pub fn new(device: &Device, plane_lengths: &[u32]) -> Result<Self, BackendError> {
        let places = Buffers::new(plane_lengths, device.target());
        let buffers = device.allocate(places.lengths())?;
        Ok(Self { device: device.clone(), plane_lengths: plane_lengths.into(), places, buffers, routines: Vec::new() })
    }

    fn compile(&self, routine: &Routine) -> Result<Pipelines, BackendError> {
        Pipelines::new(
            &self.device,
            with_standard_floats(|| compile(routine, &self.plane_lengths, self.device.target()))?,
        )
    }

    /// Makes the buffers for a compiled routine.
    fn load(&mut self, pipelines: Arc<Pipelines>) -> Result<Prepared, BackendError> {
        let runner = Runner::new(pipelines, &self.buffers)?;
        let index = self.routines.iter().position(Option::is_none).unwrap_or(self.routines.len());
        self.routines.resize_with(self.routines.len().max(index + 1), || None);
        self.routines[index] = Some(runner);
        Ok(Prepared(index))
    }

    /// Where some rows of a state plane are.
    fn spans(&self, plane: u32, rows: Range<u32>) -> Vec<Span> {
        let mut first = 0;
        let clip = |span: &Span| {
            let (start, end) = (rows.start.max(first), rows.end.min(first + span.length));
            let part = (start < end).then(|| Span { start: span.start + start - first, length: end - start, ..*span });
            first += span.length;
            part
        };
        self.places.spans(Plane::State(plane)).iter().filter_map(clip).collect()
    }

    /// Reads several lists of spans at once.
    fn read_lists(&self, buffers: &[wgpu::Buffer], lists: &[Vec<Span>]) -> Result<Vec<Vec<u32>>, BackendError> {
        let queue = self.device.queue();
        let mut words = queue.guarded(|| queue.read(buffers, &lists.concat()))?;
        let take_last =
            |spans: &Vec<Span>| match words.len() - spans.iter().map(|span| span.length as usize).sum::<usize>() {
                0 => std::mem::take(&mut words),
                start => words.split_off(start),
            };
        let mut parts: Vec<Vec<u32>> = lists.iter().rev().map(take_last).collect();
        parts.reverse();
        Ok(parts)
    }
}

impl Backend for Gpu {
    fn describe(&self) -> String {
        self.device.summary().to_string()
    }

    fn fill(&mut self, plane: u32, word: u32) -> Result<(), BackendError> {
        let (queue, spans) = (self.device.queue(), self.places.spans(Plane::State(plane)));
        queue.guarded(|| spans.iter().try_for_each(|&span| queue.fill(&self.buffers[span.buffer], span, word)))
    }

    fn write(&mut self, plane: u32, start: u32, words: &[u32]) -> Result<(), BackendError> {
        let (queue, mut rest) = (self.device.queue(), words);
        queue.guarded(|| {
            self.spans(plane, start..start + words.len() as u32).into_iter().try_for_each(|span| {
                let part;
                (part, rest) = rest.split_at(span.length as usize);
                queue.write(&self.buffers[span.buffer], span.start, part)
            })
        })
    }

    fn read(&mut self, parts: &[Part]) -> Result<Vec<Cow<'_, [u32]>>, BackendError> {
        let lists: Vec<Vec<Span>> = parts.iter().map(|part| self.spans(part.plane, part.rows.clone())).collect();
        Ok(self.read_lists(&self.buffers, &lists)?.into_iter().map(Cow::Owned).collect())
    }

    fn prepare(&mut self, routine: &Routine) -> Result<Prepared, BackendError> {
        self.load(Arc::new(self.compile(routine)?))
    }

    fn prepare_shared(&mut self, code: &Code) -> Result<Prepared, BackendError> {
        self.load(code.compiled(|known: &Pipelines| known.device.is(&self.device), || self.compile(&code.routine))?)
    }

    fn run(&mut self, routine: Prepared, steps: Range<u32>) -> Result<Outcome, BackendError> {
        self.run_until(routine, steps, &Interrupt::never())
    }

    fn run_until(
        &mut self,
        routine: Prepared,
        steps: Range<u32>,
        interrupt: &Interrupt,
    ) -> Result<Outcome, BackendError> {
        let runner = self.routines[routine.0].as_mut().expect("the routine is not finished");
        self.device.queue().guarded(|| runner.run(steps, interrupt))
    }

    fn outputs(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        let runner = self.routines[routine.0].as_ref().expect("the routine is not finished");
        self.read_lists(&runner.buffers, &runner.plan.outputs)
    }

    fn finish(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        let outputs = self.outputs(routine);
        self.routines[routine.0] = None;
        outputs
    }
}
