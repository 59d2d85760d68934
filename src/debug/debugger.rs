//! The debugger's commands.

use super::breakpoints::{Breakpoint, Breakpoints, Seen};
use super::show::{listing, one_line, show};
use super::timeline::{Halt, Lookout, Position, Timeline};
use crate::check::{Checked, counted};
use crate::conform::digest::columns;
use crate::float_mode::with_standard_floats;
use crate::source::Span;
use crate::{CpuOptions, Data, Engine, Error, MAX_STEP, Model, Simulation};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Each command, its short form, its arguments and what it does.
const COMMANDS: [(&str, &str, &str, &str); 13] = [
    ("step", "s", "[N]", "run one step, or N"),
    ("next", "n", "[N]", "run one statement, or N"),
    ("continue", "c", "", "run until a breakpoint, a watch or a fault; Ctrl-C stops it"),
    ("back", "", "[N]", "go back one step, or N"),
    (
        "break",
        "b",
        "LINE | if EXPR",
        "stop before a line, or after a step at which EXPR holds in any row; alone, list them",
    ),
    ("watch", "w", "EXPR", "stop after a step that changes EXPR"),
    ("delete", "d", "[N]", "delete breakpoint or watch N, or all of them"),
    ("print", "p", "EXPR", "show any expression, with the procedure's locals"),
    ("explain", "e", "t.x[ROW] | r.x", "show the statement that last wrote a value, and how it computed it"),
    ("set", "", "TARGET = EXPR", "write any state"),
    ("list", "l", "[LINE]", "show the source around here, or around a line"),
    ("help", "h", "", "show this"),
    ("quit", "q", "", "leave"),
];

/// With nothing to stop it, `continue` stops at the next multiple of this many steps.
const IDLE_STEPS: u32 = 100;

/// Lines shown on each side by `list`.
const LIST_REACH: usize = 7;

/// A simulation on the CPU that can be stopped between statements, inspected, and taken back.
pub struct Debugger {
    timeline: Timeline,
    breakpoints: Breakpoints,
    /// The step at which `continue` stops in any case.
    last_step: Option<u32>,
    interrupt: Arc<AtomicBool>,
}

impl Debugger {
    /// Runs `init`, and says where that has left it. `continue` stops after `steps` more, if they are given.
    pub fn start(model: Model, options: &CpuOptions, steps: Option<u32>) -> Result<(Self, String), Error> {
        let simulation = Simulation::before_init(model, |planes| Engine::Cpu(options.clone()).backends(planes))?;
        let step = simulation.steps_done();
        let position = if simulation.awaits_init() { Position::BEFORE_INIT } else { Position::after(step) };
        let (timeline, last_step) =
            (Timeline::new(simulation, position)?, steps.map(|steps| step.saturating_add(steps)));
        let mut debugger = Self { timeline, breakpoints: Breakpoints::default(), last_step, interrupt: Arc::default() };
        let text = debugger.run_to(Position::after(step))?;
        Ok((debugger, text))
    }

    /// Setting this stops a running command.
    pub fn interrupt(&self) -> Arc<AtomicBool> {
        self.interrupt.clone()
    }

    /// The commands, and the names in the program, for completion.
    pub fn vocabulary(&self) -> (Vec<String>, Vec<String>) {
        let program = self.timeline.simulation.model.tree();
        let tables = program.tables.iter().map(|table| &table.name);
        let declared = tables.chain(program.constants.iter().map(|constant| &constant.name));
        let names = declared.chain(program.functions.iter().map(|function| &function.name)).cloned();
        (
            COMMANDS.map(|command| command.0.to_owned()).into(),
            names.chain(columns(program).into_iter().map(|column| column.0)).collect(),
        )
    }

    /// Carries out one line, and gives its output with ANSI colours, or `None` if it is time to leave.
    /// After an error the debugger is still usable.
    pub fn command(&mut self, line: &str) -> Result<Option<String>, Error> {
        with_standard_floats(|| self.carry_out(line))
    }

