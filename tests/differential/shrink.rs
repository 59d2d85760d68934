//! Programs as a proptest strategy, shrunk by editing their trees.
//!
//! An edit may leave a name undefined. The product then refuses the program, which is another
//! failure than the one being shrunk, so the edit is undone.

use crate::generate;
use crate::tree::{Action, Expr, Kind, Program, Shape, Statement, Used};
use crate::value::{INTEGER, Type, Value};
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

/// Any well-typed program up to a size.
#[derive(Debug)]
pub struct Programs {
    pub size: usize,
}

impl Strategy for Programs {
    type Tree = Shrinking;
    type Value = Program;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let program = generate::program(runner.new_rng(), self.size);
        Ok(Shrinking { failing: program.clone(), trial: program, edit: 0, has_shrunk: false })
    }
}

/// Tries each edit in turn and keeps those after which the test still fails, until none does.
pub struct Shrinking {
    failing: Program,
    trial: Program,
    /// The number of the edit that made `trial` of `failing`.
    edit: usize,
    /// Whether this round of edits has kept any.
    has_shrunk: bool,
}

impl Shrinking {
    fn next_trial(&mut self) -> bool {
        self.trial = self.failing.clone();
        if (Editor { skip: self.edit }).program(&mut self.trial) {
            return true;
        }
        self.edit = 0;
        std::mem::take(&mut self.has_shrunk) && self.next_trial()
    }
}

impl ValueTree for Shrinking {
    type Value = Program;

    fn current(&self) -> Program {
        self.trial.clone()
    }

    fn simplify(&mut self) -> bool {
        self.failing = self.trial.clone();
        self.has_shrunk = true;
        self.next_trial()
    }

    fn complicate(&mut self) -> bool {
        self.edit += 1;
        self.next_trial()
    }
}

/// Walks over the edits that can be made, and makes one. Each method says whether it did.
struct Editor {
    skip: usize,
}

impl Editor {
    /// Whether the edit in hand is the one to make.
    fn is_due(&mut self) -> bool {
        self.skip = self.skip.wrapping_sub(1);
        self.skip == usize::MAX
    }

    /// Offers each of `options` in place of `old`.
    fn replace<T>(&mut self, old: &mut T, options: impl IntoIterator<Item = T>) -> bool {
        options.into_iter().find(|_| self.is_due()).map(|new| *old = new).is_some()
    }

    fn program(&mut self, program: &mut Program) -> bool {
        let used = Used::of(program);
        let tables = program.tables.iter_mut().zip(used.tables).filter(|(_, used)| *used);
        let functions = program.functions.iter_mut().zip(used.functions).filter(|(_, used)| *used);
        let mut blocks = vec![&mut program.main, &mut program.init];
        blocks.extend(functions.map(|(function, _)| &mut function.body));
        blocks.iter_mut().any(|block| self.statements(block))
            || tables.into_iter().any(|(table, _)| self.shape(&mut table.shape))
            || blocks.iter_mut().any(|block| self.expressions(block))
    }

    fn shape(&mut self, shape: &mut Shape) -> bool {
        let fewer = |count: usize| [1, 2, 3, 17, count / 2].into_iter().filter(move |fewer| (1..count).contains(fewer));
        match shape {
            Shape::Counted { rows, .. } => match rows.kind {
                Kind::Literal(Value::Integer(count)) => self.replace(rows, fewer(count as usize).map(row_count)),
                _ => self.replace(rows, fewer(4096).map(row_count)),
            },
            Shape::Lattice { axes, .. } => axes.iter_mut().any(|(size, _)| self.replace(size, fewer(*size))),
            Shape::Listed { rows, .. } => (0..rows.len()).find(|_| self.is_due()).map(|row| rows.remove(row)).is_some(),
            Shape::Record { .. } => false,
        }
    }

    /// Drops a statement, or puts one of its blocks in its place.
    fn statements(&mut self, block: &mut Vec<Statement>) -> bool {
        for place in (0..block.len()).rev() {
            let options = std::iter::once(vec![]).chain(block[place].blocks.clone());
            if let Some(statements) = options.into_iter().find(|_| self.is_due()) {
                block.splice(place..=place, statements);
                return true;
            }
        }
        block.iter_mut().any(|statement| {
            let can_drop = statement.filter.is_some() && statement.operands.iter().any(|expr| expr.rows.is_some());
            (can_drop && self.replace(&mut statement.filter, [None]))
                || statement.blocks.iter_mut().any(|block| self.statements(block))
        })
    }

    fn expressions(&mut self, block: &mut [Statement]) -> bool {
        block.iter_mut().any(|statement| {
            let edited = match (statement.action, &mut statement.operands[..]) {
                (Action::Assign(_), [target, value]) => self.expr(value, target.rows.is_some()) || self.target(target),
                (Action::Sort(_), [Expr { kind: Kind::Random { .. }, .. }]) => false,
                (Action::Call, [call]) => self.operands(call),
                (_, operands) => operands.iter_mut().any(|operand| self.expr(operand, false)),
            };
            edited
                || statement.filter.as_mut().is_some_and(|filter| self.expr(filter, false))
                || statement.blocks.iter_mut().any(|block| self.expressions(block))
        })
    }

    /// Edits only the indices in an assignment's target.
    fn target(&mut self, target: &mut Expr) -> bool {
        match &mut target.operands[..] {
            [whole, index] => self.expr(index, false) || self.target(whole),
            [whole] => self.target(whole),
            _ => false,
        }
    }

    /// Puts a literal, or something from inside it, in an expression's place.
    fn expr(&mut self, expr: &mut Expr, may_be_single: bool) -> bool {
        let fits = |new: &Expr| new.ty == expr.ty && (new.rows == expr.rows || (may_be_single && new.rows.is_none()));
        let mut options = vec![];
        if !matches!(expr.kind, Kind::Literal(_)) {
            if let Type::Scalar(scalar) = expr.ty {
                options.extend([0, 1].map(|number| Expr::literal(&expr.ty, scalar.number(number))));
            } else if !matches!(expr.ty, Type::Array(..)) {
                options.push(Expr::literal(&expr.ty, expr.ty.zero()));
            }
        }
        let mut keep = |inner: &Expr| {
            options.extend(fits(inner).then(|| inner.clone()));
            false
        };
        expr.operands.iter().any(|operand| operand.contains(&mut keep));
        options.retain(fits);
        self.replace(expr, options) || self.operands(expr)
    }

    fn operands(&mut self, expr: &mut Expr) -> bool {
        let is_by_row =
            matches!(expr.kind, Kind::Binary(_) | Kind::Choose | Kind::Library(_) | Kind::Struct(_) | Kind::Vector);
        let has_spare_column = is_by_row && expr.operands.iter().filter(|operand| operand.rows.is_some()).count() > 1;
        expr.operands.iter_mut().any(|operand| self.expr(operand, has_spare_column))
    }
}

fn row_count(count: usize) -> Expr {
    Expr::literal(&INTEGER, Value::Integer(count as i32))
}
