//! Shows a simulation's panels as text.

use crate::check::program::{Expr, ExprKind, TableKind, WidgetKind};
use crate::check::types::{Scalar, Type};
use crate::source::printable;
use crate::{Data, Error, Query, Simulation};
use anstyle::{AnsiColor, Style};
use std::sync::Arc;

/// One line of a panel.
struct Line {
    panel: String,
    label: String,
    quantity: Expr,
}

impl Simulation {
    /// Its value widgets, or its records if it has none, with ANSI colours.
    pub fn show_panels(&mut self) -> Result<String, Error> {
        let mut lines = self.value_lines();
        if lines.is_empty() {
            lines = self.record_lines();
        }
        let width = lines.iter().map(|line| line.label.chars().count()).max().unwrap_or(0);
        let (mut text, bold) = (String::new(), Style::new().bold());
        while let Some(panel) = lines.first().map(|line| line.panel.clone()) {
            text += &format!("{}{bold}{panel}{bold:#}\n", if text.is_empty() { "" } else { "\n" });
            for line in lines.extract_if(.., |line| line.panel == panel) {
                text += &format!("  {:width$}  {}\n", line.label, show(&self.evaluate(&Query(line.quantity))?));
            }
        }
        Ok(text)
    }

    fn value_lines(&self) -> Vec<Line> {
        let values = self.model.tree().widgets.iter().filter(|widget| matches!(widget.kind, WidgetKind::Value));
        values
            .map(|widget| Line {
                panel: printable(&widget.panel),
                label: printable(&widget.label),
                quantity: widget.quantity.clone(),
            })
            .collect()
    }

    fn record_lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        let tables = self.model.tree().tables.iter().enumerate();
        for (id, table) in tables.filter(|(_, table)| matches!(table.kind, TableKind::Record)) {
            let whole =
                Expr { kind: Arc::new(ExprKind::State(id)), ty: table.ty.clone(), rows: None, span: table.span };
            let Type::Struct(declared) = &table.ty else {
                lines.push(Line { panel: table.name.clone(), label: "value".to_owned(), quantity: whole });
                continue;
            };
            for field in &declared.fields {
                let kind =
                    Arc::new(ExprKind::Words(whole.clone(), (field.offset..field.offset + field.ty.words()).collect()));
                let quantity = Expr { kind, ty: field.ty.clone(), ..whole };
                lines.push(Line { panel: table.name.clone(), label: field.name.clone(), quantity });
            }
        }
        lines
    }
}

fn show(data: &Data) -> String {
    match data.ty {
        Type::Scalar(Scalar::Bool) => {
            let (colour, mark) =
                if data.planes[0][0] != 0 { (AnsiColor::Green, "✓ true") } else { (AnsiColor::Red, "✗ false") };
            format!("{style}{mark}{style:#}", style = colour.on_default())
        }
        Type::Scalar(scalar) => data.datum(scalar, 0, 0).to_string(),
        _ => data.to_json(),
    }
}
