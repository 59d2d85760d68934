//! Names the columns of a Parquet file as NumPy's arrays are named: a struct's parts by their paths, and a list whole.

use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, Type};

/// One column of values.
#[derive(Clone, Default)]
pub struct Leaf {
    pub name: String,
    /// A row whose definition level is below this has a null in place of its outermost list.
    pub list_level: Option<i16>,
}

/// The columns, in the file's order.
pub fn leaves(root: &Type) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    root.get_fields().iter().for_each(|field| add_leaves(field, Leaf::default(), 0, 0, &mut leaves));
    leaves
}

/// `level` is the definition level of the node's parent. The names of the next `wrappers` nodes down are not the
/// user's, as in the `list.element` of `at.list.element`.
fn add_leaves(node: &Type, mut leaf: Leaf, level: i16, wrappers: usize, leaves: &mut Vec<Leaf>) {
    let info = node.get_basic_info();
    if wrappers == 0 {
        leaf.name =
            if leaf.name.is_empty() { node.name().to_owned() } else { format!("{}.{}", leaf.name, node.name()) };
    }
    if info.repetition() == Repetition::REPEATED {
        leaf.list_level.get_or_insert(level);
    }
    if node.is_primitive() {
        return leaves.push(leaf);
    }
    let is_list = info.converted_type() == ConvertedType::LIST || info.logical_type_ref() == Some(&LogicalType::List);
    let level = level + i16::from(info.repetition() != Repetition::REQUIRED);
    for field in node.get_fields() {
        let wraps_one = field.is_group() && field.get_fields().len() == 1;
        let wrappers = if is_list { 1 + usize::from(wraps_one) } else { wrappers.saturating_sub(1) };
        add_leaves(field, leaf.clone(), level, wrappers, leaves);
    }
}

/// How a column stores its numbers.
#[derive(Clone, Copy)]
pub enum Storage {
    Bool,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Storage {
    /// That of a column, or else a word for what it holds.
    pub fn of(column: &ColumnDescriptor) -> Result<Self, &'static str> {
        use ConvertedType::*;
        match (column.physical_type(), column.converted_type(), column.logical_type_ref()) {
            (Physical::FIXED_LEN_BYTE_ARRAY, _, Some(LogicalType::Float16)) => Ok(Storage::F16),
            (_, DECIMAL, _) => Err("fixed-point decimals"),
            (Physical::INT96, ..)
            | (_, _, Some(LogicalType::Time(_) | LogicalType::Timestamp(_)))
            | (_, DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS | TIMESTAMP_MICROS, _) => Err("dates or times"),
            (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, ..) => Err("text"),
            (Physical::BOOLEAN, ..) => Ok(Storage::Bool),
            (Physical::INT32, UINT_32, _) => Ok(Storage::U32),
            (Physical::INT32, ..) => Ok(Storage::I32),
            (Physical::INT64, UINT_64, _) => Ok(Storage::U64),
            (Physical::INT64, ..) => Ok(Storage::I64),
            (Physical::FLOAT, ..) => Ok(Storage::F32),
            (Physical::DOUBLE, ..) => Ok(Storage::F64),
        }
    }
}
