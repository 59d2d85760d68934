//! Instructions as statements, and loops that can be suspended and resumed.
//!
//! In a resumable shader, `paused` is 0 while code runs. A loop that has used up the thread's budget
//! sets it to the loop's number, and everything after is skipped. The next dispatch restores the
//! variables and skips everything again, until it reaches that loop.

use super::Floats;
use super::code::Code;
use crate::gpu::compile::Cost;
use crate::ir::{Each, Effect, Inst, Loop};

/// A loop of at most this many turns, and this much work, always runs to its end.
const SHORT_TURNS: u64 = 256;
const SHORT_WORK: u64 = 1 << 18;

impl Code<'_> {
    /// Writes a block, then whatever `finish` writes, which runs only once the block has.
    pub fn block(&mut self, block: &[Inst], finish: impl FnOnce(&mut Self)) {
        let mut rest = block;
        while let Some(index) = rest.iter().position(|inst| self.points_in(inst) > 0) {
            self.running(|code| rest[..index].iter().for_each(|inst| code.inst(inst)));
            self.inst(&rest[index]);
            rest = &rest[index + 1..];
        }
        let write = |code: &mut Self| {
            rest.iter().for_each(|inst| code.inst(inst));
            finish(code);
        };
        self.unless_paused(rest.len() < block.len(), write);
    }

    fn running(&mut self, write: impl FnOnce(&mut Self)) {
        self.braces("if paused == 0u", write);
    }

    fn unless_paused(&mut self, may_be_paused: bool, write: impl FnOnce(&mut Self)) {
        if may_be_paused { self.running(write) } else { write(self) }
    }

    /// How many loops that can be suspended an instruction is, or holds.
    fn points_in(&self, inst: &Inst) -> u32 {
        let Some(body) = inst.body().filter(|_| self.resumable) else { return 0 };
        let cost = Cost::of(inst, self.context.target);
        if cost.turns <= SHORT_TURNS && cost.work <= SHORT_WORK {
            return 0;
        }
        u32::from(!matches!(inst, Inst::When { .. })) + body.iter().map(|inst| self.points_in(inst)).sum::<u32>()
    }

    /// The test that the thread is resuming one of the next `points` loops.
    fn resuming(&self, points: u32) -> String {
        format!("(paused - {}u < {points}u)", self.suspension_points + 1)
    }

    fn inst(&mut self, inst: &Inst) {
        match inst {
            Inst::Constant { word, out } => self.define(*out, format!("word({word:#x}u)")),
            Inst::Step { .. } => {}
            Inst::Apply { op, arguments, outs } => self.apply(*op, arguments, outs),
            Inst::Pick { index, options, out } => self.pick(*index, options, *out),
            Inst::Neighbour { row, shift, out } => self.neighbour(*row, shift, *out),
            Inst::LoadNeighbour { plane, row, shift, outside, out } => {
                self.load_neighbour(*plane, *row, shift, *outside, *out);
            }
            Inst::LoadIndexed { planes, index, row, out } => self.load_indexed(planes, *index, *row, *out),
            Inst::StoreIndexed { planes, index, row, value } => self.store_indexed(planes, *index, *row, *value),
            Inst::Load { plane, row, out } => self.load(*plane, *row, *out),
            Inst::Store { plane, row, value } => self.store(*plane, *row, *value),
            Inst::Check { failed, .. } => {
                let failed = self.name(*failed);
                self.line(format!("failed |= {failed};"));
            }
            Inst::Stop { condition } => {
                let condition = self.name(*condition);
                self.line(format!("if {condition} != 0u {{ finish(HALT_STOP, failed); return; }}"));
            }
            Inst::When { condition, body } => {
                let mut test = format!("{} != 0u", self.name(*condition));
                if let points @ 1.. = self.points_in(inst) {
                    test = format!("((paused == 0u) & ({test})) | {}", self.resuming(points));
                }
                self.braces(format!("if {test}"), |code| code.block(body, |_| {}));
            }
            Inst::Loop(repeat) => self.repeat(repeat, self.points_in(inst)),
            Inst::Each(each) => self.each(each, self.points_in(inst)),
            Inst::Scan { .. } | Inst::RunningSum { .. } | Inst::Order { .. } => unreachable!("expanded into passes"),
            Inst::Array { .. } | Inst::LoadElement { .. } | Inst::StoreElement { .. } => {
                unreachable!("moved to planes")
            }
        }
    }

    fn repeat(&mut self, repeat: &Loop, points: u32) {
        self.unless_paused(points > 0, |code| {
            for word in &repeat.carried {
                let first = code.name(word.first);
                code.assign(word.current, first);
            }
        });
        let turn = Turn { body: &repeat.body, effects: &[], points };
        self.turns(turn, "true".into(), |code| {
            let (again, next) = (code.fresh("again"), code.fresh("next"));
            let condition = code.name(repeat.again);
            code.line(format!("let {again} = {condition} != 0u;"));
            for (index, word) in repeat.carried.iter().enumerate() {
                let value = code.name(word.next);
                code.line(format!("let {next}_{index} = {value};"));
            }
            for (index, word) in repeat.carried.iter().enumerate() {
                code.line(format!("{} = {next}_{index};", word.current));
            }
            again
        });
        self.unless_paused(points > 0, |code| {
            repeat.carried.iter().for_each(|word| code.define(word.out, word.current.to_string()));
        });
    }

    /// An `Each` that one thread runs for itself.
    fn each(&mut self, each: &Each, points: u32) {
        let mut totals = Vec::new();
        self.unless_paused(points > 0, |code| {
            code.assign(each.row, "0u");
            totals = code.start_totals(&each.effects);
            code.clear_totals(&each.effects, &totals);
        });
        // `rows` is arbitrary in a row that has faulted or is suspect.
        let more = format!("{} < min({}, {}u)", each.row, self.name(each.rows), each.capacity);
        self.turns(Turn { body: &each.body, effects: &each.effects, points }, more.clone(), |code| {
            code.check_terms(&each.effects, &totals);
            code.effects(each, &totals, &[]);
            code.line(format!("{}++;", each.row));
            more
        });
        self.unless_paused(points > 0, |code| code.round_totals(&each.effects, &totals));
    }

    /// A loop that is entered if `enter` holds. `finish` ends a turn, and gives the test for another.
    ///
    /// Its only exit is at its head. When a thread leaves a loop elsewhere, SwiftShader can overwrite
    /// what that thread computed in its last turn while its neighbours go on.
    fn turns(&mut self, turn: Turn, enter: String, finish: impl FnOnce(&mut Self) -> String) {
        let (going, number) = (self.fresh("going"), self.suspension_points + 1);
        if turn.points > 0 {
            self.line(format!("var {going} = ((paused == 0u) & ({enter})) | {};", self.resuming(turn.points)));
            self.line(format!("if paused == {number}u {{ paused = 0u; }}"));
            self.suspension_points = number;
        } else {
            self.line(format!("var {going} = {enter};"));
        }
        let end_turn = |code: &mut Self| {
            let again = finish(code);
            if turn.points == 0 {
                return code.line(format!("{going} = {again};"));
            }
            let charge = code.charge(turn.body, turn.effects);
            code.line(format!("budget -= vec2i({}, {});", charge.turns + 1, charge.work.min(Cost::INVOCATION_WORK)));
            let sound = if code.floats == Floats::Native { " & !suspect()" } else { "" };
            code.line(format!("{going} = ({again}) & (failed == 0u){sound};"));
            code.line(format!(
                "if {going} & (min(budget.x, budget.y) <= 0) {{ paused = {number}u; {going} = false; }}"
            ));
        };
        self.braces(format!("while {going}"), |code| {
            code.line(format!("{going} = false;"));
            code.block(turn.body, end_turn);
        });
    }

    /// What one turn of a loop costs. The loops in it that can be suspended pay for their own turns,
    /// but the first is counted here too, as a software driver takes it even when no thread enters.
    fn charge(&self, body: &[Inst], effects: &[Effect]) -> Cost {
        let target = self.context.target;
        let cost = |inst: &Inst| match inst {
            _ if self.points_in(inst) == 0 => Cost::of(inst, target),
            Inst::Each(each) => self.charge(&each.body, &each.effects).repeated(1) + Cost::of_totals(&each.effects),
            _ => self.charge(inst.body().map_or(&[], Vec::as_slice), &[]).repeated(1),
        };
        body.iter().map(cost).sum::<Cost>() + Cost::of_row(&[], effects, target)
    }
}

/// What a loop repeats.
#[derive(Clone, Copy)]
struct Turn<'a> {
    body: &'a [Inst],
    effects: &'a [Effect],
    /// How many loops that can be suspended it is, or holds. With none, its turns are few.
    points: u32,
}
