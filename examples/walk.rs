//! Drives a random walk from Rust: `cargo run --release --example walk`, with `-- gpu` for the GPU.

use lusine_interp::{Device, Engine, Error, GpuOptions, Program, Setup, Simulation};

const WALK: &str = r#"
host struct { integer seed = 1; integer walkers = 10; float stride = 1.0; } settings;
struct walker { vector<float, 2> at; };
table<walker> walkers(rows = settings.walkers);

void main()
{
  let d = lusine.error.draws(seed = bits(settings.seed), step = bits(lusine.step()), key = fnv1a("stride"),
                             index = bits(row(walkers)));
  walkers.at += settings.stride * lusine.error.normals(d.x, d.y);
}"#;

fn main() -> Result<(), Error> {
    let program = Program::from_text("walk.lus", WALK)?;
    let mut setup = Setup { settings: vec!["settings.walkers=1000".to_owned()], ..Setup::default() };
    if std::env::args().any(|argument| argument == "gpu") {
        setup.engine = Engine::Gpu(Device::open(&GpuOptions::default())?);
    }
    let mut simulation = Simulation::new(&program, &setup)?;

    // Start the walkers along a line, and halve their stride part of the way.
    let line: Vec<[f32; 2]> = (0..1000).map(|index| [index as f32, 0.0]).collect();
    simulation.write_column("walkers.at", line.as_flattened())?;
    simulation.step(50)?;
    simulation.set("settings.stride=0.5")?;

    // A run resumed from a checkpoint, here on the CPU, goes on with the same bits.
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let checkpoint = folder.path().join("walk.npz");
    simulation.checkpoint(&checkpoint, &mut [])?;
    let mut resumed = Simulation::new(&program, &Setup { resume: Some(checkpoint), ..Setup::default() })?;
    simulation.step(50)?;
    resumed.step(50)?;
    let places = simulation.read_column::<f32>("walkers.at")?;
    assert_eq!(places, resumed.read_column::<f32>("walkers.at")?);

    println!("on {}, walker 0 ends at {:?}", simulation.describe(), &places[..2]);
    println!(
        "mean squared height: {} (62.5 expected)",
        simulation.read("mean(walkers.at.y * walkers.at.y)")?.to_json()
    );
    Ok(())
}
