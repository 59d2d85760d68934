//! Data through the library: slices, files and checkpoints.

use lusine_interp::{
    Array, Device, Engine, Error, GpuOptions, Input, Model, Program, Recording, Setup, Simulation, f16,
};
use tempfile::TempDir;

const TEXT: &str = "
struct item { integer n; vector<double, 2> d; half h; float f; bool on; };
table<item> items(rows = 2);
struct { long total; } tally;
void main() { items.n += 1; tally.total += long(sum(items.n / 2)); }";

fn start(setup: &Setup) -> Simulation {
    Simulation::new(&Program::from_text("items.lus", TEXT).unwrap(), setup).unwrap()
}

fn on_both() -> Setup {
    Setup {
        engine: Engine::Both(Default::default(), Device::open(&GpuOptions::default()).unwrap()),
        ..Setup::default()
    }
}

#[test]
fn columns_are_written_and_read_as_slices() -> Result<(), Error> {
    let mut simulation = start(&on_both());
    simulation.write_column("items.d", &[0.1, 0.2, 0.3, 0.4])?;
    simulation.write_column("items.d.yx", &[1.0, 2.0, 0.1, -0.0])?;
    simulation.write_column("items.h", &[f16::from_f32(0.5), f16::MAX])?;
    simulation.write_column("items.f", &[f32::from_bits(0xffc0_0001), 1.5])?;
    simulation.write_column("items.on", &[false, true])?;
    simulation.write_column("tally.total", &[i64::MIN])?;
    assert_eq!(simulation.read("items.d")?.to_json(), "[[2.0,1.0],[-0.0,0.1]]");
    assert_eq!(simulation.read_column::<f64>("items.d.y")?, [1.0, 0.1]);
    assert_eq!(simulation.read_column::<f16>("items.h")?, [f16::from_f32(0.5), f16::MAX]);
    assert_eq!(simulation.read_column::<f32>("items.f")?[0].to_bits(), 0x7fc0_0000);
    assert_eq!(simulation.read_column::<bool>("!items.on")?, [true, false]);
    assert_eq!(simulation.read_column::<i64>("tally.total")?, [i64::MIN]);

    let message = |result: Result<(), Error>| result.unwrap_err().to_string();
    assert!(message(simulation.write_column("items.n", &[1.0f32, 2.0])).contains("its type is `integer`"));
    assert!(message(simulation.write_column("items.n", &[1])).contains("2 rows of 1, and 1 values"));
    assert!(message(simulation.write_column("items.d.xx", &[0.0; 4])).contains("a component twice"));
    assert!(message(simulation.write_column("items.n + 1", &[1, 2])).contains("not a column"));
    Ok(())
}

#[test]
fn writes_are_replayed_to_explain_a_fault() -> Result<(), Error> {
    for writes in [1, 100] {
        let mut simulation = start(&on_both());
        for _ in 0..writes {
            simulation.write_column("items.n", &[1, 3])?;
            simulation.step(1)?;
        }
        simulation.write_column("items.n", &[-i32::MAX, i32::MAX - 2])?;
        let Err(Error::Fault(fault)) = simulation.step(5) else { panic!("no fault") };
        assert_eq!((fault.step, fault.rows), (writes + 3, vec![("items".to_owned(), 1)]));
        assert_eq!(simulation.read_column::<i32>("items.n")?, [2 - i32::MAX, i32::MAX]);
        assert_eq!(simulation.read_column::<i64>("tally.total")?, [3 * i64::from(writes) + 1]);
    }
    Ok(())
}

#[test]
fn a_loaded_file_may_be_replaced_but_a_change_in_place_is_noticed() -> Result<(), Error> {
    let folder = TempDir::new().unwrap();
    let (path, mut maker) = (folder.path().join("n.npy"), start(&Setup::default()));
    maker.write_column("items.n", &[0, i32::MAX - 1])?;
    let setup = Setup { loads: vec![("items.n".to_owned(), path.clone())], ..Setup::default() };

    maker.save("items.n", &path)?;
    let mut simulation = start(&setup);
    simulation.save("row(items)", &path)?;
    assert!(matches!(simulation.step(2), Err(Error::Fault(fault)) if fault.step == 2));

    let other = std::fs::read(&path).unwrap();
    maker.save("items.n", &path)?;
    let mut simulation = start(&setup);
    std::fs::write(&path, other).unwrap();
    assert!(simulation.step(2).unwrap_err().to_string().contains("n.npy has changed since the run loaded it"));
    Ok(())
}

