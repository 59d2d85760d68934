//! Spells a tree as source, one statement a line.

use crate::tree::{Action, Boundary, Expr, Function, Kind, Program, Rows, Shape, Statement, Table, Takes, Used};
use crate::value::{Scalar, Type, Value};
use std::collections::HashMap;

/// A program's text.
pub struct Source {
    pub text: String,
    /// The id of the statement on each line, counted from 1.
    pub lines: HashMap<usize, usize>,
}

/// Spells the parts of `program` that are used.
pub fn source(program: &Program) -> Source {
    let used = Used::of(program);
    let mut printer = Printer { program, text: vec![], lines: HashMap::new() };
    for declared in &program.structs {
        let fields = declared.fields.iter().enumerate().map(|(field, (ty, default))| {
            format!("{} m{field}{}; ", type_name(ty), default_clause(ty, default.as_ref()))
        });
        printer.text.push(format!("struct s{} {{ {}}};", declared.id, fields.collect::<String>()));
    }
    for (id, constant) in program.constants.iter().enumerate().filter(|(id, _)| used.constants[*id]) {
        printer.text.push(format!("const {} c{id} = {};", type_name(&constant.ty), printer.initialiser(constant)));
    }
    for (id, table) in program.tables.iter().enumerate().filter(|(id, _)| used.tables[*id]) {
        printer.text.push(printer.table(id, table));
    }
    for (id, function) in program.functions.iter().enumerate().filter(|(id, _)| used.functions[*id]) {
        printer.routine(signature(id, function), &function.body);
    }
    printer.routine("void init()".into(), &program.init);
    printer.routine("void main()".into(), &program.main);
    Source { text: printer.text.join("\n") + "\n", lines: printer.lines }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&source(self).text)
    }
}

struct Printer<'a> {
    program: &'a Program,
    text: Vec<String>,
    lines: HashMap<usize, usize>,
}

/// Which type a bare literal would take at a place.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// The one that the tree gives it.
    Own,
    /// `integer` or `float`.
    Nothing,
    /// Perhaps that of a conversion around it.
    Unknown,
}

/// How tightly prefix operators bind, on the scale of [`precedence`].
const PREFIX: u8 = 11;
/// How tightly fields, indexing and calls bind.
const POSTFIX: u8 = 12;

fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" => 3,
        "<" | "<=" | ">" | ">=" => 4,
        "|" => 5,
        "^" => 6,
        "&" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        _ => 10,
    }
}

