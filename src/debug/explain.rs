//! `explain`: finds the statement that last wrote a value, and shows how it computed it.

use super::show::{one_line, show};
use super::timeline::{Lookout, Position, Run, Timeline};
use crate::check::counted;
use crate::check::program::{Binary, Expr, ExprKind, TableId};
use crate::check::types::{Scalar, Type};
use crate::ir::lower::tools::{LOG_WORDS, Note, NoteKind, Subject};
use crate::source::Diagnostic;
use crate::{Data, Error, Model};
use rustc_hash::{FxHashMap, FxHashSet};

/// An explanation is cut off after this many lines.
const MOST_LINES: usize = 5000;
/// Each move that is followed costs a replay.
const MOST_MOVES: usize = 32;

impl Timeline {
    pub fn explain(&mut self, expr: &Expr) -> Result<String, Error> {
        let (subject, here) = (self.subject(expr)?, self.position());
        let value = self.evaluate(expr.clone())?;
        let history = self.history(subject, &value.ty);
        self.go_to(here)?;
        Ok(format!("{} = {}\n{}", one_line(self.simulation.model.sources.text(expr.span)), show(&value), history?))
    }

    /// Follows a value back through the `sort`s and `erase`s that moved it, to the statement that wrote it.
    fn history(&mut self, mut subject: Subject, ty: &Type) -> Result<String, Error> {
        let mut text = String::new();
        for _ in 0..=MOST_MOVES {
            let Some(run) = self.find_writer(&subject)? else {
                return Ok(text + "no statement has written it: it is as it was when the run started\n");
            };
            let (lines, origin) = render(&self.simulation.model, &run, ty);
            text += &lines;
            let Some((position, row)) = origin else { return Ok(text) };
            self.go_to(position)?;
            subject.row = row;
        }
        Ok(text + "it was not followed further; go `back` to that step to see more\n")
    }

    fn subject(&mut self, expr: &Expr) -> Result<Subject, Error> {
        let model = &self.simulation.model;
        let Some((table, words, index)) = self.place(expr).filter(|_| expr.rows.is_none()) else {
            let diagnostic = Diagnostic::new(expr.span, "`explain` takes one stored value");
            return Err(self
                .simulation
                .model
                .error(diagnostic.hint("name a record's field, or one row of a column, as in `drops.at[17]`")));
        };
        let (planes, whole) = (model.pause, Expr::state(model.tree(), table));
        let Some((index, rows)) = index.zip(whole.rows) else { return Ok(Subject { table, row: 0, words, planes }) };
        let integer = Type::Scalar(Scalar::Integer);
        let row =
            index.derive(ExprKind::Gather(whole.derive(ExprKind::Row(rows), integer.clone()), index.clone()), integer);
        Ok(Subject { table, row: self.evaluate(row)?.planes[0][0], words, planes })
    }

    /// The table, the words of its rows and the index that an expression names, if it only reads them.
    fn place(&self, expr: &Expr) -> Option<(TableId, Vec<usize>, Option<Expr>)> {
        let within = |whole, words: &mut dyn Iterator<Item = usize>| {
            let (table, all, index) = self.place(whole)?;
            Some((table, words.map(|word| all.get(word).copied()).collect::<Option<_>>()?, index))
        };
        match &*expr.kind {
            ExprKind::State(table) => Some((*table, (0..expr.ty.words()).collect(), None)),
            ExprKind::Words(whole, words) => within(whole, &mut words.iter().copied()),
            ExprKind::Element(whole, index) => {
                let ExprKind::Literal(index) = &*index.kind else { return None };
                within(whole, &mut (index[0] as usize * expr.ty.words()..).take(expr.ty.words()))
            }
            ExprKind::Gather(column, index) => {
                let (table, words, None) = self.place(column)? else { return None };
                Some((table, words, Some(index.clone())))
            }
            _ => None,
        }
    }

