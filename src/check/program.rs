//! A checked program: every name is resolved, and every expression has a type and a shape.
//!
//! Lowering may assume that it breaks no rule of the language that can be seen without running it.

use super::tree_size::TreeSize;
use super::types::{Scalar, Type};
use crate::ops::Op;
use crate::source::Span;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use crate::syntax::tree::Binary;

/// A place in [`Program::constants`].
pub type ConstantId = usize;
/// A place in [`Program::tables`].
pub type TableId = usize;
/// A place in [`Program::functions`].
pub type FunctionId = usize;
/// Numbers a function's parameters from 0, then each of its `let`s, `var`s and loop counters.
pub type LocalId = usize;

/// A program, with the files it imports.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub constants: Vec<Constant>,
    /// Records, tables and lattices, in the order declared.
    pub tables: Vec<Table>,
    /// Functions and procedures. None is recursive.
    pub functions: Vec<Function>,
    pub init: Option<FunctionId>,
    pub main: Option<FunctionId>,
    /// Whether it calls `argmin` or `argmax`, either of which may be why a row index is -1.
    pub uses_argmin: bool,
    pub widgets: Vec<Widget>,
    /// Whether `init` or `main` draws from `random`, or reads `lusine.seed()`.
    pub uses_seed: bool,
    /// Every constant and table, each after those that its sizes and initial values depend on.
    /// Those expressions are single, and read no state but `host` values of records and the
    /// `count` and `size` of tables. A constant reads no state at all.
    pub load_order: Vec<Item>,
}

/// Something that is worked out when a program is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Constant(ConstantId),
    Table(TableId),
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub value: Expr,
}

/// A record, a table or a lattice.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub span: Span,
    /// The type of one row.
    pub ty: Type,
    pub host: bool,
    /// A record's initial value, or the row of defaults of a table or a lattice.
    pub default: Expr,
    pub kind: TableKind,
    /// Whether it is declared as `table<T> t;`, so that only a file can give it rows.
    pub needs_file: bool,
}

#[derive(Clone, Debug)]
pub enum TableKind {
    Record,
    /// `rows` and `capacity` are `integer`s. If there is `rows`, nothing is listed.
    Rows {
        listed: Vec<Expr>,
        rows: Option<Expr>,
        capacity: Option<Expr>,
        resizes: bool,
    },
    /// `size` has an `integer` an axis. `spacing` is in metres. There is one boundary an axis.
    Lattice {
        size: Option<Expr>,
        spacing: f32,
        boundaries: Vec<Boundary>,
    },
}

/// What a lattice has past one of its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    Periodic,
    Wall,
    Open,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// `None` for a procedure. A function returns a single value on every path.
    pub result: Option<Type>,
    /// How many [`LocalId`]s it has.
    pub locals: usize,
    pub body: Vec<Statement>,
}

/// The table that a column has a value for each row of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    Table(TableId),
    /// The table of whatever is given to this `table<>` or `lattice<>` parameter.
    Parameter(LocalId),
}

/// An expression. Its operands are evaluated in the order they are stored, which is the source's.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Arc<ExprKind>,
    pub ty: Type,
    /// `None` for a single value.
    pub rows: Option<Rows>,
    pub span: Span,
    pub size: TreeSize,
}

