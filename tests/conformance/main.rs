//! Runs every program that states its results in comments: those in this folder, the examples, and
//! the `lusine` blocks of the docs. [`lusine_interp::conform::case`] describes the comments.
//!
//! A test's name starts with where it runs: `cpu::` at each SIMD level that the machine has, `gpu::`,
//! `worst::` on a GPU made as bad as WGSL allows, and, for the examples, `both::`. Those under `plans::` and
//! `shaders::` read the code that programs compile to, and those under `lanes::` run them as sweeps.

mod cases;
mod lanes;
mod plans;
mod shaders;

use libtest_mimic::{Arguments, Failed, Trial};
use lusine_interp::backend::BackendError;
use lusine_interp::conform::case::Case;
use lusine_interp::{CpuOptions, Device, Engine, GpuOptions, Jit, SimdLevel, rejected_kernels};
use std::sync::LazyLock;

type Opened = LazyLock<Result<Device, BackendError>>;

static DEVICE: Opened = LazyLock::new(|| Device::open(&GpuOptions::default()));
static WORST_DEVICE: Opened =
    LazyLock::new(|| Device::open(&GpuOptions { worst_legal: true, ..GpuOptions::default() }));

const SAMPLING_EXAMPLES: [&str; 3] = ["programs/filter", "programs/gillespie", "programs/seir"];

fn main() {
    let mut trials = Vec::new();
    for (name, case) in cases::all() {
        let mut add = |place: &str, test: fn(&Case) -> Result<(), Failed>| {
            let case = case.clone();
            trials.push(Trial::test(format!("{place}::{name}"), move || test(&case)));
        };
        add("cpu", on_cpu);
        if case.runs() {
            add("gpu", |case| Ok(case.check(Engine::Gpu(DEVICE.clone()?))?));
        }
        // With floats in integer code, the samplers' shaders take minutes to compile. They are made of operations that
        // the other cases check.
        if case.runs() && !name.contains("random") && !SAMPLING_EXAMPLES.iter().any(|file| name.starts_with(file)) {
            add("worst", |case| Ok(case.check(Engine::Gpu(WORST_DEVICE.clone()?))?));
        }
        if name.starts_with("programs/") {
            add("both", |case| Ok(case.check(Engine::Both(CpuOptions::default(), DEVICE.clone()?))?));
        }
    }
    trials.extend(plans::trials());
    trials.push(Trial::test("lanes::on_the_cpu", || lanes::check(&Engine::Cpu(lanes::one_thread()), 3, 60)));
    trials.push(Trial::test("lanes::on_the_gpu", || lanes::check(&Engine::Gpu(DEVICE.clone()?), 59, 3)));
    let audits: [(&str, fn()); 2] = [
        ("shaders::every_native_float_operation_is_guarded", shaders::every_native_float_operation_is_guarded),
        ("shaders::the_audit_finds_what_it_looks_for", shaders::the_audit_finds_what_it_looks_for),
    ];
    for (name, audit) in audits {
        trials.push(Trial::test(name, move || {
            audit();
            Ok(())
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Each SIMD level runs with generated code and without, on changing numbers of threads.
fn on_cpu(case: &Case) -> Result<(), Failed> {
    let ways = SimdLevel::available().into_iter().flat_map(|simd| [(simd, Jit::On), (simd, Jit::Off)]);
    // The baseline has no generator.
    let ways = ways.filter(|&way| way != (SimdLevel::Baseline, Jit::On));
    for ((simd, jit), threads) in ways.zip([3, 1, 2].into_iter().cycle()) {
        let (options, rejected) =
            (CpuOptions { threads: Some(threads), simd: Some(simd), jit, always_share: true }, rejected_kernels());
        let way = format!("with {simd} and --jit {jit} on {threads} threads");
        case.check(Engine::Cpu(options)).map_err(|why| format!("{way}: {why}"))?;
        if rejected_kernels() > rejected {
            return Err(format!("{way}: a kernel of this test, or of one running beside it, was wrong").into());
        }
    }
    Ok(())
}
