//! Reads every shader of every program as naga's IR, and finds each native float operation.
//!
//! No software adapter fuses `a * b + c`, so running shaders cannot show every missing barrier.

use crate::cases;
use lusine_interp::gpu::{SelfTest, Target};
use lusine_interp::{Engine, Listing, Model};
use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{BinaryOperator, Block, Expression, Function, Handle, Module, ScalarKind, Statement};
use std::collections::BTreeSet;

pub fn every_native_float_operation_is_guarded() {
    let mut shaders = BTreeSet::new();
    for (name, case) in cases::all().into_iter().filter(|(_, case)| case.runs()) {
        let setup = case.setup(Engine::Cpu(Default::default())).unwrap();
        let listing = Model::load(&case.program().unwrap(), &setup).unwrap().emit(Listing::Wgsl).unwrap();
        assert!(!listing.contains("// no shaders"), "{name}");
        for shader in listing.split("// ---- shader").skip(1).filter_map(|part| Some(part.split_once('\n')?.1)) {
            if shaders.insert(shader.to_owned()) {
                assert_eq!(audit(shader), Ok(()), "{name}:\n{shader}");
            }
        }
    }
    assert!(shaders.iter().filter(|shader| shader.contains("native_multiply")).count() > 20);
}

pub fn the_audit_finds_what_it_looks_for() {
    let library = SelfTest::new(&Target::default()).source;
    let [opaque, add] = ["fn opaque", "fn native_add"].map(|name| {
        let item = &library[library.find(name).unwrap()..];
        &item[..=item.find('}').unwrap()]
    });
    let head = "struct Params { zero: u32 }\n@group(0) @binding(0) var<uniform> params: Params;\n\
                var<private> hidden_zero: u32;\nfn watch(x: u32) {}";
    let sound = format!("{head}\n{opaque}\n{add}\nfn twice(x: u32) -> u32 {{ watch(x); return native_add(x, x); }}");
    assert_eq!(audit(&sound), Ok(()));
    for (old, new, complaint) in [
        (opaque, "fn opaque(x: u32) -> f32 { return bitcast<f32>(x); }", "opaque is not a barrier"),
        ("x | hidden_zero", "x ^ hidden_zero", "opaque is not a barrier"),
        ("x | hidden_zero", "x | params.zero", "opaque is not a barrier"),
        ("opaque(b)", "bitcast<f32>(b)", "native_add has an operand with no barrier"),
        ("native_add(x, x)", "u32(f32(x))", "twice has a float"),
        ("native_add(x, x)", "pack2x16float(vec2f())", "twice has a float"),
        ("watch(x);", "", "twice has an input that is not watched"),
        (
            "watch(x); return native_add(x, x)",
            "watch(x); return native_add(x, params.zero)",
            "twice has an input that is not watched",
        ),
    ] {
        assert_eq!(audit(&sound.replace(old, new)), Err(complaint.into()));
    }
}

const WATCHED: [&str; 3] = ["native_add", "native_subtract", "native_multiply"];
/// These make their own operands ordinary, which `tests/gpu/operations.rs` tests on the worst legal device.
const SCALING: [&str; 4] = ["raised", "scaled_add", "scaled_multiply", "halves_to_float"];
const ESTIMATES: [(&str, &str); 2] = [("native_divide", "quotient_estimate"), ("native_sqrt", "root_estimate")];

fn audit(source: &str) -> Result<(), String> {
    let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let validated = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    let info = validated.map_err(|error| error.emit_to_string(source))?;
    let entries = module.entry_points.iter().enumerate().map(|(i, entry)| (&entry.function, info.get_entry_point(i)));
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    functions.chain(entries).try_for_each(|(function, info)| {
        let name = function.name.as_deref().unwrap_or_default();
        Audit { module: &module, function, info, name }.run().map_err(|why| format!("{name} {why}"))
    })
}

struct Audit<'a> {
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    name: &'a str,
}

impl Audit<'_> {
    fn run(&self) -> Result<(), &'static str> {
        let floats: Vec<&Expression> =
            self.function.expressions.iter().filter(|(handle, _)| self.is_float(*handle)).map(|pair| pair.1).collect();
        if self.name == "opaque" {
            return matches!(floats[..], [Expression::Bitcast { expr, .. }] if self.is_or_with_zero(*expr))
                .then_some(())
                .ok_or("is not a barrier");
        }
        if WATCHED.contains(&self.name) || ESTIMATES.iter().any(|pair| pair.0 == self.name) {
            // Apart from its one operation, each of its floats is straight from the barrier.
            let others = floats.iter().filter(|float| self.callee(float) != Some("opaque")).count();
            return (others == 1).then_some(()).ok_or("has an operand with no barrier");
        }
        floats.is_empty().then_some(()).ok_or("has a float")?;
        self.calls(&self.function.body, Vec::new())
    }

    fn is_float(&self, handle: Handle<Expression>) -> bool {
        self.info[handle].ty.inner_with(&self.module.types).scalar_kind() == Some(ScalarKind::Float)
    }

    fn is_or_with_zero(&self, handle: Handle<Expression>) -> bool {
        let expressions = &self.function.expressions;
        let Expression::Binary { op: BinaryOperator::InclusiveOr, right, .. } = expressions[handle] else {
            return false;
        };
        let Expression::Load { pointer } = expressions[right] else { return false };
        matches!(expressions[pointer], Expression::GlobalVariable(global)
            if self.module.global_variables[global].name.as_deref() == Some("hidden_zero"))
    }

    fn callee(&self, expression: &Expression) -> Option<&str> {
        let Expression::CallResult(function) = expression else { return None };
        self.module.functions[*function].name.as_deref()
    }

    /// Checks a block's calls. `safe` holds what has been watched on the way here. A computed operand
    /// may instead have known bounds, which `ranges` tests.
    fn calls(&self, block: &Block, mut safe: Vec<Handle<Expression>>) -> Result<(), &'static str> {
        for statement in block {
            match statement {
                Statement::Block(body) | Statement::Loop { body, .. } => self.calls(body, safe.clone())?,
                Statement::If { accept, reject, .. } => {
                    self.calls(accept, safe.clone())?;
                    self.calls(reject, safe.clone())?;
                }
                Statement::Store { pointer, .. } => safe.retain(|watched| watched != pointer),
                Statement::Call { function, arguments, .. } => {
                    let callee = self.module.functions[*function].name.as_deref().unwrap_or_default();
                    if ESTIMATES.iter().any(|&(native, user)| native == callee && user != self.name) {
                        return Err("uses an estimate as a result");
                    }
                    let is_safe = |&operand: &_| safe.contains(&self.source(operand)) || !self.is_input(operand);
                    let needs_watch = WATCHED.contains(&callee) || callee.starts_with("ordinary_");
                    if needs_watch && !SCALING.contains(&self.name) && !arguments.iter().all(is_safe) {
                        return Err("has an input that is not watched");
                    }
                    safe.extend((callee == "watch").then(|| self.source(arguments[0])));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The variable that an expression reads, or else the expression.
    fn source(&self, handle: Handle<Expression>) -> Handle<Expression> {
        if let Expression::Load { pointer } = self.function.expressions[handle] { pointer } else { handle }
    }

    /// Whether it comes straight from memory or from the caller, and so may be any word.
    fn is_input(&self, handle: Handle<Expression>) -> bool {
        match self.function.expressions[handle] {
            Expression::FunctionArgument(_) => true,
            Expression::Load { pointer } => !matches!(self.function.expressions[pointer], Expression::LocalVariable(_)),
            _ => false,
        }
    }
}