impl Printer<'_> {
    fn table(&self, id: usize, Table { ty, shape }: &Table) -> String {
        let name = type_name(ty);
        match shape {
            Shape::Record { host, value } => {
                format!("{}{name} t{id} = {};", if *host { "host " } else { "" }, initial_value(ty, value))
            }
            Shape::Listed { rows, capacity } => {
                // A table with neither rows nor a capacity would wait for a file.
                let capacity = capacity.or(rows.is_empty().then_some(0));
                let room = capacity.map_or(String::new(), |capacity| format!("(capacity = {capacity})"));
                let list = format!(" = {{ {} }}", join(rows.iter().map(|row| initial_value(ty, row))));
                format!("table<{name}> t{id}{room}{};", if rows.is_empty() { "" } else { &list })
            }
            Shape::Counted { rows, capacity } => {
                let room = capacity.map_or(String::new(), |capacity| format!(", capacity = {capacity}"));
                format!("table<{name}> t{id}(rows = {}{room});", self.placed(rows))
            }
            Shape::Lattice { axes, millimetres } => {
                let size = join(axes.iter().map(|(size, _)| size.to_string()));
                let spacing = millimetres.map_or(String::new(), |length| format!(", spacing = {length} mm"));
                let boundary = match axes.iter().all(|(_, boundary)| *boundary == axes[0].1) {
                    true => boundary_name(axes[0].1),
                    false => format!("{{ {} }}", join(axes.iter().map(|(_, boundary)| boundary_name(*boundary)))),
                };
                format!("lattice<{name}, {}> t{id}(size = {{ {size} }}{spacing}, boundary = {boundary});", axes.len())
            }
        }
    }

    fn routine(&mut self, signature: String, body: &[Statement]) {
        self.text.extend([String::new(), format!("{signature} {{")]);
        body.iter().for_each(|statement| self.statement(statement, 1));
        self.text.push("}".into());
    }

    fn statement(&mut self, statement: &Statement, depth: usize) {
        let indent = "  ".repeat(depth);
        self.lines.insert(self.text.len() + 1, statement.id);
        if statement.blocks.is_empty() {
            let filter = statement.filter.as_ref().map(|filter| format!(" where {}", self.placed(filter)));
            self.text.push(format!("{indent}{}{};", self.head(statement), filter.unwrap_or_default()));
            return;
        }
        for (arm, block) in statement.blocks.iter().enumerate() {
            let opening = match (arm, statement.operands.get(arm)) {
                (0, _) => self.head(statement),
                (_, Some(condition)) => format!("}} else if ({})", self.placed(condition)),
                (_, None) => "} else".into(),
            };
            self.text.push(format!("{indent}{opening} {{"));
            self.lines.insert(self.text.len(), statement.id);
            block.iter().for_each(|statement| self.statement(statement, depth + 1));
        }
        self.text.push(format!("{indent}}}"));
    }

    /// A statement up to its filter or its first block.
    fn head(&self, Statement { action, operands, .. }: &Statement) -> String {
        let operand = |place: usize| self.placed(&operands[place]);
        let free = |place: usize, tightness: u8| self.expr(&operands[place], tightness, Need::Nothing);
        match *action {
            Action::Let(local) => format!("let v{local} = {}", self.argument(&operands[0], Need::Nothing)),
            Action::Var(local) => format!("var v{local} = {}", free(0, 0)),
            Action::Assign(None) => format!("{} = {}", operand(0), operand(1)),
            Action::Assign(Some(operator)) => format!("{} {operator}= {}", operand(0), operand(1)),
            Action::If => format!("if ({})", operand(0)),
            Action::For(counter) => format!("for (v{counter} in {}..{})", free(0, PREFIX), free(1, 0)),
            Action::While => format!("while ({})", operand(0)),
            Action::Break => "break".into(),
            Action::Continue => "continue".into(),
            Action::Return if operands.is_empty() => "return".into(),
            Action::Return => format!("return {}", operand(0)),
            Action::Call => operand(0),
            Action::Insert(table) => format!("insert(t{table}, {})", operand(0)),
            Action::Erase(table) => format!("erase(t{table})"),
            Action::Sort(table) if let Kind::Random { distribution: "shuffle", stream, .. } = operands[0].kind => {
                format!("shuffle(t{table}, \"{stream}\")")
            }
            Action::Sort(table) => format!("sort(t{table}, {})", join((0..operands.len()).map(|key| free(key, 0)))),
            Action::Assert => format!("assert({}, \"generated\")", operand(0)),
        }
    }

    /// An expression at a place that needs its type.
    fn placed(&self, expr: &Expr) -> String {
        self.expr(expr, 0, Need::Own)
    }

    fn initialiser(&self, expr: &Expr) -> String {
        match &expr.kind {
            Kind::Literal(value) => initial_value(&expr.ty, value),
            _ => self.placed(expr),
        }
    }

    /// An expression at a place where a `where` needs no parentheses.
    fn argument(&self, expr: &Expr, need: Need) -> String {
        match expr.kind {
            Kind::Where => self.limited(expr, need),
            _ => self.expr(expr, 0, need),
        }
    }

    fn limited(&self, expr: &Expr, need: Need) -> String {
        format!("{} where {}", self.expr(&expr.operands[0], 0, inner(need)), self.placed(&expr.operands[1]))
    }

    /// An expression, in parentheses if it binds less tightly than `tightness`.
    fn expr(&self, expr: &Expr, tightness: u8, need: Need) -> String {
        let operand = |place: usize, tightness: u8| self.expr(&expr.operands[place], tightness, inner(need));
        let (text, binds) = match &expr.kind {
            Kind::Literal(value) => (literal(&expr.ty, value, need), PREFIX),
            Kind::Unary(operator) => (format!("{operator}{}", operand(0, POSTFIX)), PREFIX),
            Kind::Binary(operator) => (self.binary(operator, &expr.operands, inner(need)), precedence(operator)),
            Kind::Choose => (format!("{} ? {} : {}", operand(0, 1), operand(1, 0), operand(2, 0)), 0),
            _ => (self.postfix(expr, inner(need)), POSTFIX),
        };
        if binds < tightness { format!("({text})") } else { text }
    }

    fn binary(&self, operator: &str, operands: &[Expr], need: Need) -> String {
        let level = precedence(operator);
        let is_literal = |side: usize| matches!(operands[side].kind, Kind::Literal(_));
        let need_of = |side: usize| match operator {
            "<<" | ">>" if side == 0 => Need::Unknown,
            "<<" | ">>" => need,
            _ if is_literal(side) && !is_literal(1 - side) => Need::Own,
            _ => need,
        };
        let (left, right) = (&operands[0], &operands[1]);
        let (left, right) = (self.expr(left, level, need_of(0)), self.expr(right, level + 1, need_of(1)));
        // `2 ^ 3` and `10 ^ 3` are refused, as attempts at a power.
        if operator == "^" && left.ends_with(['2', '0']) {
            format!("{left} ^ ({right})")
        } else {
            format!("{left} {operator} {right}")
        }
    }

    fn postfix(&self, expr: &Expr, need: Need) -> String {
        let Expr { ty, operands, .. } = expr;
        let base = || self.expr(&operands[0], POSTFIX, need);
        let call = |name: &str, need: Need| {
            format!("{name}({})", join(operands.iter().map(|operand| self.argument(operand, need))))
        };
        match &expr.kind {
            Kind::Constant(constant) => format!("c{constant}"),
            Kind::Local(local) => format!("v{local}"),
            Kind::State(table) => format!("t{table}"),
            Kind::Struct(fields) => {
                let given =
                    fields.iter().zip(operands).map(|(field, value)| format!("m{field} = {}", self.initialiser(value)));
                format!("{} {{ {} }}", type_name(ty), join(given))
            }
            Kind::Vector | Kind::Convert => call(&type_name(ty), Need::Unknown),
            Kind::Part(field) if matches!(operands[0].ty, Type::Struct(_)) => format!("{}.m{field}", base()),
            Kind::Part(component) => format!("{}.{}", base(), swizzle(&[*component])),
            Kind::Swizzle(components) => format!("{}.{}", base(), swizzle(components)),
            Kind::Element | Kind::Gather => format!("{}[{}]", base(), self.expr(&operands[1], 0, Need::Nothing)),
            Kind::Neighbour => call("neighbour", need),
            Kind::Library(name) | Kind::Reduce(name) => call(name, need),
            Kind::Call(function, places) => {
                let parameters = &self.program.functions[*function].parameters;
                let arguments = places.iter().zip(operands).map(|((place, named), value)| {
                    let name = if *named { format!("v{} = ", parameters[*place].local) } else { String::new() };
                    name + &self.argument(value, Need::Own)
                });
                format!("f{function}({})", join(arguments))
            }
            Kind::Where => format!("({})", self.limited(expr, need)),
            Kind::Prefix => call("prefix", need),
            Kind::Search => call("search", Need::Unknown),
            Kind::Layout(name, Rows::Table(table)) => format!("{name}(t{table})"),
            Kind::Layout(name, Rows::Parameter(local)) => format!("{name}(v{local})"),
            Kind::Hash(text) => format!("fnv1a(\"{text}\")"),
            Kind::Random { distribution, stream, has_who } => {
                let label = |place: usize| if *has_who && place + 1 == operands.len() { "who = " } else { "" };
                let argument =
                    |(place, operand)| format!(", {}{}", label(place), self.argument(operand, Need::Nothing));
                format!(
                    "random.{distribution}(\"{stream}\"{})",
                    operands.iter().enumerate().map(argument).collect::<String>()
                )
            }
            Kind::Step => "lusine.step()".into(),
            Kind::Pi => "lusine.pi".into(),
            Kind::Literal(_) | Kind::Unary(_) | Kind::Binary(_) | Kind::Choose => self.expr(expr, POSTFIX, need),
        }
    }
}

