//! Programs and runs as bytes, so that they can be sent to another process.
//!
//! The bytes are a line that names the kind and the release, a line of JSON, any state planes in little-endian order,
//! and a CRC-32 of all that. Only the same release reads them. A checkpoint is the format to keep.

use super::history::copy;
use super::inputs::{Origins, Resumed};
use super::{Engine, Model, Program, Setup, Simulation};
use crate::check::Imports;
use crate::check::program::{Item, TableId, TableKind};
use crate::error::Error;
use crate::ir::layout::TableLayout;
use crate::ir::lower::tools::Trap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Serialize, Deserialize)]
struct Texts {
    name: String,
    text: String,
    imports: Imports,
}

/// All of a run but its planes.
#[derive(Serialize, Deserialize)]
struct Run {
    program: Texts,
    step: u32,
    seed: u64,
    tables: Vec<Table>,
    loaded: Vec<TableId>,
    origins: Origins,
    assertions: Vec<String>,
    until: Option<String>,
    max_turns: u32,
    /// A place in [`TRAPS`].
    trap: usize,
}

#[derive(Serialize, Deserialize)]
struct Table {
    rows: u32,
    capacity: u32,
    extent: [u32; 3],
    default: Vec<u32>,
}

const TRAPS: [Option<Trap>; 3] = [None, Some(Trap::Nan), Some(Trap::Infinity)];

pub(super) fn encode_program(program: &Program) -> Vec<u8> {
    pack("program", &Texts::of(program), &[])
}

pub(super) fn decode_program(bytes: &[u8]) -> Result<Program, Error> {
    unpack::<Texts>("program", bytes)?.0.compile()
}

pub(super) fn encode_run(simulation: &mut Simulation) -> Result<Vec<u8>, Error> {
    let model = &simulation.model;
    let table = |layout: &TableLayout| Table {
        rows: layout.rows,
        capacity: layout.capacity,
        extent: layout.extent,
        default: layout.default.clone(),
    };
    let text = |condition: &crate::check::program::Expr| model.sources.contents(condition.span.source).to_owned();
    let run = Run {
        program: Texts::of(&model.program),
        step: simulation.step,
        seed: model.seed,
        tables: model.layout.tables.iter().map(table).collect(),
        loaded: model.loaded.clone(),
        origins: model.origins.clone(),
        assertions: model.assertions.iter().map(text).collect(),
        until: model.until.as_ref().map(text),
        max_turns: model.max_turns,
        trap: TRAPS.iter().position(|trap| *trap == model.trap).expect("every trap is listed"),
    };
    // The probes' planes come last, and are left out.
    let mut parts = model.all_parts();
    parts.truncate(model.rings.first().map_or(parts.len(), |ring| ring.planes.start as usize));
    Ok(pack("simulation", &run, &copy(simulation.backend(), &parts, Vec::new())?))
}

pub(super) fn decode_run(bytes: &[u8], engine: &Engine) -> Result<Simulation, Error> {
    let (run, mut words) = unpack::<Run>("simulation", bytes)?;
    let (program, damaged) = (run.program.compile()?, || damaged("simulation"));
    let (assertions, until, max_turns) = (run.assertions, run.until, run.max_turns);
    let trap = *TRAPS.get(run.trap).ok_or_else(damaged)?;
    let mut model = Model::blank(&program, &Setup { assertions, until, max_turns, trap, ..Setup::default() })?;
    model.work_out_constants()?;
    let tree = program.0.checked.program();
    for item in &tree.load_order {
        let Item::Table(id) = *item else { continue };
        let declared = &tree.tables[id];
        let table =
            run.tables.get(id).filter(|table| table.default.len() == declared.ty.words()).ok_or_else(damaged)?;
        let (&Table { rows, capacity, extent, .. }, default) = (table, table.default.clone());
        let resizes = matches!(declared.kind, TableKind::Rows { resizes: true, .. });
        let count = resizes.then(|| model.layout.add_planes(1, 1).start);
        let planes = model.layout.add_planes(default.len(), capacity);
        model.layout.tables[id] = TableLayout { planes, rows, capacity, count, extent, default };
    }
    for (plane, length) in (0..).zip(&model.layout.planes) {
        let own = words.split_off(..4 * *length as usize).ok_or_else(damaged)?;
        model.listed.push((plane, own.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()));
    }
    model.resumed = Some(Resumed { step: run.step, origins: run.origins.clone(), ..Resumed::default() });
    (model.seed, model.loaded, model.origins) = (run.seed, run.loaded, run.origins);
    Simulation::start(model, |planes| engine.backends(planes))
}

impl Texts {
    fn of(Program(program): &Program) -> Self {
        let (name, text) = (program.sources.name(0).to_owned(), program.sources.contents(0).to_owned());
        Self { name, text, imports: program.imports.clone() }
    }

    fn compile(self) -> Result<Program, Error> {
        Program::compile(&self.name, &self.text, Path::new(&self.name), self.imports, false)
    }
}

fn first_line(kind: &str) -> String {
    format!("lusine {kind} {}\n", env!("CARGO_PKG_VERSION"))
}

/// Bytes of any `kind`, in the form that this module describes.
pub(crate) fn pack(kind: &str, header: &impl Serialize, planes: &[Vec<u32>]) -> Vec<u8> {
    let mut bytes = first_line(kind).into_bytes();
    serde_json::to_writer(&mut bytes, header).expect("every key is a string");
    bytes.push(b'\n');
    bytes.reserve_exact(4 * planes.iter().map(Vec::len).sum::<usize>() + 4);
    planes.iter().for_each(|plane| bytes.extend(plane.iter().flat_map(|word| word.to_le_bytes())));
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The header, and the bytes of the planes.
pub(crate) fn unpack<'a, T: DeserializeOwned>(kind: &str, bytes: &'a [u8]) -> Result<(T, &'a [u8]), Error> {
    let first = first_line(kind);
    if !bytes.starts_with(first.as_bytes()) {
        let release = env!("CARGO_PKG_VERSION");
        return Err(Error::Input(format!("these are not the bytes of a {kind} from this release, which is {release}")));
    }
    let read = || {
        let (body, checksum) = bytes.split_last_chunk()?;
        let rest = body.get(first.len()..).filter(|_| crc32fast::hash(body) == u32::from_le_bytes(*checksum))?;
        let (header, planes) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        Some((serde_json::from_slice(header).ok()?, planes))
    };
    read().ok_or_else(|| damaged(kind))
}

pub(crate) fn damaged(kind: &str) -> Error {
    Error::Input(format!("the bytes of the {kind} are damaged or cut short"))
}
