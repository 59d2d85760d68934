//! Runs Lusine stochastic simulations with the same bits on any CPU and any GPU.

pub mod backend;

pub mod check;

pub mod interp;

pub mod gpu;

pub mod ir;

pub mod ops;

pub mod philox;

pub mod source;

pub mod syntax;
