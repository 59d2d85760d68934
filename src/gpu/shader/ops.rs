//! Operations as WGSL: a primitive is an expression, and a recipe becomes a function.

use super::Context;
use super::code::Code;
use super::guards::Known;
use super::recipe::instructions;
use crate::ir::{Value, Values};
use crate::ops::Op;

impl Code<'_> {
    pub fn apply(&mut self, op: Op, arguments: &[Value], outs: &[Value]) {
        let names = self.names(arguments);
        if let Some(block) = self.draw_blocks.get(&outs[0]) {
            return self.define(outs[0], format!("word_of({block}, {})", names[3]));
        }
        if let Some(template) = self.template(op, arguments) {
            self.define_all(outs, fill(&template, &names));
            return self.learn(op, arguments, outs[0]);
        }
        self.write_recipe(op);
        self.define_all(outs, format!("op_{op:?}({})", names.join(", ")));
        for (&out, bounds) in outs.iter().zip(self.recipes[&op].1.clone()) {
            bounds.into_iter().for_each(|bounds| self.note(out, Known::Float(bounds)));
        }
    }

    /// The shortest form of a primitive that is right for these arguments, after any checks that it needs.
    fn template(&mut self, op: Op, arguments: &[Value]) -> Option<String> {
        if let Some(verb) = arithmetic(op) {
            let general = if self.context.target.native { "scaled" } else { "soft" };
            let kind = if self.go_native(op, [arguments[0], arguments[1]]) { "native" } else { general };
            return Some(format!("{kind}_{verb}($a, $b)"));
        }
        let template = match op {
            Op::FloatDiv if self.go_ordinary(arguments) => "ordinary_divide($a, $b)",
            Op::FloatSqrt if self.go_ordinary(arguments) => "ordinary_sqrt($a)",
            Op::FloatCanonical if self.bounds(arguments[0]).is_some() => "$a",
            _ => primitive(op)?,
        };
        Some(template.into())
    }

    /// Computes ahead the Philox block, number `block`, that a `Draw` will take its word from.
    pub fn draw_block(&mut self, arguments: &[Value], out: Value) {
        let [seed, step, key, part] = [0, 1, 2, 4].map(|index| self.name(arguments[index]));
        let name = self.fresh("drawn");
        self.line(format!("let {name} = philox(vec4u(block, 0u, {step}, {part}), vec2u({seed}, {key}));"));
        self.draw_blocks.insert(out, name);
    }

    fn write_recipe(&mut self, op: Op) {
        if self.recipes.contains_key(&op) {
            return;
        }
        let recipe = op.recipe().expect("an operation is a primitive or has a recipe");
        let (block, leaves) = instructions(op, &recipe);
        let mut code = Code::new(Context { leaves: &leaves, ..self.context }, self.floats, false);
        code.recipes = std::mem::take(&mut self.recipes);
        (0..op.inputs() as u32).for_each(|index| code.define(Value(index), format!("input{index}")));
        code.block(&block, |_| {});
        let outputs: Values = recipe.outputs.iter().map(|&slot| Value(slot as u32)).collect();
        let bounds = outputs.iter().map(|&value| code.bounds(value)).collect();
        let outputs = code.names(&outputs).join(", ");
        let kind = if op.outputs() == 1 { "u32".into() } else { format!("array<u32, {}>", op.outputs()) };
        code.line(format!("return {kind}({outputs});"));
        let inputs = (0..op.inputs()).map(|index| format!("input{index}: u32")).collect::<Vec<_>>().join(", ");
        let text = format!("\nfn op_{op:?}({inputs}) -> {kind} {{\n{}{}}}\n", code.declarations(), code.body());
        self.watches |= code.watches;
        self.recipes = code.recipes;
        self.recipes.insert(op, (text, bounds));
    }
}

/// The operations that have both a native and a soft form.
fn arithmetic(op: Op) -> Option<&'static str> {
    match op {
        Op::FloatAdd => Some("add"),
        Op::FloatSub => Some("subtract"),
        Op::FloatMul => Some("multiply"),
        _ => None,
    }
}

/// Replaces `$a` to `$f` by the operands, and `$A` and `$B` by the first and second pairs of them.
fn fill(template: &str, operands: &[String]) -> String {
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.as_bytes()[0] {
            letter @ b'a'..=b'f' => text += &operands[usize::from(letter - b'a')],
            letter => text += &format!("vec2u({})", operands[2 * usize::from(letter - b'A')..][..2].join(", ")),
        }
        text += &part[1..];
    }
    text
}

