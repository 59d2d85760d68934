//! Times the GPU backend against hand-written, unguarded WGSL for the same jobs on the same adapter.
//!
//! `cargo bench --bench gpu [NAME]`. The plain shaders use native floats with no barrier, the driver's
//! own maths functions, and sums that round at every step.

use lusine_interp::{Device, Engine, GpuOptions, Program, Setup, Simulation};
use std::error::Error;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A workload, and its entry point in plain.wgsl with that one's workgroups.
const JOBS: [(&str, &str, u32); 5] = [
    ("heat", include_str!("../workloads/heat.lus"), 1 << 14),
    ("ink", include_str!("../workloads/ink.lus"), 1 << 10),
    ("pi", include_str!("../workloads/pi.lus"), 1 << 10),
    ("nbody", include_str!("../workloads/nbody.lus"), 16),
    ("sum", include_str!("sum.lus"), 1 << 10),
];

fn main() -> Outcome<()> {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wanted = |name: &str| only.as_deref().is_none_or(|only| only == name);
    let device = Device::open(&GpuOptions::default())?;
    println!("{}\n\n| Job | ms a step | Against | ms | Ratio |\n|---|---|---|---|---|", device.summary());
    let row = |name: &str, ours: f64, other: &str, theirs: f64| {
        println!("| {name} | {ours:.4} | {other} | {theirs:.4} | {:.2} |", ours / theirs);
    };
    for (name, text, workgroups) in JOBS.into_iter().filter(|job| wanted(job.0)) {
        row(name, time(&device, text, &[])?, "plain WGSL", time_plain(&device, name, workgroups)?);
    }
    if wanted("decay") {
        let decay = |level: &str| time(&device, include_str!("decay.lus"), &[&format!("settings.level={level}")]);
        row("decay, subnormal", decay("1e-39")?, "the same near 1", decay("1.0")?);
    }
    if wanted("scatter") {
        let text = include_str!("../workloads/histogram.lus");
        let scatter = |bins: u32| time(&device, text, &["settings.rows=1048576", &format!("settings.bins={bins}")]);
        row("scatter, 1 bin", scatter(1)?, "65,536 bins", scatter(65_536)?);
    }
    Ok(())
}

const STEPS: u32 = 4;

/// Milliseconds a step, in the best of several runs of `STEPS`.
fn best(mut run: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
    (0..6).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        run()?;
        Ok(best.min(start.elapsed().as_secs_f64() * 1e3 / f64::from(STEPS)))
    })
}

fn time(device: &Device, text: &str, settings: &[&str]) -> Outcome<f64> {
    let settings = settings.iter().map(|&setting| setting.to_owned()).collect();
    let setup = Setup { engine: Engine::Gpu(device.clone()), settings, ..Setup::default() };
    let mut simulation = Simulation::new(&Program::from_text("job.lus", text)?, &setup)?;
    best(|| Ok(simulation.step(STEPS).map(drop)?))
}

fn time_plain(ours: &Device, entry: &str, workgroups: u32) -> Outcome<f64> {
    let device = ours.wgpu();
    let module = device.create_shader_module(wgpu::include_wgsl!("plain.wgsl"));
    let usage = wgpu::BufferUsages::STORAGE;
    let buffer =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 1 << 27, usage, mapped_at_creation: false });
    let runner = |entry: &str, workgroups: u32| {
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        let entries = [wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
        let layout = pipeline.get_bind_group_layout(0);
        let group =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries });
        move || -> Outcome<()> {
            let mut encoder = device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            (0..STEPS).for_each(|_| pass.dispatch_workgroups(workgroups, 1, 1));
            drop(pass);
            device.queue().submit([encoder.finish()]);
            Ok(device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?)
        }
    };
    runner("fill", 1 << 10)()?;
    best(runner(entry, workgroups))
}
