//! An open adapter that has taken the self-test.

use super::adapter::{self, AdapterSummary};
use super::compile::Target;
use super::self_test::{self, SelfTestReport};
use super::transfer::{Queue, bytes};
use crate::backend::BackendError;
use crate::float_mode::with_standard_floats;
use memmap2::MmapMut;
use std::sync::{Arc, Mutex, PoisonError};

/// A device, which any number of [`Gpu`](super::Gpu)s can share.
#[derive(Clone, Debug)]
pub struct Device(Arc<Opened>);

#[derive(Debug)]
struct Opened {
    queue: Queue,
    target: Target,
    summary: AdapterSummary,
    report: SelfTestReport,
}

/// Which adapter to open, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuOptions {
    /// Part of the adapter's name, in any case. By default, hardware comes before software.
    pub adapter: Option<String>,
    /// Use soft-float throughout, whatever the self-test says.
    #[doc(hidden)]
    pub soft_float: bool,
    /// Make the native float primitives as bad as WGSL allows.
    #[doc(hidden)]
    pub worst_legal: bool,
    /// WGSL whose items replace the library's.
    #[doc(hidden)]
    pub replacements: String,
    /// Use native floats, and take loops to be uncapped, whatever the self-test says.
    #[doc(hidden)]
    pub ignore_self_test: bool,
    /// Use no optional feature, and at most this many bindings of this many words (a power of two).
    #[doc(hidden)]
    pub limits: Option<(usize, u32)>,
    /// Throw away the submission of this number, from 1, as a failing driver might.
    #[doc(hidden)]
    pub drop_submission: Option<u64>,
}

/// The turns between suspensions where the driver has no cap.
const UNCAPPED_TURNS: u32 = 1 << 18;

/// A software adapter runs about this many threads to their end before it starts the next, so they
/// should read memory in order.
const SOFTWARE_LANES: u32 = 8;

/// What a software driver may need besides the buffers. Its compiler aborts if it runs short.
const DRIVER_BYTES: u64 = 256 << 20;

impl Device {
    /// The process's one device for these options. The first call opens it, and it then stays open.
    pub fn shared(options: &GpuOptions) -> Result<Self, BackendError> {
        // A driver in a forked child waits for threads that only the parent has, so each is listed with its process.
        static DEVICES: Mutex<Vec<(u32, GpuOptions, Device)>> = Mutex::new(Vec::new());
        let (process, mut devices) = (std::process::id(), DEVICES.lock().unwrap_or_else(PoisonError::into_inner));
        if devices.iter().any(|(owner, ..)| *owner != process) {
            let why = "a forked child cannot use a GPU once its parent has; start it with `spawn` instead of `fork`";
            return Err(BackendError::Device(why.to_owned()));
        }
        if let Some((.., device)) = devices.iter().rfind(|(_, known, _)| known == options)
            && !device.queue().is_lost()
        {
            return Ok(device.clone());
        }
        let device = Self::open(options)?;
        devices.push((process, options.clone(), device.clone()));
        Ok(device)
    }

    /// Opens the best adapter that the options allow, and tests it.
    pub fn open(options: &GpuOptions) -> Result<Self, BackendError> {
        let adapter = adapter::choose(options.adapter.as_deref())?;
        let summary = AdapterSummary::of(&adapter);
        let mut target = target(&adapter, options);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: if target.int64 { wgpu::Features::SHADER_INT64 } else { wgpu::Features::empty() },
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| BackendError::Device(format!("{summary} could not be opened: {error}")))?;
        if summary.software {
            target.lanes = SOFTWARE_LANES;
        }
        let queue = Queue::new(device, queue, options.drop_submission);
        let report = with_standard_floats(|| self_test::run(&queue, &target))?;
        target.native = !options.soft_float && (report.floats_are_sound() || options.ignore_self_test);
        if report.loop_cap.is_none() || options.ignore_self_test {
            target.turns = UNCAPPED_TURNS;
        }
        Ok(Self(Arc::new(Opened { queue, target, summary, report })))
    }

    pub fn summary(&self) -> &AdapterSummary {
        &self.0.summary
    }

    /// What a user should be told about this device.
    pub fn notes(&self) -> Vec<String> {
        let Opened { summary, report, .. } = &*self.0;
        let software =
            summary.software.then(|| format!("{} is a software adapter, which runs on the CPU", summary.name));
        let soft = (!report.floats_are_sound()).then(|| {
            let failed = report.failed.join(", ");
            format!("{} failed the self-test ({failed}), so floats are computed in slower integer code", summary.name)
        });
        software.into_iter().chain(soft).collect()
    }

    /// What the start-up self-test found.
    pub fn self_test(&self) -> &SelfTestReport {
        &self.0.report
    }

    /// What shaders may assume of this device.
    pub fn target(&self) -> &Target {
        &self.0.target
    }

    /// wgpu's own device, for tests and benchmarks.
    #[doc(hidden)]
    pub fn wgpu(&self) -> &wgpu::Device {
        &self.0.queue.device
    }

    /// Storage buffers of zeros, with these lengths in words.
    pub(super) fn allocate(&self, lengths: &[u32]) -> Result<Vec<wgpu::Buffer>, BackendError> {
        let total: u64 = lengths.iter().map(|&words| bytes(words)).sum();
        let lacking =
            || BackendError::Limit(format!("not enough GPU memory for another {} MB", total.div_ceil(1_000_000)));
        // A software driver is granted each buffer singly, and then killed for filling them all.
        if self.summary().software
            && usize::try_from(total + DRIVER_BYTES).map_or(true, |all| MmapMut::map_anon(all).is_err())
        {
            return Err(lacking());
        }
        match self.queue().guarded(|| Ok(lengths.iter().map(|&words| self.queue().storage(words)).collect())) {
            Err(BackendError::Limit(_)) => Err(lacking()),
            buffers => buffers,
        }
    }

    /// Whether the two are clones of one device.
    pub(super) fn is(&self, other: &Device) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn queue(&self) -> &Queue {
        &self.0.queue
    }
}

fn target(adapter: &wgpu::Adapter, options: &GpuOptions) -> Target {
    let limits = adapter.limits();
    let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 30);
    let (bindings, words) = options.limits.unwrap_or((32, u32::MAX));
    let worst = if options.worst_legal { include_str!("wgsl/worst.wgsl") } else { "" };
    Target {
        binding_words: words.min(1 << (bytes / 4).ilog2()),
        bindings: bindings.min(limits.max_storage_buffers_per_shader_stage as usize),
        int64: options.limits.is_none() && adapter.features().contains(wgpu::Features::SHADER_INT64),
        replacements: format!("{worst}\n{}", options.replacements),
        ..Target::default()
    }
}
