//! Finds adapters, and chooses one.

use crate::backend::BackendError;
use std::fmt::{self, Display, Formatter};
use std::sync::LazyLock;
use wgpu::{Adapter, Backends, DeviceType};

/// Every adapter, best first. wgpu's environment variables, such as `WGPU_BACKEND`, are honoured.
pub fn adapters() -> Vec<AdapterSummary> {
    let mut all = enumerate();
    all.sort_by_key(rank);
    all.iter().map(AdapterSummary::of).collect()
}

/// Keeps Mesa's drivers from complaining on standard error where there is no desktop session. They
/// look for a Wayland display, which compute does not need.
///
/// # Safety
///
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn quiet_drivers() {
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none_or(|folder| folder.is_empty()) {
        // SAFETY: the caller has the only thread.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", "/nonexistent") };
    }
}

/// An adapter, for a person to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdapterSummary {
    pub name: String,
    /// The graphics interface, such as `vulkan`.
    pub backend: String,
    pub driver: String,
    /// Whether it is a program on the CPU.
    pub software: bool,
}

impl AdapterSummary {
    /// Whether `text` is part of how it is displayed, in any case.
    pub fn matches(&self, text: &str) -> bool {
        self.to_string().to_lowercase().contains(&text.to_lowercase())
    }

    pub(super) fn of(adapter: &Adapter) -> Self {
        let info = adapter.get_info();
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        Self {
            name: info.name,
            backend: info.backend.to_string(),
            driver,
            software: info.device_type == DeviceType::Cpu,
        }
    }
}

impl Display for AdapterSummary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let details = [self.backend.as_str(), &self.driver, if self.software { "software" } else { "" }];
        let details: Vec<&str> = details.into_iter().filter(|detail| !detail.is_empty()).collect();
        write!(f, "{} [{}]", self.name, details.join(", "))
    }
}

/// The best adapter whose name holds `wanted`, or else `WGPU_ADAPTER_NAME`, in any case.
pub(super) fn choose(wanted: Option<&str>) -> Result<Adapter, BackendError> {
    let wanted = wanted.map(str::to_owned).or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok()).unwrap_or_default();
    let matches = |adapter: &Adapter| AdapterSummary::of(adapter).matches(&wanted);
    let best = enumerate().into_iter().filter(matches).min_by_key(rank);
    best.ok_or_else(|| {
        let names: Vec<String> = adapters().iter().map(AdapterSummary::to_string).collect();
        BackendError::Device(if names.is_empty() {
            "no GPU adapter was found: install your GPU's Vulkan driver, or Mesa's software one \
             (on Debian and Ubuntu, `apt install mesa-vulkan-drivers`)"
                .into()
        } else {
            format!("no adapter has {wanted:?} in its name; the adapters are {}", names.join("; "))
        })
    })
}

/// OpenGL is not built in: wgpu panics there if one shader is slow to compile while another waits.
fn enumerate() -> Vec<Adapter> {
    static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(instance);
    let mut adapters = pollster::block_on(INSTANCE.enumerate_adapters(Backends::PRIMARY));
    adapters
        .retain(|adapter| adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS));
    adapters
}

fn instance() -> wgpu::Instance {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.flags = wgpu::InstanceFlags::empty().with_env();
    wgpu::Instance::new(descriptor)
}

fn rank(adapter: &Adapter) -> u8 {
    let frugal = wgpu::PowerPreference::from_env() == Some(wgpu::PowerPreference::LowPower);
    match adapter.get_info().device_type {
        DeviceType::IntegratedGpu if frugal => 0,
        DeviceType::DiscreteGpu => 1,
        DeviceType::IntegratedGpu => 2,
        DeviceType::VirtualGpu | DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}
