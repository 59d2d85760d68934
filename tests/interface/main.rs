//! Tests that use the product as its users do: through the real binary, or through the library's interface.

mod checkpoint;
mod cli;
mod debugger;
mod diagnose;
mod docs;
mod files;
mod files_csv;
mod files_layouts;
mod files_library;
mod files_names;
mod files_numpy;
mod files_parquet;
mod front_end;
mod harness;
mod layers;
mod library;
mod limits;
mod lost_data;
mod outside;
mod page;
mod panels;
mod panels_terminal;
mod random;
mod releases;
mod resume_settings;
mod support;
