//! The IR as text, for `emit`.

use super::{Block, Draft, Effect, Inst, Plane, Routine, ScatterOp, Shift, Value};
use std::fmt::{self, Display, Formatter};

impl Display for Routine {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Draft::fmt(self, f)
    }
}

impl Display for Draft {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, length) in self.scratch.iter().enumerate() {
            writeln!(f, "scratch{index}: {length} words")?;
        }
        block(f, &self.body, "")
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Plane {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Plane::State(index) => write!(f, "state{index}"),
            Plane::Scratch(index) => write!(f, "scratch{index}"),
        }
    }
}

impl Display for Shift {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "shifted by [{}] in {:?} {:?}", list(&self.offset), self.extent, self.edges)
    }
}

impl Display for Effect {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Effect::Write { plane, value } => write!(f, "write {plane} = {value}"),
            Effect::Place { plane, row, value, keep } => write!(f, "place {plane}[{row}] = {value} if {keep}"),
            Effect::Reduce { reduction, arguments, keep, outs } => {
                write!(f, "{} = reduce {reduction:?} {} if {keep}", list(outs), list(arguments))
            }
            Effect::Scatter(scatter) => {
                let (planes, terms) = (list(&scatter.planes), list(&scatter.arguments));
                let sign = match scatter.op {
                    ScatterOp::Add => "+",
                    ScatterOp::Subtract => "-",
                    ScatterOp::Greatest => "max",
                };
                let (number, row, keep) = (scatter.number, scatter.row, scatter.keep);
                write!(f, "scatter {number:?} {planes}[{row}] {sign}= {terms} if {keep}")
            }
        }
    }
}

fn list(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn block(f: &mut Formatter<'_>, body: &Block, indent: &str) -> fmt::Result {
    let inner = format!("{indent}  ");
    for inst in body {
        write!(f, "{indent}")?;
        match inst {
            Inst::Constant { word, out } => writeln!(f, "{out} = {word:#x}")?,
            Inst::Step { out } => writeln!(f, "{out} = step")?,
            Inst::Apply { op, arguments, outs } => writeln!(f, "{} = {op:?} {}", list(outs), list(arguments))?,
            Inst::Pick { index, options, out } => writeln!(f, "{out} = [{}][{index}]", list(options))?,
            Inst::Neighbour { row, shift, out } => writeln!(f, "{out} = {row} {shift}")?,
            Inst::LoadNeighbour { plane, row, shift, outside, out } => {
                writeln!(f, "{out} = {plane}[{row} {shift}] or {outside:#x}")?;
            }
            Inst::Array { words, is_variable, out } => {
                writeln!(f, "{out} = {}array [{}]", if *is_variable { "variable " } else { "" }, list(words))?;
            }
            Inst::LoadElement { array, index, out } => writeln!(f, "{out} = {array}[{index}]")?,
            Inst::StoreElement { array, index, value } => writeln!(f, "{array}[{index}] = {value}")?,
            Inst::LoadIndexed { planes, index, row, out } => writeln!(f, "{out} = [{}][{index}][{row}]", list(planes))?,
            Inst::StoreIndexed { planes, index, row, value } => {
                writeln!(f, "[{}][{index}][{row}] = {value}", list(planes))?;
            }
            Inst::Load { plane, row, out } => writeln!(f, "{out} = {plane}[{row}]")?,
            Inst::Store { plane, row, value } => writeln!(f, "{plane}[{row}] = {value}")?,
            Inst::Check { failed, .. } => writeln!(f, "fault if {failed}")?,
            Inst::Stop { condition } => writeln!(f, "stop if {condition}")?,
            Inst::When { condition, body } => {
                writeln!(f, "when {condition}")?;
                block(f, body, &inner)?;
            }
            Inst::Loop(repeat) => {
                writeln!(f, "loop")?;
                for word in &repeat.carried {
                    let (current, first, next, out) = (word.current, word.first, word.next, word.out);
                    writeln!(f, "{inner}{current} = {first}, then {next}; leaves {out}")?;
                }
                block(f, &repeat.body, &inner)?;
                writeln!(f, "{inner}again if {}", repeat.again)?;
            }
            Inst::Each(each) => {
                writeln!(f, "each {} below {} (at most {})", each.row, each.rows, each.capacity)?;
                block(f, &each.body, &inner)?;
                for effect in &each.effects {
                    writeln!(f, "{inner}{effect}")?;
                }
            }
            Inst::Scan { rows, input, low, high } => {
                let outputs: Vec<_> = [low].into_iter().chain(high).collect();
                writeln!(f, "{} = scan {input} below {rows}", list(&outputs))?;
            }
            Inst::RunningSum { number, rows, terms, sums } => {
                writeln!(f, "{} = running sum {number:?} {} below {rows}", list(sums), list(terms))?
            }
            Inst::Order { rows, keys, order } => writeln!(f, "{order} = order {} below {rows}", list(keys))?,
        }
    }
    Ok(())
}