#[derive(Debug)]
pub enum ExprKind {
    /// The words of a value.
    Literal(Vec<u32>),
    Constant(ConstantId),
    Local(LocalId),
    /// A record's value, or a table's column of whole rows.
    State(TableId),
    /// A vector, array or struct. Each part comes with the word at which it starts, and words that
    /// no part covers are zero. Defaults are among the parts.
    Build(Vec<(usize, Expr)>),
    /// A field, a component or a swizzle: these words of the operand.
    Words(Expr, Vec<usize>),
    /// `a[i]` of a single array or vector. The `integer` index may be a column.
    Element(Expr, Expr),
    /// A column's value at an `integer` row, or at a lattice's vector of coordinates. An `integer`
    /// is a coordinate on a lattice of one dimension, and a row, which must exist, on any other.
    /// `neighbour` is this, at `cell + offset`.
    Gather(Expr, Expr),
    /// By component, to the expression's type.
    Convert(Expr),
    Unary(Unary, Expr),
    /// The first operand, then each operation in turn on the result so far, so that a long sum is
    /// not a deep tree. Both sides of an operation have one component type, but for a shift, whose
    /// count may be any whole type. A scalar beside a vector broadcasts.
    Chain(Expr, Vec<Link>),
    /// `c ? a : b`, where `c` is one `bool` a row.
    Choose(Expr, Expr, Expr),
    /// By component unless it says otherwise, with scalars broadcast. Each argument comes with its
    /// parameter's position, and defaults are among them.
    Builtin(Builtin, Vec<(usize, Expr)>),
    Call(Call),
    /// Over the rows of `column` where every filter holds. A filter is evaluated only where those
    /// before it hold.
    Reduce {
        reduction: Reduction,
        column: Expr,
        filters: Vec<Expr>,
    },
    /// Over the same rows as a `Reduce`. The `argument` is an `integer` `ddof` or a `double` `q`, and may be a column.
    Statistic {
        statistic: Statistic,
        column: Expr,
        argument: Option<Expr>,
        filters: Vec<Expr>,
    },
    /// How many rows of a sorted column of scalars are below each component of a value, which may be a column too.
    Search(Expr, Expr),
    Prefix(Expr),
    Row(Rows),
    Cell(Rows),
    Size(Rows),
    Spacing(Rows),
    Step,
    Seed,
    Stream(Stream),
}

/// The first argument of a sampler of `random`, which says where in its stream this evaluation draws.
#[derive(Debug)]
pub struct Stream {
    /// The `fnv1a` hash of the stream's name.
    pub name: u32,
    pub places: DrawPlaces,
    /// A whole number, or a 2-vector of them. Without it, the draw is for the current rows.
    pub who: Option<Expr>,
}

impl Stream {
    /// The words of its value. The first is part of the key, and differs for each component of a vector.
    pub const WORDS: usize = 5;
}

/// Which of the statements that draw from a stream, and which of that statement's draws from it. Both count from 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawPlace {
    pub statement: u32,
    pub draw: u32,
}

/// For each stream that a call draws from, the place of its first draw within the body that holds the call.
/// The checker sets it when it reaches the end of that body.
pub type DrawPlaces = Arc<OnceLock<BTreeMap<u32, DrawPlace>>>;

/// One operation of an [`ExprKind::Chain`].
#[derive(Debug)]
pub struct Link {
    pub operator: Binary,
    pub operand: Expr,
    /// The type of the chain up to here.
    pub ty: Type,
    /// The source of the chain up to here.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Abs,
    Min,
    Max,
    Clamp,
    Mod,
    Sign,
    Mix,
    Sqrt,
    IsNan,
    IsFinite,
    FloatBits,
    BitsFloat,
    /// `mulhi`, of `bits`.
    MulHigh,
    /// Of `bits`, by an `integer` or `bits` count.
    Rotl,
    /// An operation on one-word components, or its counterpart for `double`s. A `half` result is rounded afterwards.
    Map(Op),
    /// An operation on all the words of all the arguments. The result is its first words.
    Whole(Op),
    /// Takes seed, step, key, index and part.
    Draws,
    Dot,
    Cross,
    Length,
    Normalize,
    /// `any` and `all` of a vector's components.
    AnyComponent,
    AllComponents,
}

/// Vectors reduce by component, except in `ArgMin` and `ArgMax`, which take scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    Count,
}

