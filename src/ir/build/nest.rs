//! Builds the instructions that hold a block, and hoists those that can leave a repetition.

use super::info::{Origin, ValueInfo};
use super::{Builder, Checks, Copier, Frame, Key, Kind};
use crate::ir::{Block, Carried, Each, Effect, Inst, Loop, Plane, Reduction, Site, Value, Values};
use crate::ops::{Op, Property};

/// A `When` of at most this many cheap instructions costs more than running them regardless.
const CHEAP_BODY: usize = 8;

/// Something that owns a [`Builder`], and fills nested blocks through closures on itself.
pub trait Emit: Sized {
    fn builder(&mut self) -> &mut Builder;

    /// Builds code that runs if `condition` holds. Gives `None` if it never does.
    fn when<R>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> R) -> Option<R> {
        if let Some(holds) = self.builder().truth(condition) {
            return holds.then(|| body(self));
        }
        self.builder().open_when(condition);
        let result = body(self);
        self.builder().close_when(condition);
        Some(result)
    }

    /// Builds an `Each`. `body` takes the row, and gives the results of [`Builder::reduce`] that are wanted.
    fn each(&mut self, rows: Value, capacity: u32, body: impl FnOnce(&mut Self, Value) -> Values) -> Values {
        let (each, results) = self.detached_each(rows, capacity, body);
        self.builder().place(each.into(), results)
    }

    /// Builds an `Each` without adding it. Only what is hoisted out of it is added.
    fn detached_each<R>(&mut self, rows: Value, capacity: u32, body: impl FnOnce(&mut Self, Value) -> R) -> (Each, R) {
        let builder = self.builder();
        let row = builder.define(ValueInfo::unknown(builder.frames.len()));
        builder.assume(row, 0, capacity as i32 - 1);
        builder.open(Frame::new(Kind::Each { rows, row }));
        let result = body(self, row);
        let Frame { body, effects, .. } = self.builder().close();
        (Each { rows, capacity, row, body, effects: effects.into_vec() }, result)
    }

    /// Builds a `Loop` without adding it. `body` takes the carried words, and gives their next
    /// values and whether to go again.
    fn detached_loop(
        &mut self,
        first: &[Value],
        writes: bool,
        body: impl FnOnce(&mut Self, &[Value]) -> (Values, Value),
    ) -> Loop {
        let builder = self.builder();
        let depth = builder.frames.len();
        let current: Values = first.iter().map(|_| builder.define(ValueInfo::unknown(depth))).collect();
        builder.open(Frame::new(Kind::Loop { writes }));
        builder.forget_loads(writes);
        let (next, again) = body(self, &current);
        let builder = self.builder();
        builder.forget_loads(writes);
        let body = builder.close().body;
        let carry = |index| {
            let out = builder.define(ValueInfo::unknown(depth - 1));
            Carried { current: current[index], first: first[index], next: next[index], out }
        };
        Loop { carried: (0..first.len()).map(carry).collect(), body, again, turns: None, most_turns: None }
    }

    /// Builds a loop of `turns` turns that may write planes, and gives the words that it leaves. `body` takes the
    /// number of the turn and the carried words, and gives the next ones.
    fn counted_loop(
        &mut self,
        turns: u32,
        first: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let first = [&[self.builder().constant(0)], first].concat();
        let repeat = self.detached_loop(&first, true, |this, current| {
            let mut next = body(this, current[0], &current[1..]);
            next.insert(0, this.builder().with(Op::Add, current[0], 1));
            let again = this.builder().with(Op::LtUnsigned, next[0], turns);
            (next, again)
        });
        self.builder().add_loop(Loop { turns: Some(turns), ..repeat })[1..].into()
    }

    /// Builds `body` as single code, outside every `Each` and every loop of a function. Gives `None` if one of
    /// `needs` is defined inside those.
    fn once<R>(&mut self, needs: &[Value], body: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let builder = self.builder();
        let home = builder.home(needs);
        let repeated = |frame: &Frame| frame.repeats() && frame.kind != Kind::Loop { writes: true };
        if builder.frames[..=home].iter().any(repeated) {
            return None;
        }
        let inner = builder.frames.split_off(home + 1);
        let result = body(self);
        self.builder().frames.extend(inner);
        Some(result)
    }
}

impl Emit for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}

impl Builder {
    /// Makes the open `Each` write its own row. Later loads of that row see the new word.
    pub fn write(&mut self, plane: Plane, value: Value) {
        let Kind::Each { row, .. } = self.top().kind else { unreachable!("effects stand directly in an Each") };
        self.top().effects.remove_write(plane);
        if self.origin(value) != Origin::Load(plane, row) {
            self.top().effects.push(Effect::Write { plane, value });
        }
        self.overwrite(plane, row, value);
    }

    /// Whether `value` is the row of an open `Each`.
    pub fn is_row(&self, value: Value) -> bool {
        self.frames.iter().any(|frame| matches!(frame.kind, Kind::Each { row, .. } if row == value))
    }

    /// Gives the open `Each` a `Place` or a `Scatter`.
    pub fn effect(&mut self, effect: Effect) {
        effect.planes().iter().for_each(|plane| self.touch(*plane));
        self.top().effects.push(effect);
    }

