//! What backends may assume. They take only a [`Routine`], and validation is the only way to make one.
//!
//! - Every value is below [`Draft::values`], is defined once, and is visible where it is used.
//! - Constants and the step number are defined in the outermost block.
//! - Every operation and effect has as many arguments and results as it should.
//! - Every plane exists. One that a pass writes at its own row has a word for each row of its capacity.
//! - `Store`, `StoreIndexed`, `Stop`, `Scan`, `RunningSum` and `Order` are single, and an inner `Each` only reduces.
//! - No plane is the target of two effects of a pass, and no pass reads a plane that it places rows in.
//! - An array is made inside an `Each`, and used only as an array. Only its own `Each` uses a variable one.
//! - The offset of a shift is the same for every row.
//! - Whatever else the comment on an instruction says of its fields.

use super::varying::varying_values;
use super::{Draft, Each, Edge, Effect, Inst, Number, Plane, Reduction, SHORT_ARRAY, ScatterOp, Shift, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Deref;

/// Code that a backend can run. It keeps every rule that this module lists.
#[derive(Clone, Debug)]
pub struct Routine(Draft);

impl Deref for Routine {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.0
    }
}

/// The first rule that a draft breaks. No program should lead to one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR: {0}")]
pub struct Invalid(String);

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(Invalid(format!($($message)*)));
        }
    }};
}

impl Draft {
    /// Checks it for a state whose planes have these lengths.
    pub fn validate(self, state: &[u32]) -> Result<Routine, Invalid> {
        let Draft { body, values, scratch, outputs } = &self;
        require!(*outputs as usize <= scratch.len(), "there are more outputs than scratch planes");
        let mut validator = Validator {
            state,
            scratch,
            status: vec![Status::Undefined; *values as usize],
            visible: Vec::new(),
            arrays: FxHashMap::default(),
            offsets: Vec::new(),
            depth: 0,
        };
        for inst in body {
            match *inst {
                Inst::Constant { out, .. } => validator.define(out, Status::Constant)?,
                Inst::Step { out } => validator.define(out, Status::Visible)?,
                _ => validator.inst(inst)?,
            }
        }
        Ok(Routine(self))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Undefined,
    Constant,
    Visible,
    Array,
    OutOfScope,
}

struct Validator<'a> {
    state: &'a [u32],
    scratch: &'a [u32],
    status: Vec<Status>,
    /// The values that are in scope, in the order of their definitions.
    visible: Vec<Value>,
    /// The depth at which each variable array is made.
    arrays: FxHashMap<Value, usize>,
    /// The offsets in the current pass that are not constants.
    offsets: Vec<Value>,
    /// How many `Each`s are open.
    depth: usize,
}

type Checked = Result<(), Invalid>;

