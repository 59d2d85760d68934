//! Checks the widgets that a program's panels draw.

use super::advice;
use super::calls::by_name;
use super::checker::{Checker, Outcome, error};
use super::construct::without_double_braces;
use super::expression::string;
use super::literal;
use super::loading::Reader;
use super::program::{Expr, Widget, WidgetKind};
use super::types::Type;
use crate::syntax::tree::{self, ExprKind, TypeKind};

const WIDGETS: [&str; 5] = ["lusine.value", "lusine.series", "lusine.bars", "lusine.points", "lusine.image"];

/// How many values a series shows if it does not say.
const DEFAULT_STEPS: i32 = 100;

impl Checker {
    pub(super) fn widgets(&mut self, syntax: &tree::State) -> Outcome<Vec<Widget>> {
        by_name(&syntax.options, ["capacity"], "a list of widgets", "option")?;
        match &syntax.value {
            None => Ok(Vec::new()),
            Some(tree::Expr { kind: ExprKind::List(items), .. }) => {
                self.each(without_double_braces(items), |checker, item| checker.widget(&item.value))
            }
            Some(other) => Err(error(other.span, "expected a list of widgets, in braces")),
        }
    }

    fn widget(&mut self, syntax: &tree::Expr) -> Outcome<Widget> {
        let (name, items) = match &syntax.kind {
            ExprKind::Build(ty, items) | ExprKind::Call(ty, items) => match &ty.kind {
                TypeKind::Named(path) => (path.text(), without_double_braces(items)),
                _ => (String::new(), &[][..]),
            },
            _ => (String::new(), &[][..]),
        };
        let owner = format!("`{name}`");
        let [panel, label, quantity, against, chart, steps] = match name.as_str() {
            "lusine.series" => {
                by_name(items, ["panel", "label", "quantity", "against", "chart", "steps"], &owner, "field")?
            }
            "lusine.bars" => padded(by_name(items, ["panel", "label", "quantity", "against"], &owner, "field")?),
            known if WIDGETS.contains(&known) => {
                padded(by_name(items, ["panel", "label", "quantity"], &owner, "field")?)
            }
            _ => {
                return Err(error(syntax.span, "expected a widget").hint(advice::for_choice(
                    &name,
                    "widgets",
                    WIDGETS.into_iter(),
                )));
            }
        };
        let text = |field: Option<&tree::Expr>| field.map(string).transpose().map(|text| text.map(str::to_owned));
        let (panel, label) = (text(panel)?.unwrap_or_default(), text(label)?.unwrap_or_default());
        let quantity = quantity.ok_or_else(|| error(syntax.span, format!("{owner} needs a `quantity`")))?;
        let quantity = self.quantity(quantity, &name)?;
        let against = against.map(|against| self.quantity(against, &name)).transpose()?;
        self.common_rows([&quantity].into_iter().chain(&against))?;
        let kind = match name.as_str() {
            "lusine.value" => WidgetKind::Value,
            "lusine.series" => {
                let steps = steps.map_or(Ok(literal::integer(DEFAULT_STEPS, syntax.span)), |steps| self.size(steps))?;
                self.check_reads([&steps], Reader::Initialiser)?;
                WidgetKind::Series { chart: text(chart)?.unwrap_or_else(|| label.clone()), steps, against }
            }
            "lusine.bars" => WidgetKind::Bars { against },
            "lusine.points" => WidgetKind::Points,
            _ => WidgetKind::Image,
        };
        Ok(Widget { panel, label, quantity, kind })
    }

    /// Something that the widget of this name can draw.
    fn quantity(&mut self, syntax: &tree::Expr, widget: &str) -> Outcome<Expr> {
        let value = self.expression(syntax, None)?;
        let (scalar, column) = (matches!(value.ty, Type::Scalar(_)), value.rows.is_some());
        let (suits, wanted) = match widget {
            "lusine.value" | "lusine.series" => (scalar && !column, "a single number or `bool`"),
            "lusine.bars" => (scalar && column, "a column of numbers"),
            "lusine.points" => (column && matches!(value.ty, Type::Vector(_, 2)), "a column of 2-vectors"),
            _ => (
                value.rows.and_then(|rows| self.dimensions(rows)) == Some(2) && (scalar || value.ty.components() >= 3),
                "a 2-D lattice's column of numbers, 3-vectors or 4-vectors",
            ),
        };
        if suits {
            return Ok(value);
        }
        Err(error(value.span, format!("`{widget}` draws {wanted}")).hint(format!("this is {}", self.described(&value))))
    }
}

fn padded<T: Copy, const N: usize>(fields: [Option<T>; N]) -> [Option<T>; 6] {
    std::array::from_fn(|place| fields.get(place).copied().flatten())
}