    fn carry_out(&mut self, line: &str) -> Result<Option<String>, Error> {
        let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let (word, rest) = line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
        if line.is_empty() || line.starts_with('#') || line.starts_with("//") {
            return Ok(Some(String::new()));
        }
        let &(name, _, arguments, _) =
            COMMANDS.iter().find(|command| [command.0, command.1].contains(&word)).ok_or_else(|| unknown(word))?;
        let usage = || Error::Input(format!("write `{}`", format!("{name} {arguments}").trim_end()));
        let number = || if rest.is_empty() { Ok(None) } else { rest.parse::<u32>().map(Some).map_err(|_| usage()) };
        self.interrupt.store(false, Ordering::Relaxed);
        Ok(Some(match name {
            "watch" | "print" | "explain" | "set" if rest.is_empty() => return Err(usage()),
            "continue" if !rest.is_empty() => return Err(usage()),
            "step" => self.step(number()?.unwrap_or(1))?,
            "next" => self.next(number()?.unwrap_or(1))?,
            "continue" => self.resume()?,
            "back" => self.back(number()?.unwrap_or(1))?,
            "break" => match rest.strip_prefix("if").filter(|condition| condition.starts_with([' ', '\t', '('])) {
                Some(condition) => self.break_if(condition.trim())?,
                None if rest.is_empty() => self.list_breakpoints(),
                None => self.break_at(rest.parse().map_err(|_| usage())?)?,
            },
            "watch" => self.watch(rest)?,
            "delete" if self.breakpoints.delete(number()?.map(|number| number as usize)) => "deleted\n".to_owned(),
            "delete" => {
                return Err(Error::Input("there is no such breakpoint or watch; `break` lists them".to_owned()));
            }
            "print" => show(&self.print(rest)?) + "\n",
            "explain" => {
                let expr = self.model().parse("explain", rest, Checked::expression)?;
                self.timeline.explain(&expr)?
            }
            "set" => self.set(rest)?,
            "list" => self.list(number()?),
            "help" => help(),
            _ => return Ok(None),
        }))
    }

    fn model(&mut self) -> &mut Model {
        &mut self.timeline.simulation.model
    }

    fn step(&mut self, count: u32) -> Result<String, Error> {
        let Some(more) = count.checked_sub(1) else { return Ok(self.whereabouts()) };
        self.run_to(Position::after(self.timeline.position().next_step().saturating_add(more)))
    }

    fn next(&mut self, count: u32) -> Result<String, Error> {
        let here = self.timeline.position();
        let ran = if here.is_between_steps() { 0 } else { here.ran };
        self.run_to(Position { step: here.next_step(), ran: ran.saturating_add(count) })
    }

    fn resume(&mut self) -> Result<String, Error> {
        let next = self.timeline.position().next_step();
        let idle = self.breakpoints.all().next().is_none().then(|| next.max(1).next_multiple_of(IDLE_STEPS));
        self.run_to(Position::after(self.last_step.filter(|last| *last >= next).or(idle).unwrap_or(MAX_STEP)))
    }

    fn run_to(&mut self, target: Position) -> Result<String, Error> {
        let (statements, condition) = (self.breakpoints.statements(), self.breakpoints.condition());
        let interrupt = Some(&self.interrupt);
        let lookout = Lookout {
            is_live: true,
            breakpoints: &statements,
            until: condition.as_ref(),
            interrupt,
            ..Lookout::default()
        };
        let halt = self.timeline.advance(target.min(Position::after(MAX_STEP)), lookout)?;
        let report = self.breakpoints.report(&mut self.timeline, matches!(halt, Halt::Breakpoint | Halt::Until));
        let cause = match halt {
            Halt::Fault(fault) => Error::Fault(fault).render(true) + "\n",
            Halt::Interrupted => "interrupted\n".to_owned(),
            _ => String::new(),
        };
        Ok(cause + &report + &self.whereabouts())
    }

    fn back(&mut self, count: u32) -> Result<String, Error> {
        let here = self.timeline.position();
        let start = self.timeline.landmarks()[0];
        let earliest = if here < Position::after(0) { start } else { Position::after(start.step) };
        let target = here.step.checked_sub(count).map_or(earliest, Position::after).clamp(earliest, here);
        let undone = self.timeline.rewind(target)?;
        let mut note = if undone > 0 { format!("undid {}\n", counted(undone, "later edit")) } else { String::new() };
        if here.step - target.step < count {
            note += "the run starts here\n";
        }
        Ok(note + &self.breakpoints.report(&mut self.timeline, false) + &self.whereabouts())
    }

