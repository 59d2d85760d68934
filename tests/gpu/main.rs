//! The GPU backend, on whatever adapter wgpu finds. With none, these tests fail.

mod operations;
mod passes;
mod support;
