//! A program as it was written, with the span of each part.

use crate::source::Span;
use std::sync::Arc;

/// One declaration of a file. `struct name { ... };` is a `Type`, as `using` is.
#[derive(Debug)]
pub enum Declaration {
    Namespace(Name),
    Import(String, Span),
    Type(Name, Arc<Type>),
    Constant(Arc<Constant>),
    State(Arc<State>),
    Function(Arc<Function>),
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// One or more names with dots between them. Only the checker can tell a namespace from a value.
#[derive(Clone, Debug)]
pub struct Path(pub Vec<Name>);

#[derive(Debug)]
pub struct Constant {
    pub name: Name,
    pub ty: Option<Type>,
    pub value: Expr,
}

/// A record, a table, a lattice or a list of widgets.
#[derive(Debug)]
pub struct State {
    pub name: Name,
    pub host: bool,
    pub output: Option<Span>,
    pub ty: Type,
    pub options: Vec<Item>,
    pub value: Option<Expr>,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    /// `None` for `void`.
    pub result: Option<Type>,
    pub parameters: Vec<Field>,
    pub body: Vec<Statement>,
    /// The closing brace.
    pub end: Span,
}

/// A struct's field or a function's parameter.
#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub host: bool,
    /// Shared by the fields of `float x, y;`.
    pub ty: Arc<Type>,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    Named(Path),
    /// `path<element>` or `path<element, length>`.
    Generic(Path, Box<Type>, Option<Box<Expr>>),
    Struct(Option<Name>, Vec<Field>),
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Define { name: Name, mutable: bool, ty: Option<Type>, value: Option<Expr> },
    Assign { target: Expr, operator: Option<Binary>, value: Expr },
    Expression(Expr),
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    For { counter: Name, start: Expr, end: Expr, body: Vec<Statement> },
    While(Expr, Vec<Statement>),
    Block(Vec<Statement>),
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// How deep it nests. A chain of operators adds nothing.
    pub depth: usize,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(Number),
    /// A number with a unit, which is this power of ten metres.
    Length(Number, i32),
    Bool(bool),
    String(String),
    Path(Path),
    Group(Box<Expr>),
    List(Vec<Item>),
    /// `callee(items)`. The callee may turn out to be a function or a type.
    Call(Box<Type>, Vec<Item>),
    /// `type { items }`.
    Build(Box<Type>, Vec<Item>),
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Sign(Sign, Box<Expr>),
    /// The first operand, then each operation in turn on the result so far.
    Chain(Box<Expr>, Vec<(Binary, Expr)>),
    Choose(Box<[Expr; 3]>),
    /// `value where filter`.
    Where(Box<Expr>, Box<Expr>),
}

#[derive(Debug)]
pub enum Number {
    /// Saturates, far above what any whole type holds.
    Whole(u128),
    /// Kept as text, so that it can be rounded once to whichever type it takes.
    Decimal(String),
}

/// An argument, or an entry of a list.
#[derive(Debug)]
pub struct Item {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Minus,
    Plus,
    Not,
    Complement,
}

/// An operator between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    /// On scalars only, as `Or` is.
    And,
    Or,
    /// Only in `min=`, as `Max` is in `max=`.
    Min,
    Max,
}

impl Binary {
    const SYMBOLS: [(Binary, &str); 20] = [
        (Binary::Add, "+"),
        (Binary::Subtract, "-"),
        (Binary::Multiply, "*"),
        (Binary::Divide, "/"),
        (Binary::Remainder, "%"),
        (Binary::BitAnd, "&"),
        (Binary::BitOr, "|"),
        (Binary::BitXor, "^"),
        (Binary::ShiftLeft, "<<"),
        (Binary::ShiftRight, ">>"),
        (Binary::Equal, "=="),
        (Binary::NotEqual, "!="),
        (Binary::Less, "<"),
        (Binary::LessEqual, "<="),
        (Binary::Greater, ">"),
        (Binary::GreaterEqual, ">="),
        (Binary::And, "&&"),
        (Binary::Or, "||"),
        (Binary::Min, "min"),
        (Binary::Max, "max"),
    ];

    /// How it is written.
    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS.iter().find(|(operator, _)| *operator == self).expect("every operator is listed").1
    }

    pub(crate) fn from_symbol(symbol: &str) -> Option<Self> {
        Self::SYMBOLS.iter().find(|(_, text)| *text == symbol).map(|(operator, _)| *operator)
    }
}

impl Path {
    pub fn last(&self) -> &Name {
        self.0.last().expect("a path has a name")
    }

    pub fn span(&self) -> Span {
        self.0[0].span.to(self.last().span)
    }

    /// Its names, joined by dots.
    pub fn text(&self) -> String {
        self.0.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(".")
    }

    /// Whether it is exactly these names.
    pub fn is(&self, names: &[&str]) -> bool {
        self.0.iter().map(|name| name.text.as_str()).eq(names.iter().copied())
    }
}

impl Expr {
    /// What is inside any parentheses around it.
    pub fn ungrouped(&self) -> &Expr {
        match &self.kind {
            ExprKind::Group(inner) => inner.ungrouped(),
            _ => self,
        }
    }
}
