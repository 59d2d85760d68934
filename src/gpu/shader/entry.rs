//! The entry point of each kind of shader.

use super::code::Code;
use super::sums::{result, term};
use super::{Accumulator, Context, Floats, Shader, WORKGROUP, sum_words};
use crate::gpu::compile::Pass;
use crate::ir::{Each, Effect, Inst, Number, Scatter, ScatterOp, Value};
use crate::ops::Op;
use rustc_hash::FxHashSet;
use std::fmt::Write;

/// A pass. Neighbouring threads take neighbouring rows, or neighbouring fours of rows if they
/// share draws, until each has had `ROWS_EACH`.
pub fn pass(
    context: &Context,
    Pass { prelude, each }: &Pass,
    accumulators: &[Option<Accumulator>],
    floats: Floats,
    long: bool,
) -> Shader {
    let mut code = Code::new(*context, Floats::Soft, long);
    code.block(prelude, |_| {});
    code.floats = floats;
    let draws = if long { Vec::new() } else { shared_draws(each) };
    let (lanes, run) = (context.target.lanes, if draws.is_empty() { 1 } else { 4 });
    let rows = code.name(each.rows);
    code.line(format!("let end_row = min({rows}, params.end_row);"));
    code.line(format!("let lane = thread % {lanes}u;"));
    code.line(format!("let first_row = params.first_row + (thread - lane) * ROWS_EACH + lane * {run}u;"));
    code.line("if first_row >= end_row { return; }");
    let totals = code.start_totals(&each.effects);
    let row = |code: &mut Code| {
        code.define(each.row, format!("first_row + turn / {run}u * {}u + turn % {run}u", run * lanes));
        code.row_ends.insert(each.row, each.capacity.into());
        code.line(format!("if {} >= end_row {{ break; }}", each.row));
        code.block(&each.body, |code| {
            code.check_terms(&each.effects, &totals);
            code.line(format!("if failed != 0u{} {{ break; }}", if code.watches { " || suspect()" } else { "" }));
            code.effects(each, &totals, accumulators);
        });
    };
    if draws.is_empty() {
        code.braces("for (; turn < ROWS_EACH; turn++)", row);
    } else {
        code.braces("while turn < ROWS_EACH", |code| {
            code.line(format!("let block = first_row / 4u + turn / 4u * {lanes}u;"));
            draws.iter().for_each(|(arguments, out)| code.draw_block(arguments, *out));
            code.line("let end_turn = (turn | 3u) + 1u;");
            code.braces("for (; turn < end_turn; turn++)", row);
            code.line("if turn < end_turn { break; }");
        });
    }
    if code.watches {
        code.line("if suspect() { failed = 0u; reasons |= defer_rows(MARKS + thread, turn); }");
    }
    code.give_totals(&each.effects, &totals, accumulators);
    finish(code, WORKGROUP)
}

/// The arguments and result of each draw in which only the index varies, as the row. Four rows of such
/// a draw come from one Philox block. A small pass shares none, as it needs a thread for every row.
pub fn shared_draws(each: &Each) -> Vec<(&[Value], Value)> {
    let outside: FxHashSet<Value> = free_values(&each.body).into_iter().filter(|&value| value != each.row).collect();
    let mut draws = Vec::new();
    for inst in each.body.iter().filter(|_| each.capacity >= 1 << 16) {
        inst.walk(&mut |inst| {
            if let Inst::Apply { op: Op::Draw, arguments, outs } = inst
                && arguments[3] == each.row
                && [0, 1, 2, 4].iter().all(|&index| outside.contains(&arguments[index]))
            {
                draws.push((&arguments[..], outs[0]));
            }
        });
    }
    draws
}

/// Single code, after collecting the reductions of the pass before it.
pub fn serial(context: &Context, body: &[Inst], collected: &[(Effect, Accumulator)], long: bool) -> Shader {
    let mut code = Code::new(*context, Floats::Soft, long);
    let collect = |code: &mut Code| collected.iter().for_each(|(effect, totals)| code.collect(effect, totals));
    if long {
        code.braces("if paused == 0u", collect)
    } else {
        collect(&mut code)
    }
    code.block(body, |code| {
        let mut exports: Vec<_> = context.slots.iter().filter(|(value, _)| code.is_defined(**value)).collect();
        exports.sort_unstable();
        for (&value, address) in exports {
            let name = code.name(value);
            code.line(format!("atomicStore(&work[{address}u], {name});"));
        }
    });
    finish(code, 1)
}

/// The values that a block reads and does not define.
pub fn free_values(block: &[Inst]) -> Vec<Value> {
    let mut defined = FxHashSet::default();
    block.iter().for_each(|inst| inst.outs(&mut |value| _ = defined.insert(value)));
    block.iter().flat_map(Inst::free_values).filter(|value| !defined.contains(value)).collect()
}

