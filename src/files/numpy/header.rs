//! The header of an `.npy` file: a Python dictionary that gives the array's type, order and shape.

use super::Dtype;
use crate::files::refuse;
use serde_json::Value;
use std::io::{self, Read};
use std::str::Chars;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;
const MOST_BYTES: u32 = 1 << 20;

/// What an array holds.
#[derive(Debug)]
pub struct Header {
    /// An array that is not structured has one, with no name.
    pub fields: Vec<Field>,
    pub structured: bool,
    /// The bytes of one element, with all its fields.
    pub element_bytes: usize,
    /// Whether the first axis runs fastest.
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

/// A part of each element.
#[derive(Debug)]
pub struct Field {
    /// Those of nested fields are joined with points.
    pub name: String,
    pub dtype: Dtype,
    pub offset: usize,
    pub shape: Vec<usize>,
}

impl Header {
    /// Reads up to the data of an array that has `length` bytes in all.
    pub fn read(input: &mut dyn Read, length: u64) -> io::Result<Self> {
        let mut input = input.take(length);
        let text = dictionary(&mut input).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it is cut short, or is not a NumPy array"),
            _ => error,
        })?;
        let dictionary: Value = serde_json::from_str(&as_json(&text)).map_err(|_| damaged())?;
        let (mut fields, mut element_bytes) = (Vec::new(), 0);
        add_fields(&dictionary["descr"], String::new(), Vec::new(), &mut fields, &mut element_bytes)?;
        let structured = dictionary["descr"].is_array();
        // Padding between a structured array's fields has no name.
        fields.retain(|field| !structured || !field.name.is_empty());
        let shape = shape(&dictionary["shape"])?;
        if bytes(element_bytes, &shape)? as u64 > input.limit() {
            return refuse(format!("it is cut short: it has too few bytes for its shape of {}", show_shape(&shape)));
        }
        let fortran_order = dictionary["fortran_order"].as_bool().ok_or_else(damaged)?;
        Ok(Self { fields, structured, element_bytes, fortran_order, shape })
    }

    /// The header of an array whose type Python writes as `descr`. Its length does not depend on the
    /// first axis, so that a file can grow along that.
    pub fn encode(descr: &str, shape: &[usize]) -> Vec<u8> {
        let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {}, }}", show_shape(shape));
        let growth = shape.first().map_or(0, |first| u64::MAX.to_string().len() - first.to_string().len());
        let is_simple = text.is_ascii() && text.len() + growth < usize::from(u16::MAX) - ALIGNMENT;
        let (version, size_bytes) = if is_simple { (1, 2) } else { (3, 4) };
        let start = MAGIC.len() + 2 + size_bytes;
        let end = (start + text.len() + growth + 1).next_multiple_of(ALIGNMENT);
        let mut bytes = [MAGIC, &[version, 0], &(end - start).to_le_bytes()[..size_bytes], text.as_bytes()].concat();
        bytes.resize(end - 1, b' ');
        bytes.push(b'\n');
        bytes
    }
}

/// A shape as Python prints it.
pub fn show_shape(shape: &[usize]) -> String {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

fn dictionary(input: &mut dyn Read) -> io::Result<String> {
    let (mut start, mut size) = ([0; MAGIC.len() + 2], [0; 4]);
    input.read_exact(&mut start)?;
    let version = start[MAGIC.len()];
    match version {
        _ if start.starts_with(b"PK") => return refuse("it is an archive of arrays; end its name in .npz"),
        _ if !start.starts_with(MAGIC) => return refuse("it is not a NumPy array"),
        1 => input.read_exact(&mut size[..2])?,
        2 | 3 => input.read_exact(&mut size)?,
        _ => return refuse(format!("it is in version {version} of NumPy's format, and 1 to 3 are known")),
    }
    let size = Some(u32::from_le_bytes(size)).filter(|size| *size <= MOST_BYTES).ok_or_else(damaged)?;
    let mut bytes = vec![0; size as usize];
    input.read_exact(&mut bytes)?;
    // Before version 3 the text is Latin-1.
    if version < 3 {
        Ok(bytes.into_iter().map(char::from).collect())
    } else {
        String::from_utf8(bytes).or(Err(damaged()))
    }
}

/// Respells a Python literal of dictionaries, lists, tuples, strings, whole numbers and truth values.
fn as_json(python: &str) -> String {
    let (mut json, mut characters) = (String::new(), python.chars());
    while let Some(character) = characters.next() {
        match character {
            '\'' | '"' => json += &Value::String(string_until(character, &mut characters)).to_string(),
            ')' | ']' | '}' => {
                json.truncate(json.trim_end_matches(',').len());
                json.push(if character == '}' { '}' } else { ']' });
            }
            '(' => json.push('['),
            // Python 2 put an `L` after a long number.
            ' ' | 'L' => {}
            _ => json.push(character.to_ascii_lowercase()),
        }
    }
    json
}

/// Reads the rest of a Python string, with the escapes that `repr` writes.
fn string_until(quote: char, characters: &mut Chars) -> String {
    let mut text = String::new();
    while let Some(character) = characters.next().filter(|next| *next != quote) {
        let escape = if character == '\\' { characters.next() } else { None };
        let mut code = |digits| {
            let digits: String = characters.by_ref().take(digits).collect();
            u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        text.push(match escape {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('x') => code(2),
            Some('u') => code(4),
            Some('U') => code(8),
            other => other.unwrap_or(character),
        });
    }
    text
}

/// Adds the fields of one type, which starts at `end`, and moves `end` past it.
fn add_fields(
    descr: &Value,
    name: String,
    axes: Vec<usize>,
    fields: &mut Vec<Field>,
    end: &mut usize,
) -> io::Result<()> {
    match descr {
        Value::String(code) => {
            let (dtype, offset) = (Dtype::parse(code)?, *end);
            *end = offset.checked_add(bytes(dtype.size, &axes)?).ok_or_else(damaged)?;
            fields.push(Field { name, dtype, offset, shape: axes });
            Ok(())
        }
        Value::Array(parts) if axes.is_empty() => parts.iter().try_for_each(|part| {
            // A field with a title has both that and its name.
            let own = part[0].as_str().or(part[0][1].as_str()).ok_or_else(damaged)?;
            let name = if name.is_empty() || own.is_empty() { own.to_owned() } else { format!("{name}.{own}") };
            add_fields(&part[1], name, part.get(2).map_or(Ok(Vec::new()), shape)?, fields, end)
        }),
        Value::Array(_) => refuse(format!("its field `{name}` is an array of structures; give each part a field")),
        _ => Err(damaged()),
    }
}

fn shape(value: &Value) -> io::Result<Vec<usize>> {
    serde_json::from_value(value.clone()).map_err(|_| damaged())
}

/// The size of an array, which must fit in memory's range even with its empty axes left out.
fn bytes(element: usize, shape: &[usize]) -> io::Result<usize> {
    let bound = shape.iter().try_fold(element.max(1), |bytes, length| bytes.checked_mul(*length.max(&1)));
    bound.map(|_| element * shape.iter().product::<usize>()).ok_or_else(damaged)
}

fn damaged() -> io::Error {
    io::Error::other("its NumPy header is damaged")
}
