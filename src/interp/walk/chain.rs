//! Runs a chain of float arithmetic with a chunk's running value in registers.
//!
//! Choosing each link anew for every chunk costs less than storing the value and reading it back,
//! and all the columns then stream through memory together.

use super::Walker;
use crate::interp::code::{Apply, Link, MOST_CHAINED, Term};
use crate::interp::simd::vectorised;
use crate::interp::tile::{CHUNK, Column, Form, Stored, Tile};
use crate::ops::Op;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use smallvec::SmallVec;
use std::ptr::NonNull;

/// A link, with its term as this tile has it.
#[derive(Clone, Copy)]
struct Step {
    /// A [`Link`] and a [`Shape`] in one number, so that one jump chooses both.
    code: u8,
    number: f32,
    columns: [*const f32; 2],
}

#[derive(Clone, Copy)]
enum Shape {
    Number,
    Column,
    Scaled,
    Product,
}

const fn code(link: Link, shape: Shape) -> u8 {
    4 * link as u8 + shape as u8
}

impl Walker {
    /// # Safety
    /// As for [`Walker::apply_into`].
    #[inline(never)]
    pub(super) unsafe fn apply_chain(&mut self, node: &Apply, destination: Option<NonNull<u32>>) {
        let mut steps = [Step { code: 0, number: 0.0, columns: [std::ptr::null(); 2] }; MOST_CHAINED + 1];
        let (mut inputs, mut ramps) = (node.inputs.iter(), SmallVec::<Stored, 1>::new());
        let mut next = || {
            let column = &self[*inputs.next().expect("a chain has an input for each factor")];
            match column.form() {
                Form::Same(word) => Err(word),
                Form::Stored(words) => Ok(words.as_ptr().cast::<f32>()),
                Form::Ramp(_) => {
                    ramps.push(self.frame.stored(column));
                    Ok(ramps[ramps.len() - 1].as_ptr().cast())
                }
            }
        };
        for (step, &(link, term)) in steps.iter_mut().zip(&node.chain) {
            let null = std::ptr::null();
            let (shape, word, columns) = match term {
                Term::None => (Shape::Number, 0, [null; 2]),
                Term::One => {
                    next().map_or_else(|word| (Shape::Number, word, [null; 2]), |a| (Shape::Column, 0, [a; 2]))
                }
                Term::Product => match (next(), next()) {
                    (Ok(a), Ok(b)) => (Shape::Product, 0, [a, b]),
                    (Ok(a), Err(word)) | (Err(word), Ok(a)) => (Shape::Scaled, word, [a; 2]),
                    (Err(a), Err(b)) => (Shape::Number, Op::FloatMul.apply(&[a, b])[0], [null; 2]),
                },
            };
            *step = Step { code: code(link, shape), number: f32::from_bits(word), columns };
        }
        self.prefetcher.advance();
        self.release_dying(node.dying, &node.inputs);
        // SAFETY: the caller vouches for it.
        let result =
            destination.map_or_else(|| Tile::new().into(), |start| unsafe { Column::in_place(start, self.frame.rows) });
        let output = result.start().expect("the result is in memory").as_ptr();
        let (steps, rows) = (&steps[..node.chain.len()], self.frame.padded());
        // SAFETY: every column covers the padded rows. A dying input's tile stays allocated, and a
        // chunk is read in full before it is written.
        vectorised!(self.frame.isa, simd => unsafe { run(simd, steps, rows, output.cast()) });
        self[node.outs[0]] = result;
    }
}

#[inline(always)]
unsafe fn run<S: Simd>(simd: S, steps: &[Step], rows: usize, output: *mut f32) {
    const VECTORS: usize = CHUNK / 16;
    for start in (0..rows).step_by(CHUNK) {
        let mut values = [f32x16::splat(simd, 0.0); VECTORS];
        for step in steps {
            macro_rules! column {
                ($place:literal, $vector:ident) => {
                    // SAFETY: the caller passes columns of `rows` words.
                    f32x16::load_array_ref(simd, unsafe { &*step.columns[$place].add(start + 16 * $vector).cast() })
                };
            }
            macro_rules! links {
                ($($link:ident: |$value:pat_param, $term:pat_param| $result:expr,)*) => {
                    $(links!(@shape $link Number, |$value, $term| $result, |_vector| f32x16::splat(simd, step.number));
                    links!(@shape $link Column, |$value, $term| $result, |vector| column!(0, vector));
                    links!(@shape $link Scaled, |$value, $term| $result, |vector| column!(0, vector) * step.number);
                    links!(@shape $link Product, |$value, $term| $result, |vector| column!(0, vector) * column!(1, vector));)*
                };
                (@shape $link:ident $shape:ident, |$value:pat_param, $term:pat_param| $result:expr, |$vector:ident| $read:expr) => {
                    if step.code == const { code(Link::$link, Shape::$shape) } {
                        for $vector in 0..VECTORS {
                            let ($value, $term) = (values[$vector], $read);
                            values[$vector] = $result;
                        }
                        continue;
                    }
                };
            }
            links! {
                Start: |_, term| term,
                Add: |value, term| value + term,
                Subtract: |value, term| value - term,
                SubtractFrom: |value, term| term - value,
                Multiply: |value, term| value * term,
                Divide: |value, term| value / term,
            }
            for value in &mut values {
                let word: i32x16<S> = value.bitcast();
                let is_nan = (word & i32::MAX).simd_gt(f32::INFINITY.to_bits() as i32);
                *value = is_nan.select(i32x16::splat(simd, 0x7fc0_0000), word).bitcast();
            }
        }
        for (vector, value) in values.into_iter().enumerate() {
            // SAFETY: the caller passes an output of `rows` words.
            value.store_array(unsafe { &mut *output.add(start + 16 * vector).cast() });
        }
    }
}
