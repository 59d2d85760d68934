//! Saves a table, a record or any expression to a file.

use super::columns;
use super::numpy::{ArchiveWriter, ArrayEncoder};
use super::{Format, TableWriter, write_file};
use crate::check::program::{Expr, Rows};
use crate::check::types::Type;
use crate::data::Data;
use crate::error::Error;
use crate::float_mode::with_standard_floats;
use crate::panels::picture::png;
use crate::simulation::axis_count;
use crate::simulation::{Model, Query, Simulation, View};
use std::io::{self, Write};
use std::path::PathBuf;

const FORMATS: [Format; 5] = [Format::Csv, Format::Npy, Format::Npz, Format::Parquet, Format::Png];
const STEP: &str = "{step}";

/// An expression and a file for it, which have been checked against a program. See [`Simulation::save`].
#[derive(Clone, Debug)]
pub struct Export {
    query: Query,
    path: PathBuf,
    format: Format,
    /// What the names of its columns start with.
    base: String,
}

impl Export {
    /// Checks that a file of this name can hold the expression. The file is not touched.
    pub fn new(model: &mut Model, expression: &str, path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let format = Format::to_save(&path, &FORMATS)?;
        let query = model.query("export", expression)?;
        let checked = match format {
            _ if query.expr.ty.words() == 0 => Err("it has no fields".to_owned()),
            Format::Png => check_picture(model, &query.expr),
            _ => Ok(()),
        };
        checked.map_err(|why| Error::Input(format!("cannot save `{expression}` to {}: {why}", path.display())))?;
        Ok(Self { base: base(model, &query, expression.trim()), query, path, format })
    }

    /// The endings that a file's name may have, as words.
    pub fn endings() -> String {
        Format::saved_endings(&FORMATS)
    }

    /// Whether the file's name has `{step}` in it.
    pub fn is_series(&self) -> bool {
        self.path.to_str().is_some_and(|path| path.contains(STEP))
    }

    /// The file that it writes after a step.
    pub fn path(&self, step: u32) -> PathBuf {
        self.path.to_str().map_or_else(|| self.path.clone(), |path| path.replace(STEP, &step.to_string()).into())
    }

    /// Saves the value that it has now, in a simulation of the model that it was checked against.
    pub fn write(&self, simulation: &mut Simulation) -> Result<(), Error> {
        with_standard_floats(|| self.write_now(simulation))
    }

    fn write_now(&self, simulation: &mut Simulation) -> Result<(), Error> {
        let (path, ty) = (self.path(simulation.steps_done()), &self.query.expr.ty);
        let mut view = simulation.view(&self.query)?;
        write_file(&path, |out| match self.format {
            Format::Csv | Format::Parquet => self.write_table(&mut view, out),
            Format::Npy => ArrayEncoder(&columns::arrays(ty)).write(&mut view, out),
            Format::Npz => self.write_archive(&mut view, out),
            Format::Png => {
                let extent = [view.axes[1] as u32, view.axes[0] as u32];
                out.write_all(&png(&view.into_data().map_err(io::Error::other)?, extent).map_err(io::Error::other)?)
            }
        })
    }

    fn write_table(&self, view: &mut View, out: &mut dyn Write) -> io::Result<()> {
        let columns = columns::scalars(&self.query.expr.ty);
        let named = columns.iter().map(|column| (column.name(&self.base), column.scalar));
        let mut writer = TableWriter::new(self.format, named, out)?;
        view.chunks(&columns, |planes, rows| writer.write(planes, rows))?;
        writer.finish()
    }

    fn write_archive(&self, view: &mut View, out: &mut dyn Write) -> io::Result<()> {
        let mut archive = ArchiveWriter::new(out);
        for column in columns::arrays(&self.query.expr.ty) {
            let layout = ArrayEncoder(std::slice::from_ref(&column));
            // A slash would make a folder of the archive.
            archive.add(&column.name(&self.base).replace(['/', '\\'], "_"), |out| layout.write(view, out))?;
        }
        archive.finish()
    }
}

/// State is named as within its table, so that the file loads back into that. Anything else is named as written.
fn base(model: &Model, query: &Query, expression: &str) -> String {
    let table = query.table().map(|id| &model.tree().tables[id]).filter(|table| matches!(table.ty, Type::Struct(_)));
    match table.and_then(|table| expression.strip_prefix(&table.name)) {
        Some(path) => path.trim_start_matches('.').to_owned(),
        None if matches!(query.expr.ty, Type::Struct(_)) => String::new(),
        None => expression.to_owned(),
    }
}

fn check_picture(model: &Model, value: &Expr) -> Result<(), String> {
    if !matches!(value.rows, Some(Rows::Table(id)) if axis_count(&model.tree().tables[id]) == 2) {
        return Err("a picture is made of a column of a 2-D lattice".to_owned());
    }
    // Drawing one cell shows whether the type can be drawn.
    png(&Data { ty: value.ty.clone(), rows: Some(1), planes: vec![vec![0]; value.ty.words()] }, [1, 1]).map(drop)
}