/// By component. `Mean` is that of whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Mean,
    Variance,
    Std,
    Median,
    Quantile,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    /// `None` unless the callee is one of the program's own, and draws from `random`.
    pub draws: Option<DrawPlaces>,
    /// One for every parameter: those written, in order, then defaults, which use no locals.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub enum Callee {
    Own(FunctionId),
    /// A function of the standard library, which reads no state and names no constants. If there are several
    /// `components`, it takes scalars, and is applied to each component of the vectors that it is given.
    Stdlib {
        function: Arc<Function>,
        components: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub parameter: LocalId,
    /// Whether the parameter takes the whole column.
    pub whole: bool,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

/// Conditions, bounds, `var`s and returned values are single.
#[derive(Clone, Debug)]
pub enum StatementKind {
    /// A `let` or a `var`.
    Define(LocalId, Expr),
    Assign(Assign),
    /// The first arm whose condition holds, else the last block.
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    /// The counter and its bounds are `integer`s.
    For {
        counter: LocalId,
        start: Expr,
        end: Expr,
        body: Vec<Statement>,
    },
    While(Expr, Vec<Statement>),
    Block(Vec<Statement>),
    Break,
    Continue,
    Return(Option<Expr>),
    /// Calls a procedure. Only `whole` arguments are columns.
    Call(Call),
    /// `value` and `filter` may each be single, or a column of one table.
    Insert {
        table: TableId,
        value: Expr,
        filter: Option<Expr>,
    },
    /// `filter` is single, or a column of `table`.
    Erase {
        table: TableId,
        filter: Option<Expr>,
    },
    Sort {
        table: TableId,
        /// Scalars, the most significant first.
        keys: Vec<Expr>,
    },
    Assert {
        condition: Expr,
        message: Option<String>,
        /// A scalar to show after the message. Only the standard library has one.
        shown: Option<Expr>,
    },
}

/// `target = value`, or `target += value` and the like. `value` has the target's type; with an
/// operator it may also be a scalar beside a vector.
#[derive(Clone, Debug)]
pub struct Assign {
    pub target: Target,
    /// The way from the target's whole value to the part assigned.
    pub path: Vec<Access>,
    /// The type of the part assigned.
    pub ty: Type,
    pub operator: Option<Binary>,
    pub value: Expr,
    /// Only for a `Column` or a `Scatter`: single, or a column of the statement's table.
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Local(LocalId),
    Record(TableId),
    /// Every row of a table.
    Column(TableId),
    /// One row, at a single index, which is read as in [`ExprKind::Gather`].
    Row(TableId, Expr),
    /// Each of `rows` adds to, subtracts from, raises or lowers a scalar or a vector in the row at `index`.
    Scatter {
        table: TableId,
        index: Expr,
        rows: Rows,
    },
}

/// One step from a value to a part of it.
#[derive(Clone, Debug)]
pub enum Access {
    /// These words, each named once.
    Words(Vec<usize>),
    /// One of the `length` elements of an array or a vector. Never in a `Scatter`.
    Element { index: Expr, length: usize },
}

/// Something that a panel draws.
#[derive(Clone, Debug)]
pub struct Widget {
    pub panel: String,
    pub label: String,
    pub quantity: Expr,
    pub kind: WidgetKind,
}

#[derive(Clone, Debug)]
pub enum WidgetKind {
    Value,
    /// `steps` is an `integer` under the same rules as a size.
    Series {
        chart: String,
        steps: Expr,
        against: Option<Expr>,
    },
    Bars {
        against: Option<Expr>,
    },
    Points,
    Image,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, rows: Option<Rows>, span: Span) -> Self {
        Self { size: TreeSize::of(&kind), kind: Arc::new(kind), ty, rows, span }
    }

    /// The type of a scalar's or a vector's components.
    ///
    /// # Panics
    /// If it is an array or a struct.
    pub fn scalar(&self) -> Scalar {
        self.ty.component().expect("the checker allows only a scalar or a vector here")
    }
}

impl Access {
    /// The index that picks an element.
    pub fn index(&self) -> Option<&Expr> {
        match self {
            Access::Words(_) => None,
            Access::Element { index, .. } => Some(index),
        }
    }
}
