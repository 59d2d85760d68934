//! Times the GPU backend against hand-written, unguarded WGSL for the same jobs on the same adapter.
//!
//! `cargo bench --bench gpu [NAME]`. The plain shaders use native floats with no barrier, the driver's
//! own maths functions, and sums that round at every step. The name `features` instead times many
//! small programs, with nothing beside them.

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
    let gpu = Engine::Gpu(device.clone());
    println!("{}\n", device.summary());
    if only.as_deref() == Some("features") {
        return features(&gpu);
    }
    println!("| Job | ms a step | Against | ms | Ratio |\n|---|---|---|---|---|");
    let row = |name: &str, ours: Job, other: &str, theirs: Job| {
        let [ours, theirs] = best([ours, theirs])?;
        println!("| {name} | {ours:.4} | {other} | {theirs:.4} | {:.2} |", ours / theirs);
        Outcome::Ok(())
    };
    for (name, text, workgroups) in JOBS.into_iter().filter(|job| wanted(job.0)) {
        row(name, job(&gpu, text, &[])?, "plain WGSL", plain_job(&device, name, workgroups)?)?;
    }
    if wanted("decay") {
        let decay = |level: &str| job(&gpu, include_str!("decay.lus"), &[&format!("settings.level={level}")]);
        row("decay, subnormal", decay("1e-39")?, "the same near 1", decay("1.0")?)?;
    }
    if wanted("scatter") {
        let text = include_str!("../workloads/histogram.lus");
        let scatter = |bins: u32| job(&gpu, text, &["settings.rows=1048576", &format!("settings.bins={bins}")]);
        row("scatter, 1 bin", scatter(1)?, "65,536 bins", scatter(65_536)?)?;
    }
    Ok(())
}

/// Times each program of features.txt on few rows and on many.
fn features(gpu: &Engine) -> Outcome<()> {
    println!("| Feature | 1,000 rows, ms a step | 10^6 rows, ms a step |\n|---|---|---|");
    let mut parts = include_str!("features.txt").split("\n## ");
    let shared = parts.next().unwrap_or_default();
    for (name, text) in parts.filter_map(|part| part.split_once('\n')) {
        let sized = |side: u32| job(gpu, &format!("{shared}{text}"), &[&format!("settings.side={side}")]);
        let [few, many] = best([sized(10)?, sized(100)?])?;
        println!("| {name} | {few:.2} | {many:.1} |");
    }
    Ok(())
}

/// Takes some steps, and waits for them.
type Job = Box<dyn FnMut(u32) -> Outcome<()>>;

/// A sample takes this long, so that starting it and waiting for it are a small part.
const SAMPLE_SECONDS: f64 = 0.05;
const MOST_STEPS: u32 = 1 << 14;
const SAMPLES: u32 = 5;

/// Each job's milliseconds a step, in the best of several samples that the jobs take in turn.
fn best<const N: usize>(mut jobs: [Job; N]) -> Outcome<[f64; N]> {
    let seconds = |job: &mut Job, steps| {
        let start = Instant::now();
        job(steps).map(|()| start.elapsed().as_secs_f64())
    };
    let (mut counts, mut best) = ([2; N], [f64::INFINITY; N]);
    for (job, steps) in jobs.iter_mut().zip(&mut counts) {
        job(1)?;
        while *steps < MOST_STEPS && seconds(job, *steps)? < SAMPLE_SECONDS {
            *steps *= 2;
        }
    }
    for _ in 0..SAMPLES {
        for ((job, steps), best) in jobs.iter_mut().zip(counts).zip(&mut best) {
            *best = best.min(seconds(job, steps)? * 1e3 / f64::from(steps));
        }
    }
    Ok(best)
}

fn job(engine: &Engine, text: &str, settings: &[&str]) -> Outcome<Job> {
    let settings = settings.iter().map(|&setting| setting.to_owned()).collect();
    let setup = Setup { engine: engine.clone(), settings, ..Setup::default() };
    let mut simulation = Simulation::new(&Program::from_text("job.lus", text)?, &setup)?;
    Ok(Box::new(move |steps| Ok(simulation.step(steps).map(drop)?)))
}

fn plain_job(ours: &Device, entry: &str, workgroups: u32) -> Outcome<Job> {
    let device = ours.wgpu();
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: each of its loops has a fixed number of turns. These are the checks that our own shaders get.
    let module = unsafe { device.create_shader_module_trusted(wgpu::include_wgsl!("plain.wgsl"), checks) };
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
        let device = device.clone();
        move |steps: u32| -> Outcome<()> {
            let mut encoder = device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            (0..steps).for_each(|_| pass.dispatch_workgroups(workgroups, 1, 1));
            drop(pass);
            device.queue().submit([encoder.finish()]);
            Ok(device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?)
        }
    };
    runner("fill", 1 << 10)(1)?;
    Ok(Box::new(runner(entry, workgroups)))
}
