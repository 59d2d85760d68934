//! Lists what a program's panels draw.

use crate::check::program::{self as tree, Expr, ExprKind, Rows, TableKind, WidgetKind};
use crate::stack::with_deep_stack;
use crate::{Data, Error, Model, Probe, Query, Scalar, Simulation, Type};
use serde::{Serialize, Serializer};
use std::ops::Range;

/// The most values that a series keeps, whatever its `steps`.
const MOST_STEPS: i32 = 100_000;

/// One thing that a panel draws. It serialises as the `Widget` of `web/viewer.js`.
#[derive(Clone, Debug, Serialize)]
pub struct Widget {
    pub panel: String,
    pub label: String,
    #[serde(flatten)]
    pub kind: Kind,
    pub quantity: Quantity,
    /// What a series or bars are drawn over, instead of the step or the row.
    pub against: Option<Quantity>,
}

/// How a [`Widget`] is drawn.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Kind {
    Value,
    Series {
        /// The series of one panel that have the same chart share axes.
        chart: String,
        /// How many of the latest values it shows.
        steps: u32,
        /// That of the quantity, then that of `against` if there is one. Each samples every step.
        #[serde(skip)]
        probes: Vec<Probe>,
    },
    Bars,
    Points,
    Image {
        extent: [u32; 2],
    },
}

/// A single value or a column, whose value in each row is one or more scalars of one type.
#[derive(Clone, Debug, Serialize)]
pub struct Quantity {
    /// As the program spells it.
    pub name: String,
    #[serde(serialize_with = "by_name")]
    pub scalar: Scalar,
    pub components: usize,
    #[serde(skip)]
    pub query: Query,
}

fn by_name<S: Serializer>(scalar: &Scalar, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(scalar.name())
}

/// The widgets that a program declares, or else its records' fields; then each 2-D lattice with a
/// `colour` field that is not among them. It adds to the model the probes that the series need.
pub fn describe(model: &mut Model) -> Result<Vec<Widget>, Error> {
    list(model, true)
}

/// As [`describe`], for a run that has started without those probes. Each series shows only its present value.
pub fn describe_running(simulation: &mut Simulation) -> Result<Vec<Widget>, Error> {
    list(&mut simulation.model, false)
}

fn list(model: &mut Model, adds_probes: bool) -> Result<Vec<Widget>, Error> {
    let checked = model.checked.clone();
    let program = checked.program();
    let listed =
        || program.widgets.iter().map(|widget| declared(model, widget, adds_probes)).collect::<Result<Vec<_>, _>>();
    let mut widgets = with_deep_stack(listed)??;
    if widgets.is_empty() {
        widgets.extend(record_fields(model).into_iter().map(|field| field.widget));
    }
    for image in (0..program.tables.len()).filter_map(|id| colour_image(model, id)) {
        let same =
            |other: &Widget| matches!(other.kind, Kind::Image { .. }) && other.quantity.name == image.quantity.name;
        if !widgets.iter().any(same) {
            widgets.push(image);
        }
    }
    Ok(widgets)
}

fn declared(model: &mut Model, widget: &tree::Widget, adds_probes: bool) -> Result<Widget, Error> {
    let named = |expr: &Expr| {
        let name = model.sources.text(expr.span).split_whitespace().collect::<Vec<_>>().join(" ");
        Quantity { name, scalar: expr.scalar(), components: expr.ty.components(), query: model.query_of(expr.clone()) }
    };
    let quantity = named(&widget.quantity);
    let against = match &widget.kind {
        WidgetKind::Series { against, .. } | WidgetKind::Bars { against } => against.as_ref().map(named),
        _ => None,
    };
    let or_name = |text: &String| if text.is_empty() { quantity.name.clone() } else { text.clone() };
    let kind = match (&widget.kind, widget.quantity.rows) {
        (WidgetKind::Series { chart, steps, .. }, _) if adds_probes => {
            let steps = (model.work_out(steps)?[0] as i32).clamp(1, MOST_STEPS) as u32;
            let followed = [&quantity].into_iter().chain(&against);
            let probes = followed.filter_map(|quantity| model.probe(&quantity.query, 1, steps)).collect();
            Kind::Series { chart: or_name(chart), steps, probes }
        }
        (WidgetKind::Bars { .. }, _) => Kind::Bars,
        (WidgetKind::Points, _) => Kind::Points,
        (WidgetKind::Image, Some(Rows::Table(id))) => image_of(model, id),
        _ => Kind::Value,
    };
    let against = against.filter(|_| !matches!(kind, Kind::Value));
    Ok(Widget { panel: widget.panel.clone(), label: or_name(&widget.label), kind, quantity, against })
}