/// The need of an expression's operands.
fn inner(need: Need) -> Need {
    if need == Need::Own { Need::Nothing } else { need }
}

fn signature(id: usize, function: &Function) -> String {
    let parameters = function.parameters.iter().map(|parameter| {
        let name = type_name(&parameter.ty);
        let ty = match parameter.takes {
            Takes::Single => name,
            Takes::Table => format!("table<{name}>"),
            Takes::Lattice(dimensions) => format!("lattice<{name}, {dimensions}>"),
        };
        format!("{ty} v{}{}", parameter.local, default_clause(&parameter.ty, parameter.default.as_ref()))
    });
    format!("{} f{id}({})", function.result.as_ref().map_or("void".into(), type_name), join(parameters))
}

fn default_clause(ty: &Type, default: Option<&Value>) -> String {
    default.map_or(String::new(), |value| format!(" = {}", initial_value(ty, value)))
}

fn initial_value(ty: &Type, value: &Value) -> String {
    match ty {
        Type::Scalar(_) => literal(ty, value, Need::Own),
        _ => format!("{{ {} }}", join(initial_parts(ty, value))),
    }
}

fn initial_parts(ty: &Type, value: &Value) -> impl Iterator<Item = String> {
    let named = matches!(ty, Type::Struct(_));
    ty.parts().into_iter().zip(value.parts()).enumerate().map(move |(field, (ty, part))| {
        let text = initial_value(&ty, part);
        if named { format!("m{field} = {text}") } else { text }
    })
}

