//! Bounds on what instructions cost, with every float operation in software.

use super::Target;
use crate::gpu::plan::SUBMISSION_COST;
use crate::gpu::shader::sum_words;
use crate::ir::{Effect, Inst, Reduction};
use crate::ops::{Kind, Op, Repeat, Step};
use std::iter::Sum;
use std::ops::Add;
use std::sync::LazyLock;

/// What one invocation spends. A figure with no bound is `u64::MAX`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Operations done.
    pub work: u64,
    /// Turns of loops, counting those inside library functions.
    pub turns: u64,
    /// Operations written out, which is what compiling costs.
    pub size: u64,
    /// Loops written out. A software driver takes a turn of each even when no thread enters it.
    loops: u64,
}

impl Cost {
    /// The most turns that a shader may take with no way to suspend. It is well under Mesa's cap.
    pub const FIXED_TURNS: u64 = 40_000;

    /// The most work for one invocation of one dispatch: some tens of milliseconds.
    pub const INVOCATION_WORK: u64 = 1 << 24;

    /// The work that each of some threads may do in one dispatch before it suspends itself.
    pub fn budget(threads: u32) -> u64 {
        (SUBMISSION_COST / u64::from(threads.max(1))).min(Self::INVOCATION_WORK)
    }

    /// Whether a shader of this cost must be able to suspend its loops.
    pub fn is_long(self) -> bool {
        self.turns > Self::FIXED_TURNS || self.work > Self::INVOCATION_WORK
    }

    pub fn of(inst: &Inst, target: &Target) -> Self {
        match inst {
            Inst::Apply { op, .. } => Self::of_op(*op, target),
            Inst::Pick { options, .. } => Self::plain(2 * options.len() as u64),
            Inst::Neighbour { .. } => Self::plain(12),
            Inst::LoadNeighbour { .. } | Inst::LoadIndexed { .. } | Inst::StoreIndexed { .. } => Self::plain(20),
            Inst::Load { .. } | Inst::Store { .. } | Inst::LoadElement { .. } | Inst::StoreElement { .. } => {
                Self::plain(8)
            }
            Inst::Array { words, .. } => Self::plain(8).repeated(words.len() as u64),
            Inst::When { body, .. } => Self::of_block(body, target),
            Inst::Loop(repeat) => {
                let turn = Self::of_block(&repeat.body, target) + Self::plain(repeat.carried.len() as u64);
                turn.repeated(repeat.turns.or(repeat.most_turns).map_or(u64::MAX, u64::from))
            }
            Inst::Each(each) => {
                let rows = Self::of_row(&each.body, &each.effects, target).repeated(each.capacity.into());
                rows + Self::of_totals(&each.effects)
            }
            _ => Self::plain(1),
        }
    }

    pub fn of_block(block: &[Inst], target: &Target) -> Self {
        block.iter().map(|inst| Self::of(inst, target)).sum()
    }

    /// One row of an `Each`.
    pub fn of_row(body: &[Inst], effects: &[Effect], target: &Target) -> Self {
        let effect = |effect: &Effect| match effect {
            Effect::Write { .. } | Effect::Place { .. } | Effect::Reduce { reduction: Reduction::Least, .. } => {
                Self::plain(8)
            }
            Effect::Reduce { reduction: Reduction::Sum(number), .. } => match sum_words(*number) {
                1 | 2 => Self::plain(8),
                10 => Self::plain(100),
                words => Self::plain(20).repeated(words.into()),
            },
            Effect::Scatter(scatter) => Self::plain(40).repeated(sum_words(scatter.number).into()),
        };
        Self::of_block(body, target) + effects.iter().map(effect).sum()
    }

    /// Clearing the sums of an `Each`, and rounding them or handing them on.
    pub fn of_totals(effects: &[Effect]) -> Self {
        let total = |effect: &Effect| match effect {
            Effect::Reduce { reduction: Reduction::Sum(number), .. } => {
                Self::plain(30).repeated(sum_words(*number).into())
                    + Self::plain(1).repeated((sum_words(*number) + 1).into())
            }
            _ => Self::default(),
        };
        effects.iter().map(total).sum()
    }

    fn of_op(op: Op, target: &Target) -> Self {
        static COSTS: LazyLock<[Vec<Cost>; 2]> =
            LazyLock::new(|| [false, true].map(|native| Op::ALL.iter().map(|&op| Cost::trace(op, native)).collect()));
        COSTS[usize::from(target.native)][op as usize]
    }

    fn trace(op: Op, native: bool) -> Self {
        use Op::*;
        if let Some(recipe) = op.recipe() {
            let step = |step: &Step| match step {
                Step::Apply { op, .. } => Self::trace(*op, native),
                Step::Constant(_) => Self::default(),
            };
            let mut costs: Vec<_> = recipe.steps.iter().map(step).collect();
            for Repeat { steps, turns } in recipe.repeats {
                let turn: Self = costs[steps.clone()][..steps.len() / turns].iter().copied().sum();
                costs[steps.clone()].fill(Self::default());
                costs[steps.start] = (turn + Self::plain(4 * turns as u64)).repeated(turns as u64);
            }
            return costs.into_iter().sum();
        }
        match op {
            FloatSqrt if !native => Self::plain(40) + Self::plain(10).repeated(24),
            LongDiv | LongRem | DoubleDiv => Self::plain(200) + Self::plain(80).repeated(5),
            DoubleSqrt => Self::trace(FloatSqrt, native) + Self::trace(DoubleDiv, native),
            Philox | DoubleAdd | DoubleSub | DoubleMul => Self::plain(250),
            FloatDiv | FloatSqrt | LongToFloat | LongToDouble | DoubleToFloat | DoubleToHalf => Self::plain(90),
            FloatAdd | FloatSub | FloatMul => Self::plain(55),
            FloatNeg | FloatAbs => Self::plain(1),
            _ if op.kind() == Kind::Word && op.cost() == 1 => Self::plain(1),
            _ => Self::plain(15),
        }
    }

    pub fn plain(operations: u64) -> Self {
        Self { work: operations, size: operations, ..Self::default() }
    }

    /// A loop with this as its body. To a driver that counts turns, the test that ends it is one more.
    pub fn repeated(self, turns: u64) -> Self {
        let scale = |figure: u64| figure.saturating_add(1).saturating_mul(turns);
        let turns = scale(self.turns).saturating_add(1 + self.loops);
        Self { work: scale(self.work), turns, size: self.size + 4, loops: self.loops + 1 }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (work, turns) = (self.work.saturating_add(other.work), self.turns.saturating_add(other.turns));
        Self { work, turns, size: self.size + other.size, loops: self.loops + other.loops }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}
