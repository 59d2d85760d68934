//! Digests of the state, as expressions, so that each backend computes them where the state is.
//! They are part of the trace format, which `docs/debugging.md` defines.

use crate::check::program::{Builtin, Expr, ExprKind, Program, Reduction, TableKind};
use crate::check::types::{Scalar, Type};
use crate::ops::Op;

const DIGEST: Type = Type::Vector(Scalar::Bits, 2);

/// The two words that stand for a value or a column.
pub fn digest(value: &Expr) -> Expr {
    let row = value.rows.map(|rows| (0, value.derive(ExprKind::Row(rows), Type::Scalar(Scalar::Integer))));
    let mut hash = value.derive(ExprKind::Build(row.into_iter().collect()), DIGEST);
    for start in (0..value.ty.words().max(1)).step_by(4) {
        let words = start..value.ty.words().min(start + 4);
        let padding = Expr::words(&[0; 4][words.len()..]);
        let arguments = vec![(0, hash), (1, value.part(words.clone(), Type::raw(words.len()))), (2, padding)];
        hash = value.derive(ExprKind::Builtin(Builtin::Whole(Op::Philox), arguments), DIGEST);
    }
    hash.reduced(Reduction::Sum)
}

/// Each column of the state with its name: every field that is not itself a struct. A table with
/// no fields counts only if its number of rows can change.
pub fn columns(program: &Program) -> Vec<(String, Expr)> {
    let mut columns = Vec::new();
    for (id, table) in program.tables.iter().enumerate() {
        let whole = (table.name.clone(), Expr::state(program, id));
        match table.kind {
            TableKind::Rows { resizes: true, .. } if table.ty.words() == 0 => columns.push(whole),
            _ => add_fields(whole, &mut columns),
        }
    }
    columns
}

fn add_fields((name, value): (String, Expr), columns: &mut Vec<(String, Expr)>) {
    let Type::Struct(declared) = &value.ty else { return columns.push((name, value)) };
    for field in declared.fields.iter().filter(|field| field.ty.words() > 0) {
        let part = value.part(field.offset..field.offset + field.ty.words(), field.ty.clone());
        add_fields((format!("{name}.{}", field.name), part), columns);
    }
}