fn literal(ty: &Type, value: &Value, need: Need) -> String {
    let name = type_name(ty);
    let text = match *value {
        Value::List(_) if matches!(ty, Type::Struct(_)) => return format!("{name} {}", initial_value(ty, value)),
        Value::List(_) => return format!("{name}({})", join(initial_parts(ty, value))),
        Value::Bool(value) => return value.to_string(),
        Value::Integer(value) => value.to_string(),
        Value::Long(value) => value.to_string(),
        Value::Bits(value) => format!("{value:#x}"),
        Value::Float(value) if !value.is_finite() => return format!("bits_float({:#x})", value.to_bits()),
        Value::Half(value) if !value.is_finite() => return format!("half(bits_float({:#x}))", value.to_bits()),
        Value::Double(value) if !value.is_finite() => {
            return format!("double(bits_float({:#x}))", (value as f32).to_bits());
        }
        Value::Float(value) | Value::Half(value) => decimal(format!("{value:?}")),
        Value::Double(value) => decimal(format!("{value:?}")),
    };
    let is_plain = matches!(value, Value::Integer(_) | Value::Float(_));
    if need == Need::Own || (need == Need::Nothing && is_plain) { text } else { format!("{name}({text})") }
}

/// Rust writes `1e30` where Lusine has `1.0e30`.
fn decimal(text: String) -> String {
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

fn type_name(ty: &Type) -> String {
    let scalar_name = |scalar: &Scalar| format!("{scalar:?}").to_lowercase();
    match ty {
        Type::Scalar(scalar) => scalar_name(scalar),
        Type::Vector(scalar, length) => format!("vector<{}, {length}>", scalar_name(scalar)),
        Type::Array(element, length) => format!("array<{}, {length}>", type_name(element)),
        Type::Struct(declared) => format!("s{}", declared.id),
    }
}

fn boundary_name(boundary: Boundary) -> String {
    match boundary {
        Boundary::Periodic => "periodic".into(),
        Boundary::Wall => "wall".into(),
        Boundary::Open => "open".into(),
    }
}

fn swizzle(components: &[usize]) -> String {
    components.iter().map(|component| ['x', 'y', 'z', 'w'][*component]).collect()
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