    /// Gives the open `Each` a reduction. Its results are usable once [`Emit::each`] has returned them.
    pub fn reduce(&mut self, reduction: Reduction, arguments: &[Value], keep: Value) -> Values {
        if let Some(outs) = self.top().effects.results_of(reduction, arguments, keep) {
            return outs;
        }
        let depth = self.frames.len() - 2;
        let outs: Values =
            (0..reduction.results(arguments.len())).map(|_| self.define(ValueInfo::unknown(depth))).collect();
        self.top().effects.push(Effect::Reduce { reduction, arguments: arguments.into(), keep, outs: outs.clone() });
        outs
    }

    /// Adds a detached loop, and gives the words that it leaves.
    pub fn add_loop(&mut self, repeat: Loop) -> Values {
        let outs = repeat.carried.iter().map(|word| word.out).collect();
        self.place(Inst::Loop(Box::new(repeat)), outs)
    }

    /// Adds a `Loop` or an `Each` as far out as it can go, and gives what stands for its `results`.
    ///
    /// Hoisted code may run when the original would not have, so it must not fault. It notes whether
    /// it would have, and a check in the original place raises that.
    pub fn place(&mut self, inst: Inst, results: Values) -> Values {
        let home = self.home(&inst.free_values());
        let Some(guards) = self.guards(&inst, home) else {
            self.top().body.push(inst);
            return results;
        };
        let inner = self.frames.split_off(home + 1);
        let mut guard = self.constant(1);
        for value in guards {
            let holds = self.with(Op::Ne, value, 0);
            guard = self.op(Op::And, [guard, holds]);
        }
        let mut copier = Copier::new(self, Checks::Collect);
        let failed = copier.guarded(guard, std::slice::from_ref(&inst));
        let results = copier.values(&results);
        self.frames.extend(inner);
        if self.exact_faults {
            self.when(failed, |builder| builder.top().body.push(inst));
        } else {
            self.check(failed, Site(0), Vec::new());
        }
        results
    }

    /// The words that must not be 0 for `inst` to be worth running at `home`, or `None` if it should stay.
    fn guards(&self, inst: &Inst, home: usize) -> Option<Vec<Value>> {
        let observed = || inst.any(&|inst| matches!(inst, Inst::Check { site, .. } if site.is_observed()));
        let crossed = Some(&self.frames[home + 1..]).filter(|frames| !frames.is_empty() && !observed())?;
        let loops = inst.any(&|inst| matches!(inst, Inst::Loop(_)));
        let reduces = inst.any(&|inst| matches!(inst, Inst::Each(_)));
        let mut guards = Vec::new();
        for frame in crossed {
            match frame.kind {
                Kind::When(condition) if self.depth(&[condition]) <= home => guards.push(condition),
                // In rows where the condition is false, the loop might never end.
                Kind::When(_) if !reduces => return None,
                Kind::Each { rows, .. } if loops && self.depth(&[rows]) <= home => guards.push(rows),
                _ => {}
            }
        }
        Some(guards)
    }

    fn close(&mut self) -> Frame {
        self.frames.pop().expect("a frame was opened")
    }

    fn forget_loads(&mut self, forget: bool) {
        if forget {
            self.clock += 1;
            self.all_written = self.clock;
        }
    }

    fn open_when(&mut self, condition: Value) {
        let known = self.top().known.conditional.remove(&condition).unwrap_or_default();
        self.open(Frame { known, ..Frame::new(Kind::When(condition)) });
    }

    fn close_when(&mut self, condition: Value) {
        let Frame { body, mut known, .. } = self.close();
        let depth = self.frames.len() - 1;
        body.iter().for_each(|inst| inst.outs(&mut |value| self.info[value].depth = depth));
        // A branch that all rows take alike costs nothing, and may spare each of them a check.
        let spares_checks =
            self.is_uniform(condition) && !self.open_rows().is_empty() && body.iter().any(Inst::has_checks);
        if body.len() <= CHEAP_BODY && body.iter().all(is_cheap) && !spares_checks {
            self.flatten(condition, body, &mut known.results);
        } else {
            self.top().body.push(Inst::When { condition, body });
        }
        self.top().known.conditional.insert(condition, known);
    }

    fn flatten(&mut self, condition: Value, body: Block, results: &mut rustc_hash::FxHashMap<Key, Values>) {
        for inst in body {
            match inst {
                Inst::Check { failed, site, operands } => {
                    let failed = self.op(Op::And, [condition, failed]);
                    self.check(failed, site, operands);
                }
                Inst::Apply { op, ref arguments, ref outs } => {
                    let key = Key::Apply(op, arguments.clone());
                    results.remove(&key);
                    self.top().known.results.insert(key, outs.clone());
                    self.top().body.push(inst);
                }
                _ => self.top().body.push(inst),
            }
        }
    }
}

fn is_cheap(inst: &Inst) -> bool {
    match inst {
        Inst::Apply { op, .. } => op.is(Property::Cheap),
        Inst::Load { .. } | Inst::LoadNeighbour { .. } | Inst::Neighbour { .. } | Inst::Check { .. } => true,
        _ => false,
    }
}
