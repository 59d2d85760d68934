//! Turns the words of a table into an array's bytes, a chunk at a time.

use super::{Dtype, Header, show_shape};
use crate::check::types::Scalar;
use crate::files::columns::Column;
use crate::simulation::View;
use half::f16;
use std::io::{self, Write};

/// An array that holds some columns. One makes a plain array, and several a structured one.
pub struct ArrayEncoder<'a>(pub &'a [Column]);

impl ArrayEncoder<'_> {
    /// Writes a whole `.npy` file.
    pub fn write(&self, view: &mut View, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.header(&view.axes))?;
        let mut bytes = Vec::new();
        view.chunks(self.0, |planes, rows| {
            self.encode(planes, rows, &mut bytes);
            out.write_all(&bytes)
        })
    }

    /// The header, where the rows lie along `axes`.
    pub fn header(&self, axes: &[usize]) -> Vec<u8> {
        let code = |column: &Column| format!("'{}'", Dtype::of(column.scalar).code());
        if let [column] = self.0 {
            return Header::encode(&code(column), &[axes, &column.shape].concat());
        }
        let field = |column: &Column| {
            let shape =
                if column.shape.is_empty() { String::new() } else { format!(", {}", show_shape(&column.shape)) };
            format!("('{}', {}{shape})", column.name(""), code(column))
        };
        Header::encode(&format!("[{}]", self.0.iter().map(field).collect::<Vec<_>>().join(", ")), axes)
    }

    /// Replaces `bytes` with some rows. There is a plane for each word of a row.
    pub fn encode(&self, planes: &[&[u32]], rows: usize, bytes: &mut Vec<u8>) {
        let slots = || self.0.iter().flat_map(|column| column.starts.iter().map(|&word| (column.scalar, word)));
        let stride = slots().map(|(scalar, _)| Dtype::of(scalar).size).sum();
        bytes.resize(rows * stride, 0);
        let mut offset = 0;
        for (scalar, word) in slots() {
            for plane in &planes[word..word + scalar.words()] {
                let places = bytes.chunks_exact_mut(stride).map(|row| &mut row[offset..]);
                offset += match scalar {
                    Scalar::Bool => place(places, plane, |word| [word as u8]),
                    Scalar::Half => place(places, plane, |word| f16::from_f32(f32::from_bits(word)).to_le_bytes()),
                    _ => place(places, plane, u32::to_le_bytes),
                };
            }
        }
    }
}

/// Puts each word of a plane in its place, and gives the bytes that one takes.
fn place<'a, const SIZE: usize>(
    places: impl Iterator<Item = &'a mut [u8]>,
    plane: &[u32],
    encode: impl Fn(u32) -> [u8; SIZE],
) -> usize {
    places.zip(plane).for_each(|(place, word)| place[..SIZE].copy_from_slice(&encode(*word)));
    SIZE
}
