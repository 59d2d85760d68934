//! `explain`: finds the statement that last wrote a value, and shows how it computed it.

use super::show::{one_line, show};
use super::timeline::{Lookout, Position, Run, Timeline};
use crate::check::program::{Expr, ExprKind, TableId};
use crate::check::types::{Scalar, Type};
use crate::ir::lower::tools::{LOG_WORDS, Note, NoteKind, Subject};
use crate::source::Diagnostic;
use crate::{Data, Error, Model, Query};
use rustc_hash::{FxHashMap, FxHashSet};

/// An explanation is cut off after this many lines.
const MOST_LINES: usize = 5000;

impl Timeline {
    pub fn explain(&mut self, expr: &Expr) -> Result<String, Error> {
        let (subject, here) = (self.subject(expr)?, self.position());
        let value = self.simulation.evaluate(&Query(expr.clone()))?;
        let found = self.find_writer(&subject);
        self.go_to(here)?;
        let model = &self.simulation.model;
        let heading = format!("{} = {}\n", one_line(model.sources.text(expr.span)), show(&value));
        Ok(heading
            + &found?.map_or("no statement has written it: it is as it was when the run started\n".to_owned(), |run| {
                render(model, &run, &value.ty)
            }))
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
        Ok(Subject { table, row: self.simulation.evaluate(&Query(row))?.planes[0][0], words, planes })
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
        // The log is that of the last step of its batch.
        if let Some(step) = self.wrote.filter(|step| self.last_run.as_ref().is_some_and(|run| run.step != *step)) {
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

fn render(model: &Model, run: &Run, ty: &Type) -> String {
    let length = run.outputs[0][0];
    if length > LOG_WORDS {
        return format!(
            "it was written in step {}, which computes more than the {LOG_WORDS} words that can be shown\n",
            run.step
        );
    }
    let nodes = parse(&run.lowered.notes, &run.outputs[1][..length as usize]);
    let is_writer =
        |node: &&Node| node.note.depth == 0 && !matches!(node.note.kind, NoteKind::Defines(_)) && node.words[0] != 0;
    let writer = nodes.iter().rfind(is_writer).expect("the run wrote the subject");
    let how = match &writer.note.kind {
        NoteKind::Scatters(source) => {
            let (count, first, source) = (writer.words[0], writer.words[1], &model.tree().tables[*source].name);
            let old = show(&Data::single(ty, &writer.words[2..]));
            format!("it was {old}, and {count} rows of {source} added to it; the first is row {first}:\n")
        }
        NoteKind::Inserts => "its row was inserted there\n".to_owned(),
        NoteKind::Moves => {
            format!("its row was moved there from row {}; go `back`, and explain that one\n", writer.words[1])
        }
        _ => String::new(),
    };
    let (span, when) = (writer.note.span, if run.step == 0 { "init".to_owned() } else { format!("step {}", run.step) });
    let text =
        format!("written in {when} by {}: {}\n{how}", model.sources.location(span), one_line(model.sources.text(span)));
    let mut tree = Tree { model, nodes: &nodes, text, lines: 0, expanded: FxHashSet::default() };
    tree.children(&writer.children, "");
    if tree.lines > MOST_LINES { format!("{}(cut off after {MOST_LINES} lines)\n", tree.text) } else { tree.text }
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
            NoteKind::Before(ty) => format!("before = {}", show(&Data::single(ty, words))),
            NoteKind::Turn => format!("turn {}", words[0] as i32),
            NoteKind::Draw { whole } => self.draw(words, *whole),
            NoteKind::Defines(_) | NoteKind::Statement { gives: true } => {
                self.expanded.insert(index);
                return self.giving(index, source);
            }
            _ => format!("line {}: {source}", self.model.sources.line_and_column(note.span).0),
        };
        (line, children.clone())
    }

    /// A statement stands for the value that it gives, which saves a line and a level.
    fn giving(&self, index: usize, source: String) -> (String, Vec<usize>) {
        let Node { note, children, .. } = &self.nodes[index];
        let line = format!("line {}: {source}", self.model.sources.line_and_column(note.span).0);
        match children.split_last().map(|(last, rest)| (&self.nodes[*last], rest)) {
            Some((Node { note: Note { kind: NoteKind::Value(ty), .. }, words, children }, rest)) => {
                (format!("{line}  gives {}", show(&Data::single(ty, words))), [rest, children].concat())
            }
            _ => (line, children.clone()),
        }
    }

    fn draw(&self, words: &[u32], whole: bool) -> String {
        let &[seed, step, key, index, part] = words else { unreachable!("a draw has five arguments") };
        let (which, block) =
            if whole { ("the words".to_owned(), index) } else { (format!("word {}", index & 3), index >> 2) };
        let stream = self.model.stream_name(key);
        format!("{which} of Philox at counter ({block}, 0, {step}, {part}), key ({seed}, {key:#010x}), stream {stream}")
    }
}