#[test]
fn a_recording_carries_on_from_a_checkpoint() -> Result<(), Error> {
    let folder = TempDir::new().unwrap();
    let (log, checkpoint) = (folder.path().join("log.csv"), folder.path().join("state.npz"));
    for resume in [None, Some(checkpoint.clone())] {
        let setup = Setup { resume, ..Setup::default() };
        let mut model = Model::load(&Program::from_text("items.lus", TEXT)?, &setup)?;
        let mut recordings = [Recording::new(&mut model, "items.n[0]", &log, 2)?];
        let mut simulation = Simulation::start(model, |planes| setup.engine.backends(planes))?;
        simulation.step_recording(3, &mut recordings)?;
        simulation.checkpoint(&checkpoint, &mut recordings)?;
        simulation.step_recording(2, &mut recordings)?;
    }
    assert_eq!(std::fs::read_to_string(log).unwrap(), "step,items.n[0]\n2,2\n4,4\n6,6\n8,8\n");
    Ok(())
}

#[test]
fn arrays_in_memory_load_as_files_do() -> Result<(), Error> {
    let load = |name: &str, input| {
        let setup = Setup { data: vec![(name.to_owned(), input)], ..Setup::default() };
        Simulation::new(&Program::from_text("items.lus", TEXT)?, &setup)
    };
    let columns = |n: Array| -> Result<_, Error> {
        let (d, h) = (Array::new(&[3, 2], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0])?, Array::new(&[3], &[f16::ONE; 3])?);
        Ok(Input::Columns(vec![("N".to_owned(), n), ("d".to_owned(), d), ("h".to_owned(), h)]))
    };
    let mut simulation = load("items", columns(Array::from_bytes("|u1", &[3], vec![7, 8, 255])?)?)?;
    assert_eq!(simulation.read_column::<i32>("items.n")?, [7, 8, 255]);
    assert_eq!(simulation.read_column::<f64>("items.d.y")?, [2.0, 4.0, 6.0]);
    assert_eq!(simulation.read_column::<f16>("items.h")?, [f16::ONE; 3]);
    assert!(simulation.take_notes()[0].contains("left at the default: `items.f`, `items.on`"));
    let mut simulation = load("items.f", Input::Array(Array::new(&[1], &[0.5f64])?))?;
    assert_eq!(simulation.read_column::<f32>("items.f")?, [0.5]);

    let refusal = |n| load("items", columns(n).unwrap()).map(drop).unwrap_err().to_string();
    assert!(refusal(Array::new(&[3], &[1.0, 2.5, 3.0])?).contains("2.5, in row 1 of `N`, is not a whole number"));
    assert!(refusal(Array::new(&[2], &[1, 2])?).contains("`N` has (2,), and `d` has (3,)"));
    assert!(Array::new(&[2, 2], &[1, 2, 3]).is_err());
    Ok(())
}

/// A replay from the start would need the loaded file, which is spoilt. A large state is read back from the checkpoint.
#[test]
fn a_fault_is_explained_from_the_latest_snapshot_or_checkpoint() -> Result<(), Error> {
    let text = "table<integer> n; table<integer> bulk(rows = BULK); void main() { n += 1; bulk += 2; }";
    let folder = TempDir::new().unwrap();
    let (data, checkpoint) = (folder.path().join("n.npy"), folder.path().join("run.npz"));
    for (bulk, takes_checkpoint) in [("10", false), ("10", true), ("3000000", true)] {
        let mut maker = start(&Setup::default());
        maker.write_column("items.n", &[0, i32::MAX - 4])?;
        maker.save("items.n", &data)?;
        let setup = Setup { loads: vec![("n".to_owned(), data.clone())], ..Setup::default() };
        let mut simulation = Simulation::new(&Program::from_text("n.lus", &text.replace("BULK", bulk))?, &setup)?;
        simulation.step(2)?;
        if takes_checkpoint {
            simulation.checkpoint(&checkpoint, &mut [])?
        } else {
            drop(simulation.snapshot()?)
        }
        std::fs::write(&data, "spoilt").unwrap();
        let error = simulation.step(9).unwrap_err();
        assert_eq!((error.step(), error.row()), (Some(5), Some(1)), "{error}");
        assert_eq!(simulation.read_column::<i32>("n")?, [4, i32::MAX]);
        assert!(simulation.read_value::<bool>("all(bulk == 8)")?);
    }
    Ok(())
}

#[test]
fn an_error_in_a_text_file_gives_its_place() {
    let program = Program::from_text("p.lus", "struct p { float x; integer n; }; table<p> t;").unwrap();
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("in.csv");
    let cases = [
        ("x,n\n1,2\n\n3,oops\n", 4, 2),
        ("x,n\n1,\n", 2, 2),
        ("x,n\n1,2,3\n", 2, 1),
        ("# title\n5,6\nx,n\n1,2\n", 2, 1),
        ("x,n\n1,2\n3,\"4\n", 3, 1),
        ("n;x\n1;2\n1;1.234\n", 3, 2),
    ];
    for (text, line, column) in cases {
        std::fs::write(&path, text).unwrap();
        let setup = Setup { loads: vec![("t".to_owned(), path.clone())], ..Setup::default() };
        let error = Simulation::new(&program, &setup).err().unwrap();
        let place = error.place().map(|place| (place.file, place.line, place.column));
        assert_eq!(place, Some((path.to_str().unwrap(), line, column)), "{error}");
    }
}