/// Adds each target's old value to its sum, and rounds it.
pub fn settle(context: &Context, scatter: &Scatter, sums: &Accumulator) -> Shader {
    let mut code = Code::new(*context, Floats::Soft, false);
    let (number, words) = (scatter.number, sum_words(scatter.number));
    let Accumulator { address, stride, copies, targets } = sums;
    code.line("let row = params.first_row + thread;");
    code.line("if row >= params.end_row { return; }");
    let address = format!("{address}u + (row - {}u) * {}u", targets.start, words + 1);
    let places: Vec<String> = scatter.planes.iter().flat_map(|&plane| code.places(plane, "row")).collect();
    if scatter.op == ScatterOp::Greatest {
        code.line(format!("{0} = greatest_take({0}, {address}, {stride}u, {copies}u);", places[0]));
        return finish(code, WORKGROUP);
    }
    code.line(format!("var sum: Sum_{words};"));
    code.line(format!("sum_take_{words}(&sum, {address}, {stride}u, {copies}u);"));
    let floating = matches!(number, Number::Float | Number::Half | Number::Double);
    let touched = if floating { format!("sum[{words}] != 0u") } else { "true".into() };
    code.braces(format!("if {touched}"), |code| {
        code.line(format!("sum_add_{words}(&sum, {});", term(number, &places, false)));
        code.line(format!("let total = {};", result(number, "sum")));
        let checked = matches!(number, Number::Integer | Number::Long);
        match &places[..] {
            [place] if !checked => code.line(format!("{place} = total;")),
            _ => places.iter().enumerate().for_each(|(index, place)| code.line(format!("{place} = total[{index}];"))),
        }
        if checked {
            code.line(format!("failed = total[{}];", places.len()));
        }
    });
    finish(code, WORKGROUP)
}

/// How many threads' keys are left by [`fold`].
pub const FOLD_THREADS: u32 = 256;

/// Moves the least of many threads' keys to the first [`FOLD_THREADS`], for each of a pass's `Least`s.
pub fn fold(context: &Context, keys: u32, key_words: u32, threads: u32) -> Shader {
    let mut code = Code::new(*context, Floats::Soft, false);
    code.line(format!("let own = thread % {FOLD_THREADS}u;"));
    code.line(format!("let address = {keys}u + own * {key_words}u + 3u * (thread / {FOLD_THREADS}u);"));
    code.line(format!("let count = ({}u - own) / {FOLD_THREADS}u;", threads + FOLD_THREADS - 1));
    code.line(format!("least_give(address, least_take(address, {}u, count));", FOLD_THREADS * key_words));
    finish(code, WORKGROUP)
}

/// Puts a body in `main`, with the code that starts, suspends, resumes and ends a thread.
fn finish(code: Code, workgroup: u32) -> Shader {
    let saved = if code.resumable { [vec!["paused".into()], code.saved()].concat() } else { Vec::new() };
    let mut text = String::new();
    for slot in 0..code.context.bindings.slots() {
        _ = writeln!(text, "@group(0) @binding({}) var<storage, read_write> memory{slot}: array<u32>;", slot + 2);
    }
    _ = writeln!(text, "\n@compute @workgroup_size({workgroup})");
    text += "fn main(@builtin(global_invocation_id) id: vec3u) {\n  let thread = id.x;\n";
    text += "  if !begin(thread) { return; }\n  var failed = 0u;\n  var reasons = 0u;\n  var turn = 0u;\n";
    if code.floats == Floats::Replay {
        text += "  if !flagged(FLAG_RESUMING) {\n    if !replay_is_needed() { return; }\n";
        text += "    turn = take(MARKS + thread);\n    if turn == 0u { return; }\n    turn--;\n  }\n";
    }
    text += &code.declarations();
    if code.resumable {
        text += "  var paused = 0u;\n  var budget = vec2i(vec2u(TURN_BUDGET, WORK_BUDGET));\n";
        _ = writeln!(text, "  let saves = SAVES + thread * {}u;\n  if flagged(FLAG_RESUMING) {{", saved.len());
        text += "    if atomicLoad(&work[saves]) == 0u { return; }\n";
        saved.iter().enumerate().for_each(|(index, word)| _ = writeln!(text, "    {word} = take(saves + {index}u);"));
        text += "  }\n";
    }
    text += &code.body();
    if code.resumable {
        text += "  if paused != 0u {\n    reasons |= HALT_SUSPENDED;\n";
        for (index, word) in saved.iter().enumerate() {
            _ = writeln!(text, "    atomicStore(&work[saves + {index}u], {word});");
        }
        text += "  }\n";
    }
    text += "  finish(reasons, failed);\n}\n";
    text.extend(code.recipes.values().map(|(function, _)| function.as_str()));
    Shader { text, saved_words: saved.len() as u32, may_defer: code.watches }
}
