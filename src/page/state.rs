//! The state with which a page starts, and where its columns are.

use crate::backend::BackendError;
use crate::check::program::TableId;
use crate::{Error, Model, Setup, Simulation};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

/// The most state that a page asks a browser for, and the most of it that the file spells out, in MiB.
const MOST_STATE: u64 = 4096;
const MOST_DATA: u64 = 128;

/// A plane's words before `init`.
#[derive(Serialize)]
pub struct Start {
    /// The first ones, little-endian, in Base64.
    head: String,
    /// Each of the others.
    rest: u32,
}

/// A record, a table or a lattice.
#[derive(Serialize)]
pub struct Table {
    rows: Rows,
    /// The name and the type of each scalar in a row. Their planes are consecutive.
    columns: Vec<(String, &'static str)>,
    first_plane: u32,
}

/// How many rows a table has.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rows {
    Fixed(u32),
    InPlane(u32),
}

impl Rows {
    pub fn of(model: &Model, table: TableId) -> Self {
        let layout = &model.layout.tables[table];
        layout.count.map_or(Rows::Fixed(layout.rows), Rows::InPlane)
    }
}

pub fn tables(model: &Model) -> Vec<Table> {
    let tables = model.tree().tables.iter().zip(&model.layout.tables).enumerate();
    let described = tables.map(|(id, (table, layout))| {
        let leaves = table.ty.leaves().into_iter();
        let columns = leaves.map(|(path, scalar)| (format!("{}{path}", table.name), scalar.name())).collect();
        Table { rows: Rows::of(model, id), columns, first_plane: layout.planes.start }
    });
    described.collect()
}

/// Each state plane as a run on the CPU has it before `init`.
pub fn before_init(model: Model) -> Result<(Model, Vec<Start>), Error> {
    within_limit(model.layout.planes.iter().map(|&words| u64::from(words)).sum(), MOST_STATE, "state")?;
    let mut simulation = Simulation::before_init(model, |planes| Setup::default().engine.backends(planes))?;
    let snapshot = simulation.snapshot()?;
    let planes: Vec<_> = snapshot.planes.iter().map(|words| split(words)).collect();
    within_limit(planes.iter().map(|(head, _)| head.len() as u64).sum(), MOST_DATA, "initial data")?;
    let encode = |(head, rest): (&[u32], u32)| {
        let bytes: Vec<u8> = head.iter().flat_map(|word| word.to_le_bytes()).collect();
        Start { head: BASE64_STANDARD.encode(bytes), rest }
    };
    Ok((simulation.model, planes.into_iter().map(encode).collect()))
}

/// The words before the last run of equal ones, and the word of that run.
fn split(words: &[u32]) -> (&[u32], u32) {
    let rest = words.last().copied().unwrap_or(0);
    (&words[..words.iter().rposition(|&word| word != rest).map_or(0, |last| last + 1)], rest)
}

fn within_limit(words: u64, most: u64, what: &str) -> Result<(), BackendError> {
    let size = (4 * words).div_ceil(1 << 20);
    if size <= most {
        return Ok(());
    }
    Err(BackendError::Limit(format!("a page holds at most {most} MiB of {what}, and this one would have {size} MiB")))
}
