//! A naive model of the language: it walks the tests' own tree a row at a time, and optimises nothing.

mod draws;
mod expression;
mod library;
mod random;
mod reduce;
pub mod scalar;
mod statement;
mod statistics;

use crate::tree::{Expr, Program, Rows, Shape};
use crate::value::Value;
use draws::{Evaluation, Places};
use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// The most turns of a function's `while`, in the model and in the product.
pub const MAX_TURNS: u32 = 20;

/// The seed of every program that draws. Both of its words matter.
pub const SEED: u64 = 0x1234_5678_9abc_def0;

/// A program's state.
pub struct Model<'a> {
    program: &'a Program,
    constants: Vec<Value>,
    tables: Vec<RefCell<Vec<Value>>>,
    capacities: Vec<usize>,
    step: u32,
    places: Places,
}

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Overflow,
    DivisionByZero,
    Shift,
    Index,
    Conversion,
    EmptyRange,
    Parameter,
    Full,
    Assert,
    Turns,
    /// Not a fault: a procedure's loop that shrinking has left without an end.
    Endless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub trouble: Trouble,
    /// The id of the innermost statement that was under way.
    pub statement: Option<usize>,
}

impl From<Trouble> for Fault {
    fn from(trouble: Trouble) -> Fault {
        Fault { trouble, statement: None }
    }
}

type Answer = Result<Value, Trouble>;

/// A column that has been worked out.
struct Column {
    table: usize,
    values: Vec<Value>,
    /// What it reads as past an open edge.
    outside: Value,
}

#[derive(Clone)]
enum Held {
    Single(Value),
    Column(Rc<Column>),
}

/// One call of a function or a procedure.
#[derive(Default)]
struct Frame<'a> {
    is_function: bool,
    evaluation: Evaluation,
    locals: Vec<(usize, Held)>,
    /// The filters of the `where`s around the expression in hand, the outermost first.
    filters: Vec<&'a Expr>,
    /// What every row of the statement in hand would work out alike.
    shared: HashMap<*const Expr, Held>,
}

impl<'a> Model<'a> {
    /// The state before `init`.
    pub fn new(program: &'a Program) -> Result<Model<'a>, Fault> {
        let mut model = Model {
            program,
            constants: vec![],
            tables: vec![],
            capacities: vec![],
            step: 0,
            places: Places::of(program),
        };
        for constant in &program.constants {
            let value = model.value(&mut Frame::default(), constant, 0)?;
            model.constants.push(value);
        }
        for table in &program.tables {
            let defaults = |rows: usize| vec![table.ty.default_value(); rows];
            let (rows, capacity) = match &table.shape {
                Shape::Record { value, .. } => (vec![value.clone()], None),
                Shape::Listed { rows, capacity } => (rows.clone(), *capacity),
                Shape::Counted { rows, capacity } => {
                    (defaults(scalar::whole(&model.value(&mut Frame::default(), rows, 0)?) as usize), *capacity)
                }
                Shape::Lattice { axes, .. } => (defaults(axes.iter().map(|(size, _)| size).product()), None),
            };
            model.capacities.push(capacity.unwrap_or(rows.len()));
            model.tables.push(RefCell::new(rows));
        }
        Ok(model)
    }

    /// Runs `init` for step 0, and `main` for any other.
    pub fn run(&mut self, step: u32) -> Result<(), Fault> {
        self.step = step;
        let body = if step == 0 { &self.program.init } else { &self.program.main };
        self.block(&mut Frame::default(), body).map(drop)
    }

    pub fn rows(&self, table: usize) -> Ref<'_, Vec<Value>> {
        self.tables[table].borrow()
    }

    /// How many rows a statement over `rows` has. A single one has one.
    fn count(&self, frame: &Frame, rows: Option<Rows>) -> usize {
        rows.map_or(1, |rows| self.rows(frame.table(rows)).len())
    }
}

impl Frame<'_> {
    fn local(&self, local: usize) -> &Held {
        &self.locals[self.place(local)].1
    }

    fn place(&self, local: usize) -> usize {
        self.locals.iter().rposition(|(id, _)| *id == local).expect("the local is in scope")
    }

    fn table(&self, rows: Rows) -> usize {
        match rows {
            Rows::Table(table) => table,
            Rows::Parameter(local) => match self.local(local) {
                Held::Column(column) => column.table,
                Held::Single(_) => unreachable!("a table parameter holds a column"),
            },
        }
    }
}

impl Held {
    fn at(&self, row: usize) -> Value {
        match self {
            Held::Single(value) => value.clone(),
            Held::Column(column) => column.values[row].clone(),
        }
    }
}