    /// The run whose log has the last write, looking through the stretches between snapshots, latest first.
    fn find_writer(&mut self, subject: &Subject) -> Result<Option<Run>, Error> {
        let (lookout, mut end) = (Lookout { subject: Some(subject), ..Lookout::default() }, self.position());
        (self.wrote, self.last_run) = (None, None);
        for start in self.landmarks().into_iter().rev() {
            if start <= end && self.wrote.is_none() {
                self.replay(start, end, lookout)?;
                end = start;
            }
        }
        // The log is that of the last step of its batch, and counts statements only if that ran alone.
        if let Some(step) = self.wrote.filter(|_| self.last_run.as_ref().is_some_and(|run| run.steps > 1)) {
            // Arriving leaves a snapshot there, so that the next replay is of that step alone.
            self.go_to(Position::after(step - 1))?;
            self.replay(Position::after(step - 1), Position::after(step), lookout)?;
        }
        Ok(self.last_run.take())
    }
}

/// An entry of the log.
struct Node<'a> {
    note: &'a Note,
    words: &'a [u32],
    /// Its operands, or for a procedure's local, the statement that gave it its value.
    children: Vec<usize>,
}

/// The entries of a log, each after its children.
fn parse<'a>(notes: &'a [Note], mut log: &'a [u32]) -> Vec<Node<'a>> {
    let (mut nodes, mut open, mut definitions) = (Vec::<Node>::new(), Vec::new(), FxHashMap::default());
    while let Some(note) = log.split_off_first().map(|number| &notes[*number as usize])
        && let Some(words) = log.split_off(..note.words)
    {
        let siblings = open.iter().rposition(|node: &usize| nodes[*node].note.depth <= note.depth);
        let mut children = open.split_off(siblings.map_or(0, |last| last + 1));
        match &note.kind {
            NoteKind::Local(_, local) => children.extend(definitions.get(local)),
            NoteKind::Defines(local) => definitions.extend([(*local, nodes.len())]),
            _ => {}
        }
        open.push(nodes.len());
        nodes.push(Node { note, words, children });
    }
    nodes
}

/// The account of a write, and if that only moved the value, the moment before it and the row that had the value then.
fn render(model: &Model, run: &Run, ty: &Type) -> (String, Option<(Position, u32)>) {
    let length = run.outputs[0][0];
    if length > LOG_WORDS {
        let step = run.step;
        return (
            format!(
                "it was written in step {step}, which computes more than the {LOG_WORDS} words that can be shown\n"
            ),
            None,
        );
    }
    let nodes = parse(&run.lowered.notes, &run.outputs[1][..length as usize]);
    let is_writer =
        |node: &&Node| node.note.depth == 0 && !matches!(node.note.kind, NoteKind::Defines(_)) && node.words[0] != 0;
    let writer = nodes.iter().rfind(is_writer).expect("the run wrote the subject");
    let (span, when) = (writer.note.span, if run.step == 0 { "init".to_owned() } else { format!("step {}", run.step) });
    let cause = format!("in {when} by {}: {}\n", model.sources.location(span), one_line(model.sources.text(span)));
    let name = |table: &TableId| &model.tree().tables[*table].name;
    let how = match &writer.note.kind {
        NoteKind::Scatters(source, operator) => {
            let did = match operator {
                Some(Binary::Min) => "competed to lower it",
                Some(Binary::Max) => "competed to raise it",
                _ => "added to it",
            };
            let (rows, first) = (counted(writer.words[0] as usize, "row"), writer.words[1]);
            let old = show(&Data::single(ty, &writer.words[2..]));
            format!("it was {old}, and {rows} of {} {did}; the first is row {first}:\n", name(source))
        }
        NoteKind::Inserts(Some(source)) => {
            format!("its row was inserted, from row {} of {}:\n", writer.words[1], name(source))
        }
        NoteKind::Inserts(None) => "its row was inserted:\n".to_owned(),
        NoteKind::Moves => {
            let (row, started) = (writer.words[1], writer.words.get(2));
            let before = started.map(|started| (Position { step: run.step, ran: started.saturating_sub(1) }, row));
            return (format!("moved from row {row} {cause}"), before);
        }
        _ => String::new(),
    };
    let text = format!("written {cause}{how}");
    let mut tree = Tree { model, nodes: &nodes, text, lines: 0, expanded: FxHashSet::default() };
    tree.children(&writer.children, "");
    let ending = if tree.lines > MOST_LINES { format!("(cut off after {MOST_LINES} lines)\n") } else { String::new() };
    (tree.text + &ending, None)
}

struct Tree<'a> {
    model: &'a Model,
    nodes: &'a [Node<'a>],
    text: String,
    lines: usize,
    /// The definitions that have been shown once.
    expanded: FxHashSet<usize>,
}

