//! wgpu's objects, and words going to and from buffers, with every failure as a [`BackendError`].

use super::plan::{Params, Span, Transfer};
use crate::backend::BackendError;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferUsages, CommandEncoder};

/// A device and its queue.
#[derive(Debug)]
pub struct Queue {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    /// Why the device can no longer be used.
    lost: Arc<OnceLock<String>>,
    receipts: AtomicU32,
    submissions: AtomicU64,
    drop_submission: Option<u64>,
}

/// The bytes from one dispatch's [`Params`] to the next.
pub const PARAMS_STRIDE: usize = 256;

/// The most words that pass through a staging buffer at once.
const CHUNK: u32 = 1 << 22;

impl Queue {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, drop_submission: Option<u64>) -> Self {
        let lost = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (Arc::clone(&lost), Arc::clone(&lost));
        device.set_device_lost_callback(move |reason, why| _ = on_loss.set(format!("it was lost ({reason:?}) {why}")));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        Self { device, queue, lost, receipts: AtomicU32::new(1), submissions: AtomicU64::new(1), drop_submission }
    }

    /// Does `work`, and gives instead any error that wgpu raised meanwhile, as that is the cause.
    pub fn guarded<T>(&self, work: impl FnOnce() -> Result<T, BackendError>) -> Result<T, BackendError> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [validation, internal, memory] =
            [Validation, Internal, OutOfMemory].map(|kind| self.device.push_error_scope(kind));
        let result = work();
        let [memory, internal, validation] =
            [memory, internal, validation].map(|scope| pollster::block_on(scope.pop()));
        if memory.is_some() {
            return Err(BackendError::Limit("the GPU is out of memory".into()));
        }
        match self.lost.get().cloned().or(internal.or(validation).map(|error| error.to_string())) {
            Some(cause) => Err(failure(cause.trim())),
            None => result,
        }
    }

    /// Whether the device can no longer be used.
    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// A storage buffer of zeros.
    pub fn storage(&self, words: u32) -> Buffer {
        self.buffer(bytes(words.max(1)), BufferUsages::STORAGE | BufferUsages::COPY_SRC)
    }

    /// Room for the parameters of some dispatches.
    pub fn params(&self, dispatches: usize) -> Buffer {
        self.buffer((dispatches * PARAMS_STRIDE) as u64, BufferUsages::UNIFORM)
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> Buffer {
        let usage = usage | BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// The layout of the parameters and some storage buffers.
    pub fn layout(&self, storage_buffers: usize) -> BindGroupLayout {
        let entry = |binding: u32| {
            let storage = wgpu::BufferBindingType::Storage { read_only: false };
            let ty = if binding == 0 { wgpu::BufferBindingType::Uniform } else { storage };
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
        };
        let entries: Vec<_> = (0..=storage_buffers as u32).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    pub fn group(&self, layout: &BindGroupLayout, params: &Buffer, storage: &[&Buffer]) -> BindGroup {
        let size = NonZeroU64::new(size_of::<Params>().next_multiple_of(16) as u64);
        let params = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: params, offset: 0, size });
        let resources = [params].into_iter().chain(storage.iter().map(|buffer| buffer.as_entire_binding()));
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    pub fn pipeline(&self, source: &str, layout: &BindGroupLayout) -> wgpu::ComputePipeline {
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: every loop in our shaders ends: it has a fixed bound on its turns, or counts down the
        // thread's `budget`. Bounds checks stay on.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let layout =
            wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(layout)], immediate_size: 0 };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    pub fn encoder(&self) -> CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn submit(&self, encoder: CommandEncoder) {
        let commands = encoder.finish();
        let dropped = Some(self.submissions.fetch_add(1, Ordering::Relaxed)) == self.drop_submission;
        self.queue.submit((!dropped).then_some(commands));
    }

    /// Waits for everything submitted. wgpu's own `poll` would panic on a lost device.
    fn wait(&self) -> Result<(), BackendError> {
        let device = self.device.as_core().ok_or_else(|| failure("it is not a native device"))?;
        device.poll(wgpu::wgt::PollType::wait_indefinitely()).map(drop).map_err(failure)
    }

    /// Writes words ahead of the next submission.
    pub fn write(&self, buffer: &Buffer, start: u32, words: &[u32]) -> Result<(), BackendError> {
        for (first, chunk) in (start..).step_by(CHUNK as usize).zip(words.chunks(CHUNK as usize)) {
            self.queue.write_buffer(buffer, bytes(first), bytemuck::cast_slice(chunk));
            if chunk.len() >= CHUNK as usize / 16 {
                self.confirm(self.encoder())?;
            }
        }
        Ok(())
    }

    pub fn fill(&self, buffer: &Buffer, span: Span, word: u32) -> Result<(), BackendError> {
        let pattern = vec![word; span.length.min(1 << 16) as usize];
        if pattern.len() == span.length as usize {
            return self.write(buffer, span.start, &pattern);
        }
        let (source, mut encoder) = (self.storage(pattern.len() as u32), self.encoder());
        self.write(&source, 0, &pattern)?;
        for first in (0..span.length).step_by(pattern.len()) {
            let length = (span.length - first).min(pattern.len() as u32);
            encoder.copy_buffer_to_buffer(&source, 0, buffer, bytes(span.start + first), bytes(length));
        }
        self.confirm(encoder)
    }

    /// Submits commands, and makes sure that they ran.
    pub fn confirm(&self, encoder: CommandEncoder) -> Result<(), BackendError> {
        self.read_after(encoder, &[], &[]).map(drop)
    }

    /// The words of some spans, one after another.
    pub fn read(&self, buffers: &[Buffer], spans: &[Span]) -> Result<Vec<u32>, BackendError> {
        let mut words = Vec::new();
        let total = spans.iter().map(|span| span.length as usize).sum();
        words.try_reserve_exact(total).map_err(|_| BackendError::Limit("out of memory".into()))?;
        let (mut batch, mut batch_words) = (Vec::new(), 0);
        for span in spans {
            for first in (0..span.length).step_by(CHUNK as usize) {
                let length = (span.length - first).min(CHUNK);
                batch.push(Span { start: span.start + first, length, ..*span });
                batch_words += length;
                if batch_words >= CHUNK || words.len() + batch_words as usize == total {
                    words.extend(self.read_after(self.encoder(), buffers, &std::mem::take(&mut batch))?);
                    batch_words = 0;
                }
            }
        }
        Ok(words)
    }

    /// Submits commands, and then reads a few spans. A receipt copied last shows that all of it ran.
    pub fn read_after(
        &self,
        mut encoder: CommandEncoder,
        buffers: &[Buffer],
        spans: &[Span],
    ) -> Result<Vec<u32>, BackendError> {
        let total: u32 = spans.iter().map(|span| span.length).sum();
        let (staging, source) = (self.buffer(bytes(total + 1), BufferUsages::MAP_READ), self.storage(1));
        let receipt = self.receipts.fetch_add(2, Ordering::Relaxed);
        self.write(&source, 0, &[receipt])?;
        let mut end = 0;
        for span in spans {
            encoder.copy_buffer_to_buffer(&buffers[span.buffer], bytes(span.start), &staging, end, bytes(span.length));
            end += bytes(span.length);
        }
        encoder.copy_buffer_to_buffer(&source, 0, &staging, end, 4);
        self.submit(encoder);
        let (sender, receiver) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        self.wait()?;
        receiver.recv().map_err(failure)?.map_err(failure)?;
        let mut words: Vec<u32> = bytemuck::cast_slice(&staging.get_mapped_range(..).map_err(failure)?).to_vec();
        if words.pop() != Some(receipt) {
            return Err(dropped_work());
        }
        Ok(words)
    }
}

pub fn copy(encoder: &mut CommandEncoder, buffers: &[Buffer], transfers: &[Transfer]) {
    for Transfer { from, to } in transfers {
        let (source, destination) = (&buffers[from.buffer], &buffers[to.buffer]);
        encoder.copy_buffer_to_buffer(source, bytes(from.start), destination, bytes(to.start), bytes(from.length));
    }
}

pub fn bytes(words: u32) -> u64 {
    4 * u64::from(words)
}

pub fn dropped_work() -> BackendError {
    failure("its driver dropped a submission without saying so, perhaps after a timeout")
}

pub fn failure(cause: impl std::fmt::Display) -> BackendError {
    BackendError::Device(format!("the GPU failed: {cause}"))
}
