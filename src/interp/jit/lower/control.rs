//! Checks, branches and loops.

use super::Lowerer;
use crate::interp::jit::cost;
use crate::interp::jit::graph::{Code, Wide};
use crate::interp::jit::interface::Argument;
use crate::ir::{Inst, Loop, Value};

/// Code that costs no more than this runs whether or not a row needs it, since a branch may be mispredicted.
const WORTH_A_BRANCH: f32 = 24.0;

/// Single code leaves an inner loop to the walker after this many turns, since only there can it be interrupted.
const LONGEST_LOOP: u32 = 1 << 22;

impl<'b> Lowerer<'_, 'b> {
    pub(super) fn check(&mut self, failed: Value) {
        let failed = self.mask(failed);
        match failed.parts(Code::Greater) {
            Some([zero, word]) if zero.as_word() == Some(0) => self.failed_signs = self.failed_signs | word,
            _ => self.failed = self.failed | failed,
        }
    }

    /// The rows that have failed a check since this was last asked, whether or not they are active.
    fn take_failures(&mut self) -> Wide<'b> {
        let failed = std::mem::replace(&mut self.failed, self.builder.always(false));
        match std::mem::replace(&mut self.failed_signs, self.builder.word(0)) {
            signs if signs.as_word() == Some(0) => failed,
            signs => failed | signs.is_less(0),
        }
    }

    /// Leaves the kernel if an active row has failed a check. The walker then finds which.
    pub(super) fn test_checks(&mut self) {
        let failed = self.take_failures() & self.active;
        self.builder.exit_if_any(failed);
    }

    pub(super) fn when(&mut self, condition: Value, body: &[Inst]) {
        let (taken, outer) = (self.mask(condition), self.active);
        let needs_branch = |inst: &Inst| matches!(inst, Inst::Loop(_) | Inst::Each(_)) || inst.has_writes();
        let is_light = cost::of_block(body, self.analysis, self.source.depth()).dense <= WORTH_A_BRANCH
            && !body.iter().any(|inst| inst.any(&needs_branch));
        if is_light {
            let earlier = (self.failed, self.failed_signs);
            self.take_failures();
            self.active = outer & taken;
            self.block(body);
            let failed = self.take_failures() & taken;
            (self.failed, self.failed_signs) = (earlier.0 | failed, earlier.1);
        } else if self.varies(condition) {
            self.only_for(outer & taken, outer & taken, |this| this.block(body));
        } else {
            self.only_for(taken, outer, |this| this.block(body));
        }
        self.active = outer;
        // The other rows' words may be anything. Making them 0 lets results be compared with the walker's, and is
        // mostly free, since the `Select` that follows undoes it.
        for inst in body {
            inst.outs(&mut |out| {
                if self.analysis.escapes(out) {
                    self.values.entry(out).and_modify(|word| *word = taken.choose(*word, 0));
                }
            });
        }
    }

    /// Builds code for the `active` rows, which is skipped unless `needed` holds in some row.
    pub(super) fn only_for<R>(&mut self, needed: Wide<'b>, active: Wide<'b>, body: impl FnOnce(&mut Self) -> R) -> R {
        self.test_checks();
        let (builder, outer) = (self.builder, std::mem::replace(&mut self.active, active));
        let result = builder.if_any(needed, || {
            let result = body(self);
            self.test_checks();
            result
        });
        self.active = outer;
        result
    }

    pub(super) fn repeat(&mut self, repeat: &Loop) {
        let firsts: Vec<Wide> = repeat.carried.iter().map(|word| self.value(word.first)).collect();
        let (lasts, _) = self.turns(repeat, &firsts, None);
        self.values.extend(repeat.carried.iter().map(|word| word.out).zip(lasts));
    }

    /// Goes on with a loop for a limited number of turns. Gives the carried words, and whether each row goes on.
    pub(super) fn some_turns(&mut self, repeat: &Loop) -> Vec<Wide<'b>> {
        let firsts: Vec<Wide> = repeat.carried.iter().map(|word| self.value(word.current)).collect();
        let limit = self.argument(Argument::Turns);
        let (lasts, goes_on) = self.turns(repeat, &firsts, Some(limit));
        lasts.into_iter().chain([goes_on.truth()]).collect()
    }

    /// Gives what each row hands on from its last turn, and the rows that would have gone on but for the limit.
    fn turns(&mut self, repeat: &Loop, firsts: &[Wide<'b>], limit: Option<Wide<'b>>) -> (Vec<Wide<'b>>, Wide<'b>) {
        // A check may be all that keeps the loop short.
        self.test_checks();
        let (builder, outer, diverges) = (self.builder, self.active, self.varies(repeat.again));
        builder.open_loop();
        let turn = builder.carry(builder.word(0), false);
        self.active = if diverges { builder.carry(outer, true) } else { outer };
        let mut kept = Vec::new();
        for (word, &first) in repeat.carried.iter().zip(firsts) {
            let current = builder.carry(first, self.varies(word.current));
            self.values.insert(word.current, current);
            // A row that has left keeps its result. A word that the rows share needs a copy for that.
            let keeps = diverges && self.analysis.is_read(word.out);
            kept.push(keeps.then(|| if self.varies(word.current) { current } else { builder.carry(first, true) }));
        }
        self.block(&repeat.body);
        self.test_checks();
        let mut lasts = Vec::new();
        for (word, kept) in repeat.carried.iter().zip(kept) {
            let next = self.value(word.next);
            builder.hand_on(self.value(word.current), next);
            let last = kept.map_or(next, |kept| self.active.choose(next, kept));
            kept.inspect(|&kept| builder.hand_on(kept, last));
            lasts.push(last);
        }
        let goes_on = self.mask(repeat.again) & if diverges { self.active } else { builder.always(true) };
        if diverges {
            builder.hand_on(self.active, goes_on);
        }
        builder.hand_on(turn, turn + 1);
        if limit.is_none() && self.source.rows.is_none() && repeat.turns.is_none_or(|turns| turns > LONGEST_LOOP) {
            builder.exit_if_any(turn.equals(LONGEST_LOOP));
        }
        builder.close_loop(limit.map_or(goes_on, |limit| goes_on & (turn + 1).is_less(limit)));
        self.active = outer;
        (lasts, goes_on)
    }

    /// Runs single code once for each of some steps.
    pub(super) fn steps(&mut self, steps: &[Value], body: &[Inst]) {
        let (builder, first) = (self.builder, self.argument(Argument::FirstStep));
        let end = first + self.argument(Argument::Turns);
        builder.open_loop();
        let step = builder.carry(first, false);
        self.values.extend(steps.iter().map(|&value| (value, step)));
        self.block(body);
        self.test_checks();
        builder.hand_on(step, step + 1);
        builder.close_loop(!(step + 1).equals(end));
    }
}
