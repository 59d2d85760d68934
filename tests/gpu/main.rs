//! The GPU backend, on whatever adapter wgpu finds. With none, these tests fail.

mod defences;
mod operations;
mod passes;
mod programs;
mod ranges;
mod support;