impl Validator<'_> {
    fn inst(&mut self, inst: &Inst) -> Checked {
        let is_single = self.depth == 0;
        match inst {
            Inst::Constant { out, .. } | Inst::Step { out } => {
                Err(Invalid(format!("{out} is not in the outermost block")))
            }
            Inst::Apply { op, arguments, outs } => {
                require!(
                    (arguments.len(), outs.len()) == (op.inputs(), op.outputs()),
                    "{op:?} has the wrong number of words"
                );
                self.plain(inst)
            }
            Inst::Pick { index: _, options, out } => {
                let are_constants = options.iter().all(|option| self.status_of(*option) == Status::Constant);
                require!(
                    !options.is_empty() && (options.len() <= SHORT_ARRAY || are_constants),
                    "{out} has {} options",
                    options.len()
                );
                self.plain(inst)
            }
            Inst::Array { words, is_variable, out } => {
                require!(!is_single && !words.is_empty(), "the array {out} is empty or in single code");
                if *is_variable {
                    self.arrays.insert(*out, self.depth);
                }
                self.read(words)?;
                self.define(*out, Status::Array)
            }
            Inst::LoadElement { array, index, out } => {
                self.array(*array)?;
                self.read(&[*index])?;
                self.define(*out, Status::Visible)
            }
            Inst::StoreElement { array, index, value } => {
                require!(self.arrays.contains_key(array), "{array} is not a variable array");
                self.array(*array)?;
                self.read(&[*index, *value])
            }
            Inst::Neighbour { row: _, shift, out } => {
                require!(!shift.edges.contains(&Edge::Open), "{out} may be past an open edge");
                self.shift(shift)?;
                self.plain(inst)
            }
            Inst::LoadNeighbour { plane, row: _, shift, outside: _, out } => {
                let cells = self.shift(shift)?;
                require!(self.length(*plane)? >= cells, "{plane} is shorter than the lattice of {out}");
                self.plain(inst)
            }
            Inst::Load { plane, row: _, out: _ } => self.length(*plane).and_then(|_| self.plain(inst)),
            Inst::LoadIndexed { planes, index: _, row: _, out: _ } => {
                self.alike(planes).and_then(|()| self.plain(inst))
            }
            Inst::Check { failed: _, site: _, operands: _ } => self.plain(inst),
            Inst::When { condition, body } => {
                self.read(&[*condition])?;
                body.iter().try_for_each(|inst| self.inst(inst))
            }
            Inst::Loop(repeat) => {
                let super::Loop { carried, body, again, turns, most_turns } = &**repeat;
                require!(*turns != Some(0) && *most_turns != Some(0), "a loop has no turns");
                carried.iter().try_for_each(|word| self.read(&[word.first]))?;
                self.scoped(carried.iter().map(|word| word.current), body, |validator| {
                    carried.iter().try_for_each(|word| validator.read(&[word.next]))?;
                    validator.read(&[*again])
                })?;
                carried.iter().try_for_each(|word| self.define(word.out, Status::Visible))
            }
            Inst::Each(each) => self.each(inst, each),
            _ if !is_single => Err(Invalid("an Each holds an instruction that must be single".into())),
            Inst::Stop { condition: _ } => self.plain(inst),
            Inst::Store { plane, row: _, value: _ } => self.length(*plane).and_then(|_| self.plain(inst)),
            Inst::StoreIndexed { planes, index: _, row: _, value: _ } => {
                self.alike(planes).and_then(|()| self.plain(inst))
            }
            Inst::Scan { rows, input, low, high } => {
                self.distinct_scratch(&[&[*input, *low], high.as_slice()].concat())?;
                self.read(&[*rows])
            }
            Inst::RunningSum { number, rows, terms, sums } => {
                let is_floating = matches!(number, Number::Float | Number::Half | Number::Double);
                require!(
                    is_floating && [terms.len(), sums.len()] == [number.words(); 2],
                    "a RunningSum has the wrong words"
                );
                self.distinct_scratch(&[&terms[..], sums].concat())?;
                self.read(&[*rows])
            }
            Inst::Order { rows, keys, order } => {
                require!((1..=2).contains(&keys.len()), "an Order has {} keys", keys.len());
                self.distinct_scratch(&[&keys[..], &[*order]].concat())?;
                self.read(&[*rows])
            }
        }
    }

    fn each(&mut self, inst: &Inst, each: &Each) -> Checked {
        let Each { rows, capacity, row, body, effects } = each;
        require!(i32::try_from(*capacity).is_ok(), "the Each of {row} has 2^31 rows or more");
        self.read(&[*rows])?;
        self.depth += 1;
        self.scoped([*row], body, |validator| effects.iter().try_for_each(|effect| validator.effect(effect, each)))?;
        self.depth -= 1;
        let mut targets = FxHashSet::default();
        for plane in effects.iter().flat_map(Effect::planes) {
            require!(self.depth == 0, "an inner Each writes {plane}");
            require!(targets.insert(plane), "{plane} is the target of two effects");
        }
        if self.depth == 0 && !self.offsets.is_empty() {
            let varying = varying_values(each, []);
            let offset = self.offsets.drain(..).find(|offset| varying.contains(offset));
            require!(offset.is_none(), "the offset {offset:?} differs from row to row");
        }
        self.define_outs(inst)
    }

    fn effect(&mut self, effect: &Effect, each: &Each) -> Checked {
        match effect {
            Effect::Write { plane, value: _ } => {
                require!(self.length(*plane)? >= each.capacity, "{plane} is shorter than the pass that writes it");
            }
            Effect::Place { plane, row: _, value: _, keep: _ } => {
                self.length(*plane)?;
                let mut is_read = false;
                each.body
                    .iter()
                    .for_each(|inst| inst.walk(&mut |inst| inst.reads(&mut |read| is_read |= read == *plane)));
                require!(!is_read, "a pass reads {plane} and places rows in it");
            }
            Effect::Reduce { reduction, arguments, keep: _, outs } => {
                let fits = match reduction {
                    Reduction::Sum(number) => arguments.len() == number.words(),
                    Reduction::Least => (1..=3).contains(&arguments.len()),
                };
                require!(
                    fits && outs.len() == reduction.results(arguments.len()),
                    "{reduction:?} has the wrong number of words"
                );
            }
            Effect::Scatter(super::Scatter { number, planes, row: _, arguments, op, keep: _, site: _ }) => {
                require!(
                    [planes.len(), arguments.len()] == [number.words(); 2],
                    "a scatter has the wrong number of words"
                );
                require!(*op != ScatterOp::Greatest || *number == Number::Bits, "only words have a greatest");
                self.alike(planes)?;
            }
        }
        let mut used = Vec::new();
        effect.uses(&mut |value| used.push(value));
        self.read(&used)
    }

    /// Checks a block that is given `parameters`, then calls `finish` while its values are still visible.
    fn scoped(
        &mut self,
        parameters: impl IntoIterator<Item = Value>,
        body: &[Inst],
        finish: impl FnOnce(&mut Self) -> Checked,
    ) -> Checked {
        let outer = self.visible.len();
        parameters.into_iter().try_for_each(|value| self.define(value, Status::Visible))?;
        body.iter().try_for_each(|inst| self.inst(inst))?;
        finish(self)?;
        self.visible.drain(outer..).for_each(|value| self.status[value.index()] = Status::OutOfScope);
        Ok(())
    }

    /// Checks the operands and results of an instruction that has no body and takes no array.
    fn plain(&mut self, inst: &Inst) -> Checked {
        let mut checked = Ok(());
        inst.uses(&mut |value| checked = checked.clone().and_then(|()| self.read(&[value])));
        checked.and_then(|()| self.define_outs(inst))
    }

    fn define_outs(&mut self, inst: &Inst) -> Checked {
        let mut checked = Ok(());
        inst.outs(&mut |value| checked = checked.clone().and_then(|()| self.define(value, Status::Visible)));
        checked
    }

    fn define(&mut self, value: Value, status: Status) -> Checked {
        require!(
            self.status.get(value.index()) == Some(&Status::Undefined),
            "{value} is defined twice, or is not below `values`"
        );
        self.status[value.index()] = status;
        self.visible.push(value);
        Ok(())
    }

    fn status_of(&self, value: Value) -> Status {
        self.status.get(value.index()).copied().unwrap_or(Status::Undefined)
    }

    fn read(&self, values: &[Value]) -> Checked {
        for &value in values {
            require!(
                matches!(self.status_of(value), Status::Constant | Status::Visible),
                "{value} is not a visible word"
            );
        }
        Ok(())
    }

    fn array(&self, array: Value) -> Checked {
        require!(self.status_of(array) == Status::Array, "{array} is not a visible array");
        require!(
            self.arrays.get(&array).is_none_or(|depth| *depth == self.depth),
            "an inner Each uses the variable {array}"
        );
        Ok(())
    }

    /// Gives the number of cells.
    fn shift(&mut self, shift: &Shift) -> Result<u32, Invalid> {
        let cells = shift.extent.iter().try_fold(1i32, |cells, &extent| cells.checked_mul(extent.try_into().ok()?));
        for offset in shift.offset {
            if self.depth > 0 && self.status_of(offset) != Status::Constant {
                self.offsets.push(offset);
            }
        }
        cells.map(|cells| cells as u32).ok_or_else(|| Invalid("a lattice has 2^31 cells or more".into()))
    }

    fn length(&self, plane: Plane) -> Result<u32, Invalid> {
        let length = match plane {
            Plane::State(index) => self.state.get(index as usize),
            Plane::Scratch(index) => self.scratch.get(index as usize),
        };
        length.copied().ok_or_else(|| Invalid(format!("there is no {plane}")))
    }

    /// Checks that there are some planes, all of one length.
    fn alike(&self, planes: &[Plane]) -> Checked {
        require!(!planes.is_empty(), "an instruction has no planes");
        for &plane in planes {
            require!(self.length(plane)? == self.length(planes[0])?, "{plane} and {} differ in length", planes[0]);
        }
        Ok(())
    }

    fn distinct_scratch(&self, planes: &[Plane]) -> Checked {
        for (place, plane) in planes.iter().enumerate() {
            require!(
                matches!(plane, Plane::Scratch(_)) && !planes[..place].contains(plane),
                "{plane} is not a scratch plane of its own"
            );
        }
        self.alike(planes)
    }
}

#[cfg(test)]
mod tests;