    fn break_at(&mut self, line: u32) -> Result<String, Error> {
        let (description, breakpoint) = Breakpoint::at_line(self.model(), line as usize)?;
        Ok(format!("breakpoint {}: {description}\n", self.breakpoints.add(description.clone(), breakpoint)))
    }

    fn break_if(&mut self, text: &str) -> Result<String, Error> {
        let (condition, description) =
            (self.model().parse("break", text, Checked::condition)?, format!("if {}", one_line(text)));
        Ok(format!(
            "breakpoint {}: {description}\n",
            self.breakpoints.add(description.clone(), Breakpoint::when(condition))
        ))
    }

    fn watch(&mut self, text: &str) -> Result<String, Error> {
        let value = self.model().parse("watch", text, Checked::expression)?;
        let seen = Seen::of(&mut self.timeline, &value)?;
        let now = format!("{}\nnow {}\n", one_line(text), seen.shown);
        Ok(format!("watch {}: {now}", self.breakpoints.add(one_line(text), Breakpoint::Watch { value, seen })))
    }

    fn list_breakpoints(&self) -> String {
        let line = |(number, description, breakpoint): (usize, &String, &Breakpoint)| {
            format!(
                "{} {number}: {description}\n",
                if matches!(breakpoint, Breakpoint::Watch { .. }) { "watch" } else { "breakpoint" }
            )
        };
        self.breakpoints
            .all()
            .map(line)
            .reduce(|text, line| text + &line)
            .unwrap_or_else(|| "no breakpoints\n".to_owned())
    }

    /// Within a step, locals exist only in the routine, so the step runs again with the expression in it.
    fn print(&mut self, text: &str) -> Result<Data, Error> {
        let Some(next) = self.timeline.next.clone() else {
            let query = self.model().query("print", text)?;
            return self.timeline.simulation.evaluate(&query);
        };
        let check = |checked: &Checked, sources: &_, source| {
            checked.expression_within(sources, source, next.procedure, next.span)
        };
        let expr = self.model().parse("print", text, check)?;
        self.timeline.inspect(next.span, &expr)
    }

    fn set(&mut self, text: &str) -> Result<String, Error> {
        let statement = self.model().parse("set", text, Checked::statement)?;
        self.timeline.edit(statement)?;
        Ok(self.breakpoints.report(&mut self.timeline, false))
    }

    /// The statement that runs next.
    fn upcoming(&self) -> Option<Span> {
        let program = self.timeline.simulation.model.tree();
        let first = || Some(program.functions[program.main?].body.first()?.span);
        self.timeline.next.as_ref().map(|next| next.span).or_else(first)
    }

    fn list(&self, line: Option<u32>) -> String {
        let (sources, marked) = (&self.timeline.simulation.model.sources, self.upcoming().unwrap_or_default());
        listing(sources, marked, line.map_or(sources.line_and_column(marked).0, |line| line as usize), LIST_REACH)
    }

    fn whereabouts(&self) -> String {
        let (sources, here) = (&self.timeline.simulation.model.sources, self.timeline.position());
        let step = if here.step == 0 { "init".to_owned() } else { format!("step {}", here.step) };
        match &self.timeline.next {
            Some(next) => {
                let line = listing(sources, next.span, sources.line_and_column(next.span).0, 0);
                format!("in {step}, before {}\n{line}", sources.location(next.span))
            }
            None => format!("after {step}\n"),
        }
    }
}

fn help() -> String {
    let line = |(name, short, arguments, purpose): (&str, &str, &str, &str)| {
        format!("{:24}{short:3}{purpose}\n", format!("{name} {arguments}"))
    };
    COMMANDS.map(line).concat()
}

fn unknown(word: &str) -> Error {
    let nearest = COMMANDS.iter().map(|command| (strsim::damerau_levenshtein(word, command.0), command.0)).min();
    let advice = nearest
        .filter(|(distance, _)| *distance <= 2)
        .map_or("`help` lists them".to_owned(), |(_, name)| format!("did you mean `{name}`?"));
    Error::Input(format!("there is no command `{}`; {advice}", one_line(word)))
}
