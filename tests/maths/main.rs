//! Every operation on single values: the primitives, the generators, the maths library and the recipes.

mod accuracy;
mod distributions;
mod doubles;
mod exact;
mod fit;
mod generators;
mod golden;
mod inputs;
mod primitives;
mod recipes;
mod special_values;
mod sweep;
mod ulp;
