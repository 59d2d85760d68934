//! The tests' own tree of a program: what the generator makes, the printer spells and the model runs.

use crate::value::{Struct, Type, Value};
use std::rc::Rc;

/// A whole program. Tables, constants and functions are known by their places in these lists.
#[derive(Clone, Default)]
pub struct Program {
    pub structs: Vec<Rc<Struct>>,
    pub constants: Vec<Expr>,
    pub tables: Vec<Table>,
    pub functions: Vec<Function>,
    pub init: Vec<Statement>,
    pub main: Vec<Statement>,
}

#[derive(Clone)]
pub struct Table {
    pub ty: Type,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    Record { host: bool, value: Value },
    Listed { rows: Vec<Value>, capacity: Option<usize> },
    Counted { rows: Expr, capacity: Option<usize> },
    Lattice { axes: Vec<(usize, Boundary)>, millimetres: Option<u32> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    Periodic,
    Wall,
    Open,
}

/// A function, or a procedure if it has no `result`.
#[derive(Clone)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Vec<Statement>,
    /// Whether it may draw from `random`.
    pub draws: bool,
}

#[derive(Clone)]
pub struct Parameter {
    pub local: usize,
    pub ty: Type,
    pub takes: Takes,
    pub default: Option<Value>,
}

/// What a parameter takes. All of one function's whole columns share a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Single,
    Table,
    Lattice(usize),
}

/// The table that a column belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    Table(usize),
    /// That of the function's whole columns, of which this local is the first.
    Parameter(usize),
}

#[derive(Clone)]
pub struct Statement {
    /// Tells it from every other statement of the program.
    pub id: usize,
    pub action: Action,
    pub operands: Vec<Expr>,
    pub filter: Option<Expr>,
    pub blocks: Vec<Vec<Statement>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Let(usize),
    Var(usize),
    /// Takes the target, then the value. The operator is that of `+=` and the like.
    Assign(Option<&'static str>),
    /// Has a block for each condition, and perhaps one more.
    If,
    For(usize),
    While,
    Break,
    Continue,
    Return,
    Call,
    Insert(usize),
    Erase(usize),
    /// Takes the key. That of a `shuffle` is a draw.
    Sort(usize),
    Assert,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Type,
    /// `None` for a single value.
    pub rows: Option<Rows>,
    pub operands: Vec<Expr>,
}

/// Operators and library functions go by their spellings.
#[derive(Clone)]
pub enum Kind {
    Literal(Value),
    Constant(usize),
    Local(usize),
    State(usize),
    /// A struct, from these of its fields.
    Struct(Vec<usize>),
    /// A vector, from scalars and shorter vectors, or from one scalar.
    Vector,
    /// A field or a component.
    Part(usize),
    Swizzle(Vec<usize>),
    /// `a[i]` of a single array or vector.
    Element,
    /// `column[i]`.
    Gather,
    /// Takes a column, then an offset an axis.
    Neighbour,
    Convert,
    Unary(&'static str),
    Binary(&'static str),
    Choose,
    Library(&'static str),
    /// Has each operand's parameter, and whether the call names it.
    Call(usize, Vec<(usize, bool)>),
    Reduce(&'static str),
    /// Takes an expression, then the filter of its reductions.
    Where,
    Prefix,
    /// Its operands are the column, then the value.
    Search,
    /// `row`, `cell`, `size` or `spacing`.
    Layout(&'static str, Rows),
    Hash(&'static str),
    /// Takes the distribution's parameters, then `who` if it has one.
    Random {
        distribution: &'static str,
        stream: &'static str,
        has_who: bool,
    },
    Step,
    Pi,
}

impl Statement {
    /// The table that it works through, if it has a column among its operands.
    pub fn rows(&self) -> Option<Rows> {
        self.operands.iter().chain(&self.filter).find_map(|expr| expr.rows)
    }
}

impl Expr {
    /// Works out which table the result is a column of, for every kind but a call or a leaf.
    pub fn new(kind: Kind, ty: Type, operands: Vec<Expr>) -> Expr {
        let rows = match kind {
            Kind::Reduce(_) => None,
            Kind::Gather | Kind::Search => operands[1].rows,
            Kind::Where => operands[0].rows,
            Kind::Layout("row" | "cell", rows) => Some(rows),
            _ => operands.iter().find_map(|operand| operand.rows),
        };
        Expr { kind, ty, rows, operands }
    }

    pub fn leaf(kind: Kind, ty: Type, rows: Option<Rows>) -> Expr {
        Expr { kind, ty, rows, operands: vec![] }
    }

    pub fn literal(ty: &Type, value: Value) -> Expr {
        Expr::leaf(Kind::Literal(value), ty.clone(), None)
    }

    /// Whether a target is, or is a part of, `column[i]`.
    pub fn picks_a_row(&self) -> bool {
        matches!(self.kind, Kind::Gather) || self.operands.first().is_some_and(Expr::picks_a_row)
    }

    /// Whether it draws from `random`, itself or in a call.
    pub fn draws(&self, program: &Program) -> bool {
        self.contains(&mut |expr| match expr.kind {
            Kind::Call(function, _) => program.functions[function].draws,
            _ => matches!(expr.kind, Kind::Random { .. }),
        })
    }

    /// Whether `test` holds of it or of anything inside it.
    pub fn contains(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.contains(test))
    }
}

/// What `init` and `main` use, directly or not. The rest of a program is neither printed nor compared.
pub struct Used {
    pub constants: Vec<bool>,
    pub tables: Vec<bool>,
    pub functions: Vec<bool>,
}

impl Used {
    pub fn of(program: &Program) -> Used {
        let mut used = Used {
            constants: vec![false; program.constants.len()],
            tables: vec![false; program.tables.len()],
            functions: vec![false; program.functions.len()],
        };
        used.block(program, &program.init);
        used.block(program, &program.main);
        used
    }

    fn block(&mut self, program: &Program, block: &[Statement]) {
        for statement in block {
            if let Action::Insert(table) | Action::Erase(table) | Action::Sort(table) = statement.action {
                self.table(program, table);
            }
            statement.operands.iter().chain(&statement.filter).for_each(|expr| self.expr(program, expr));
            statement.blocks.iter().for_each(|block| self.block(program, block));
        }
    }

    fn table(&mut self, program: &Program, table: usize) {
        self.tables[table] = true;
        if let Shape::Counted { rows, .. } = &program.tables[table].shape {
            self.expr(program, rows);
        }
    }

    fn expr(&mut self, program: &Program, expr: &Expr) {
        match expr.kind {
            Kind::State(table) | Kind::Layout(_, Rows::Table(table)) => self.table(program, table),
            Kind::Constant(constant) => {
                self.constants[constant] = true;
                self.expr(program, &program.constants[constant]);
            }
            Kind::Call(function, _) if !self.functions[function] => {
                self.functions[function] = true;
                self.block(program, &program.functions[function].body);
            }
            _ => {}
        }
        expr.operands.iter().for_each(|operand| self.expr(program, operand));
    }
}