fn primitive(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "$a + $b",
        Op::Sub => "$a - $b",
        Op::Mul => "$a * $b",
        Op::MulHigh => "multiply_wide($a, $b).y",
        Op::DivSigned => "signed_divide($a, $b)",
        Op::RemSigned => "signed_remainder($a, $b)",
        Op::DivUnsigned => "unsigned_divide($a, $b)",
        Op::RemUnsigned => "unsigned_remainder($a, $b)",
        Op::And => "$a & $b",
        Op::Or => "$a | $b",
        Op::Xor => "$a ^ $b",
        Op::Shl => "$a << ($b & 31u)",
        Op::ShrSigned => "bitcast<u32>(bitcast<i32>($a) >> ($b & 31u))",
        Op::ShrUnsigned => "$a >> ($b & 31u)",
        Op::Rotl => "rotate_left($a, $b)",
        Op::Eq => "u32($a == $b)",
        Op::Ne => "u32($a != $b)",
        Op::LtSigned => "u32(bitcast<i32>($a) < bitcast<i32>($b))",
        Op::LeSigned => "u32(bitcast<i32>($a) <= bitcast<i32>($b))",
        Op::LtUnsigned => "u32($a < $b)",
        Op::LeUnsigned => "u32($a <= $b)",
        Op::MinSigned => "bitcast<u32>(min(bitcast<i32>($a), bitcast<i32>($b)))",
        Op::MaxSigned => "bitcast<u32>(max(bitcast<i32>($a), bitcast<i32>($b)))",
        Op::MinUnsigned => "min($a, $b)",
        Op::MaxUnsigned => "max($a, $b)",
        Op::Select => "select($c, $b, $a != 0u)",
        Op::AddOverflows => "((($a + $b) ^ $a) & (($a + $b) ^ $b)) >> 31u",
        Op::SubOverflows => "(($a ^ $b) & (($a - $b) ^ $a)) >> 31u",
        Op::MulOverflows => "multiply_overflows($a, $b)",
        Op::FloatDiv => "float_divide($a, $b)",
        Op::FloatSqrt => "float_sqrt($a)",
        Op::FloatNeg => "$a ^ SIGN",
        Op::FloatAbs => "float_size($a)",
        Op::FloatMin => "float_min($a, $b)",
        Op::FloatMax => "float_max($a, $b)",
        Op::FloatEq => "float_equal($a, $b)",
        Op::FloatLt => "float_less($a, $b)",
        Op::FloatLe => "float_at_most($a, $b)",
        Op::Floor => "float_whole($a, $a >= SIGN)",
        Op::Ceil => "float_whole($a, $a < SIGN)",
        Op::Trunc => "float_whole($a, false)",
        Op::Round => "float_nearest_whole($a)",
        Op::FloatCanonical => "select($a, NOT_A_NUMBER, float_is_nan($a))",
        Op::SignedToFloat => "signed_to_float($a)",
        Op::UnsignedToFloat => "unsigned_to_float($a)",
        Op::FloatToSigned => "float_to_signed($a)",
        Op::FloatToHalf => "float_to_half($a)",
        Op::LongDiv => "long_divide($A, $B)",
        Op::LongRem => "long_remainder($A, $B)",
        Op::LongToFloat => "long_to_float($A)",
        Op::LongToDouble => "long_to_double($A)",
        Op::DoubleAdd => "double_add($A, $B)",
        Op::DoubleSub => "double_add($A, vec2u($c, $d ^ SIGN))",
        Op::DoubleMul => "double_multiply($A, $B)",
        Op::DoubleDiv => "double_divide($A, $B)",
        Op::DoubleSqrt => "double_sqrt($A)",
        Op::DoubleMin => "double_min($A, $B)",
        Op::DoubleMax => "double_max($A, $B)",
        Op::DoubleEq => "double_equal($A, $B)",
        Op::DoubleLt => "double_less($A, $B)",
        Op::DoubleLe => "double_less($A, $B) | double_equal($A, $B)",
        Op::DoubleCanonical => "double_canonical($A)",
        Op::FloatToDouble => "float_to_double($a)",
        Op::DoubleToFloat => "double_to_float($A)",
        Op::DoubleToHalf => "double_to_half($A)",
        Op::DoubleToLong => "double_to_long($A)",
        Op::Philox => "philox(vec4u($a, $b, $c, $d), vec2u($e, $f))",
        _ => return None,
    })
}