impl Tree<'_> {
    fn children(&mut self, children: &[usize], indent: &str) {
        for (place, child) in children.iter().enumerate() {
            self.lines += 1;
            if self.lines > MOST_LINES {
                return;
            }
            let (branch, below) = if place + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let (line, children) = self.line(*child);
            self.text += &format!("{indent}{branch}{line}\n");
            self.children(&children, &format!("{indent}{below}"));
        }
    }

    /// A node's line, and the nodes to show under it.
    fn line(&mut self, index: usize) -> (String, Vec<usize>) {
        let Node { note, words, children } = &self.nodes[index];
        let source = one_line(self.model.sources.text(note.span));
        let line = match &note.kind {
            NoteKind::Local(ty, _) if children.iter().any(|definition| self.expanded.contains(definition)) => {
                return (format!("{source} = {} (as above)", show(&Data::single(ty, words))), Vec::new());
            }
            NoteKind::Value(ty) | NoteKind::Local(ty, _) => format!("{source} = {}", show(&Data::single(ty, words))),
            NoteKind::Filtered(ty) => {
                format!("{source} = {}, over the rows that `where` keeps", show(&Data::single(ty, words)))
            }
            NoteKind::Before(ty) => format!("before = {}", show(&Data::single(ty, words))),
            NoteKind::Turn => format!("turn {}", words[0] as i32),
            NoteKind::Draw { whole } => self.draw(words, *whole),
            NoteKind::Stream { name, place, who, turns } => {
                let (seed, (turns, whom)) =
                    (u64::from(words[1]) << 32 | u64::from(words[0]), words[2..].split_at(*turns));
                let stream = super::audit::stream_name(self.model, *name);
                let mut line = format!("draw {} of statement {} of stream {stream}", place.draw, place.statement);
                match (who, whom) {
                    (Some(ty), _) => line += &format!(", for who = {}", show(&Data::single(ty, whom))),
                    (None, [row]) => line += &format!(", for row {row}"),
                    (None, _) => {}
                }
                line.extend(turns.iter().map(|turn| format!(", in turn {turn}")));
                format!("{line}, with seed {seed}")
            }
            NoteKind::Defines(_) | NoteKind::Statement { gives: true } => {
                self.expanded.insert(index);
                return self.giving(index, source);
            }
            _ => format!("line {}: {source}", self.model.sources.line_and_column(note.span).0),
        };
        (line, self.written_children(index))
    }

    /// A node's operands. Those that the checker made up, such as a neighbour's cell, give way to their own.
    fn written_children(&self, index: usize) -> Vec<usize> {
        let is_value = |index: usize| matches!(self.nodes[index].note.kind, NoteKind::Value(_));
        let is_made_up = |child: usize| {
            is_value(index) && is_value(child) && self.nodes[child].note.span == self.nodes[index].note.span
        };
        let children = self.nodes[index].children.iter();
        children.flat_map(|&child| if is_made_up(child) { self.written_children(child) } else { vec![child] }).collect()
    }

    /// A statement stands for the value that it gives, which saves a line and a level.
    fn giving(&self, index: usize, source: String) -> (String, Vec<usize>) {
        let Node { note, children, .. } = &self.nodes[index];
        let line = format!("line {}: {source}", self.model.sources.line_and_column(note.span).0);
        match children.split_last().map(|(last, rest)| (&self.nodes[*last], rest)) {
            Some((Node { note: Note { kind: NoteKind::Value(ty) | NoteKind::Filtered(ty), .. }, words, .. }, rest)) => {
                let operands = self.written_children(children[rest.len()]);
                (format!("{line}  gives {}", show(&Data::single(ty, words))), [rest, &operands].concat())
            }
            _ => (line, children.clone()),
        }
    }

    fn draw(&self, words: &[u32], whole: bool) -> String {
        let &[seed, step, key, index, part] = words else { unreachable!("a draw has five arguments") };
        let (which, block) =
            if whole { ("the words".to_owned(), index) } else { (format!("word {}", index & 3), index >> 2) };
        let stream = super::audit::stream_name(self.model, key);
        format!("{which} of Philox at counter ({block}, 0, {step}, {part}), key ({seed}, {key:#010x}), stream {stream}")
    }
}
