//! A sweep as bytes for another process, and the digest that tells one sweep from another.

use super::engine::{Start, Sweep, texts};
use super::grid::Grid;
use super::results::to_words;
use crate::check::program::TableId;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::ir::lower::tools::Trap;
use crate::simulation::{Engine, Inputs, LoadedTable, Program, Resumed, Setup, Sink, Source, damaged, pack, unpack};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::Arc;

/// All that decides the table, but for the program and the loaded values. It has no names of files.
#[derive(Serialize, Deserialize)]
struct Description {
    settings: Vec<String>,
    sizes: Vec<(String, Vec<u32>)>,
    assertions: Vec<String>,
    until: Option<String>,
    max_turns: u32,
    /// If there is a trap, whether it is for NaN.
    traps_nan: Option<bool>,
    grid: Grid,
    record: Vec<String>,
    every: Option<u32>,
    last_step: u32,
    resumed: Option<Resumed>,
    tables: BTreeMap<TableId, Loaded>,
}

/// As a [`LoadedTable`].
#[derive(Serialize, Deserialize)]
struct Loaded {
    rows: u32,
    first_rows: Option<u32>,
    extent: Option<Vec<u32>>,
    is_whole: bool,
    words: Vec<usize>,
}

/// The table, the word, the first row and the length of some loaded values.
type Stretch = (TableId, usize, usize, usize);

/// Loaded values in memory, as the arguments for a [`Sink`].
struct Stretches(Vec<(usize, usize, Vec<u32>)>);

impl Source for Stretches {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        self.0.iter().try_for_each(|(word, row, words)| sink(*word, *row, words))
    }
}

impl Sweep {
    /// The program, the plan and all the loaded data, as bytes that only this release reads.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let (description, mut stretches, mut planes) = (self.describe(), Vec::<Stretch>::new(), Vec::new());
        self.pour(&description, |table, word, row, words| {
            stretches.push((table, word, row, words.len()));
            planes.push(words.to_vec());
        })?;
        Ok(pack("sweep", &(self.start.program.to_bytes(), description, stretches), &planes))
    }

    /// The sweep of [`Sweep::to_bytes`], on any engine. It reads no file.
    pub fn from_bytes(bytes: &[u8], engine: &Engine) -> Result<Self, Error> {
        let ((program, description, stretches), mut rest) =
            unpack::<(Vec<u8>, Description, Vec<Stretch>)>("sweep", bytes)?;
        let Description { settings, sizes, assertions, until, max_turns, traps_nan, resumed, tables, .. } = description;
        let Description { grid, record, every, last_step, .. } = description;
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for (table, word, row, length) in stretches {
            let bytes = rest.split_off(..4 * length).ok_or_else(|| damaged("sweep"))?;
            values.entry(table).or_default().push((word, row, to_words(bytes)));
        }
        let table = |(id, Loaded { rows, first_rows, extent, is_whole, words })| {
            let source: Arc<dyn Source> = Arc::new(Stretches(values.remove(&id).unwrap_or_default()));
            let (file, verb, words) = ("the sweep's data".into(), "load", words.into_iter().collect());
            (id, LoadedTable { file, verb, rows, first_rows, extent, sources: vec![source], is_whole, words })
        };
        let inputs = Inputs { tables: tables.into_iter().map(table).collect(), resumed, notes: Vec::new() };
        let (engine, trap) = (engine.clone(), traps_nan.map(|nan| if nan { Trap::Nan } else { Trap::Infinity }));
        let setup = Setup { engine, settings, sizes, assertions, until, max_turns, trap, ..Setup::default() };
        Self::assemble(Start { program: Program::from_bytes(&program)?, setup, inputs, grid, record, every, last_step })
    }

    /// A digest of the release, the program's texts, the plan, the settings and the loaded values. It does not depend on
    /// the engine, or on the names of files.
    pub fn identity(&self) -> Result<String, Error> {
        let (description, sources) = (self.describe(), self.start.program.sources());
        let texts: Vec<_> = (0..sources.count()).map(|source| sources.contents(source)).collect();
        let header = serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), texts, &description));
        let mut all = Sha256::new_with_prefix(header.expect("every key is a string or a number"));
        // Each plane has its own digest, so that it does not matter in what pieces a file is read.
        let mut planes = BTreeMap::<_, Sha256>::new();
        self.pour(&description, |table, word, _, words| {
            let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            planes.entry((table, word)).or_default().update(bytes);
        })?;
        planes.into_values().for_each(|plane| all.update(plane.finalize()));
        Ok(all.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn describe(&self) -> Description {
        let Start { setup, inputs, grid, record, every, last_step, .. } = &self.start;
        let loaded = |(id, table): (&TableId, &LoadedTable)| {
            let &LoadedTable { rows, first_rows, is_whole, .. } = table;
            let mut words: Vec<_> = table.words.iter().copied().collect();
            words.sort_unstable();
            (*id, Loaded { rows, first_rows, extent: table.extent.clone(), is_whole, words })
        };
        Description {
            settings: [setup.settings.clone(), texts(&setup.assignments)].concat(),
            sizes: setup.sizes.clone(),
            assertions: setup.assertions.clone(),
            until: setup.until.clone(),
            max_turns: setup.max_turns,
            traps_nan: setup.trap.map(|trap| trap == Trap::Nan),
            grid: grid.clone(),
            record: record.clone(),
            every: *every,
            last_step: *last_step,
            resumed: inputs.resumed.clone(),
            tables: inputs.tables.iter().map(loaded).collect(),
        }
    }

    /// Reads all the loaded values. `each` takes a table, and then the arguments of a [`Sink`].
    fn pour(
        &self,
        description: &Description,
        mut each: impl FnMut(TableId, usize, usize, &[u32]),
    ) -> Result<(), Error> {
        for &table in description.tables.keys() {
            let sink = &mut |word, row, words: &[u32]| {
                each(table, word, row, words);
                Ok(())
            };
            with_standard_floats(|| {
                self.start.inputs.tables[&table].sources.iter().try_for_each(|source| source.pour(sink))
            })?;
        }
        Ok(())
    }
}
