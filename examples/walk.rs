//! Drives random walks from Rust: `cargo run --release --example walk`, with `-- gpu` for the GPU.

use lusine_interp::{Device, Engine, Error, GpuOptions, Program, Setup, Simulation};

const WALK: &str = r#"
host struct { integer walkers = 1000; float stride = 1.0; } settings;
struct walker { vector<float, 2> at; };
table<walker> walkers(rows = settings.walkers);

void main()
{
  walkers.at += random.normal("stride", vector<float, 2>(0.0), settings.stride);
}"#;

fn main() -> Result<(), Error> {
    // The program and its handles are made once, and serve every run.
    let program = Program::from_text("walk.lus", WALK)?;
    let stride = program.setting::<f32>("settings.stride")?;
    let places = program.column::<f32>("walkers.at")?;
    let spread = program.column::<f32>("mean(walkers.at.y * walkers.at.y)")?;
    let mut setup = Setup { seed: Some(1), ..Setup::default() };
    if std::env::args().any(|argument| argument == "gpu") {
        setup.engine = Engine::Gpu(Device::shared(&GpuOptions::default())?);
    }

    // Only the first of these runs generates any code.
    for value in [0.5, 1.0, 2.0] {
        let mut simulation =
            Simulation::new(&program, &Setup { assignments: vec![stride.to(value)], ..setup.clone() })?;
        simulation.step(100)?;
        let (found, expected) = (simulation.read_value(&spread)?, 100.0 * value * value);
        println!("with a stride of {value}, the mean squared height is {found} ({expected} expected)");
    }

    // Start the walkers along a line, and halve their stride part of the way.
    let mut simulation = Simulation::new(&program, &setup)?;
    let line: Vec<[f32; 2]> = (0..1000).map(|index| [index as f32, 0.0]).collect();
    simulation.write_column(&places, line.as_flattened())?;
    simulation.step(50)?;
    simulation.set_value(&stride, 0.5)?;

    // A run resumed from a checkpoint, here on the CPU, goes on with the same bits.
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let checkpoint = folder.path().join("walk.npz");
    simulation.checkpoint(&checkpoint, &mut [])?;
    let mut resumed = Simulation::new(&program, &Setup { resume: Some(checkpoint), ..Setup::default() })?;
    simulation.step(50)?;
    resumed.step(50)?;
    let ends = simulation.read_column(&places)?;
    assert_eq!(ends, resumed.read_column(&places)?);
    println!("on {}, walker 0 ends at {:?}", simulation.describe(), &ends[..2]);
    Ok(())
}