fn image_of(model: &Model, lattice: tree::TableId) -> Kind {
    let [width, height, _] = model.layout.tables[lattice].extent;
    Kind::Image { extent: [width, height] }
}

/// A scalar, a vector or an array of scalars in a record.
pub(super) struct Field {
    pub widget: Widget,
    pub host: bool,
    /// Its value at load.
    pub initial: Data,
}

/// Every field of every record, in order.
pub(super) fn record_fields(model: &Model) -> Vec<Field> {
    let mut fields = Vec::new();
    let records = model.tree().tables.iter().enumerate().filter(|(_, table)| matches!(table.kind, TableKind::Record));
    for (id, record) in records {
        let whole = Expr::new(ExprKind::State(id), record.ty.clone(), None, record.span);
        visit(&record.ty, String::new(), 0, record.host, &mut |ty, scalar, path, word, host| {
            let (words, components) = (word..word + ty.words(), ty.words() / scalar.words());
            let planes = model.layout.tables[id].default[words.clone()].iter().map(|word| vec![*word]).collect();
            let (name, query) = (format!("{}{path}", record.name), part(model, &whole, ty, words));
            let label = if path.is_empty() { "value" } else { path.trim_start_matches('.') }.to_owned();
            let quantity = Quantity { name, scalar, components, query };
            let widget = Widget { panel: record.name.clone(), label, kind: Kind::Value, quantity, against: None };
            fields.push(Field { widget, host, initial: Data { ty: ty.clone(), rows: None, planes } });
        });
    }
    fields
}

/// Gives `found` each part of a value that is a [`Field`], with its path, its first word and whether it is `host`.
fn visit(ty: &Type, path: String, word: usize, host: bool, found: &mut impl FnMut(&Type, Scalar, String, usize, bool)) {
    match ty {
        Type::Scalar(scalar) | Type::Vector(scalar, _) => found(ty, *scalar, path, word, host),
        Type::Array(element, length) => match **element {
            Type::Scalar(scalar) => found(ty, scalar, path, word, host),
            _ => (0..*length).for_each(|index| {
                visit(element, format!("{path}[{index}]"), word + index * element.words(), host, found)
            }),
        },
        Type::Struct(declared) => {
            for field in &declared.fields {
                visit(&field.ty, format!("{path}.{}", field.name), word + field.offset, host || field.host, found);
            }
        }
    }
}

/// The picture of a table, if it is a 2-D lattice with a `colour` that can be drawn.
fn colour_image(model: &Model, id: tree::TableId) -> Option<Widget> {
    let table = &model.tree().tables[id];
    let (TableKind::Lattice { boundaries, .. }, Type::Struct(cell)) = (&table.kind, &table.ty) else { return None };
    let field = cell.fields.iter().find(|field| field.name == "colour" && boundaries.len() == 2)?;
    let scalar = field.ty.component().filter(|_| field.ty.components() != 2)?;
    let whole = Expr::new(ExprKind::State(id), table.ty.clone(), Some(Rows::Table(id)), table.span);
    let query = part(model, &whole, &field.ty, field.offset..field.offset + field.ty.words());
    let quantity =
        Quantity { name: format!("{}.colour", table.name), scalar, components: field.ty.components(), query };
    let (panel, label) = (table.name.clone(), "colour".to_owned());
    Some(Widget { panel, label, kind: image_of(model, id), quantity, against: None })
}

fn part(model: &Model, whole: &Expr, ty: &Type, words: Range<usize>) -> Query {
    model.query_of(Expr::new(ExprKind::Words(whole.clone(), words.collect()), ty.clone(), whole.rows, whole.span))
}
