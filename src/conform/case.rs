//! Programs that state their own results in comments.
//!
//! A file holds one case, or several that each start with a line `//// name`. `docs/testing.md` lists the
//! comments. They count in order, and numbers compare by value, but -0 is not 0.

use crate::{Engine, Error, Program, Setup, Simulation, parse_size};
use serde_json::Value;

/// One program and what is expected of it.
#[derive(Clone, Debug)]
pub struct Case {
    /// Empty if the file has only this one.
    pub name: String,
    file: String,
    /// Blank lines stand for what precedes it, so that its line numbers are those of the file.
    text: String,
}

impl Case {
    /// The cases in the text of a file.
    pub fn split(file: &str, text: &str) -> Vec<Case> {
        let case =
            |name: &str, line| Case { name: name.trim().to_owned(), file: file.to_owned(), text: "\n".repeat(line) };
        let mut cases = vec![case("", 0)];
        for (number, line) in text.split_inclusive('\n').enumerate() {
            match line.strip_prefix("//// ") {
                Some(name) => cases.push(case(name, number + 1)),
                None => cases.last_mut().expect("there is a first case").text += line,
            }
        }
        // What comes before the first name is the file's introduction.
        cases.split_off(usize::from(cases.len() > 1))
    }

    /// Whether it gets as far as a backend.
    pub fn runs(&self) -> bool {
        self.comments("error").next().is_none()
    }

    /// Whether it needs other files.
    pub fn imports(&self) -> bool {
        self.text.lines().any(|line| line.starts_with("import "))
    }

    /// The same case, with more declarations at the end of its program.
    pub fn followed_by(&self, declarations: &str) -> Case {
        Case { text: format!("{}\n{declarations}", self.text), ..self.clone() }
    }

    /// Its program.
    pub fn program(&self) -> Result<Program, Error> {
        Program::from_text(&self.file, &self.text)
    }

    /// The set-up that it asks for.
    pub fn setup(&self, engine: Engine) -> Result<Setup, String> {
        let texts = |key| self.comments(key).map(|(_, text)| text);
        let mut setup = Setup { engine, settings: texts("set").map(str::to_owned).collect(), ..Setup::default() };
        setup.sizes = texts("size").map(parse_size).collect::<Result<_, _>>()?;
        setup.seed = texts("seed").last().map(number).transpose()?;
        setup.max_turns = texts("max-turns").last().map_or(Ok(setup.max_turns), number)?;
        Ok(setup)
    }

    /// Runs it, and says how it departs from its comments if it does.
    pub fn check(&self, engine: Engine) -> Result<(), String> {
        if ["expect", "fault", "error"].iter().all(|key| self.comments(key).next().is_none()) {
            return Err("the case expects nothing".to_owned());
        }
        let mut wrong = Vec::new();
        match self.run(&self.setup(engine)?, &mut wrong) {
            Err(error) => wrong.extend(self.judge(&error).err().map(|why| format!("{why}, but got:\n{error}"))),
            Ok(()) => wrong.extend(
                self.comments("fault")
                    .chain(self.comments("error"))
                    .map(|(line, text)| format!("line {line}: expected \"{text}\", but the program ran")),
            ),
        }
        if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n")) }
    }

    /// Each comment `// key: text`, with its line.
    pub fn comments(&self, key: &str) -> impl Iterator<Item = (usize, &str)> + use<'_> {
        let marker = format!("// {key}:");
        (1..).zip(self.text.lines()).filter_map(move |(line, text)| Some((line, text.split_once(&marker)?.1.trim())))
    }

    /// The step that the run has reached at a line.
    fn step_at(&self, line: usize) -> Result<u32, String> {
        self.comments("steps").take_while(|(at, _)| *at <= line).last().map_or(Ok(1), |(_, text)| number(text))
    }

    fn run(&self, setup: &Setup, wrong: &mut Vec<String>) -> Result<(), Error> {
        let mut simulation = Simulation::new(&self.program()?, setup)?;
        let advance = |simulation: &mut Simulation, line| {
            let steps = self.step_at(line).map_err(Error::Input)?.checked_sub(simulation.steps_done());
            simulation.step(steps.ok_or_else(|| Error::Input("the case's steps go backwards".to_owned()))?)
        };
        for (line, text) in self.comments("expect") {
            advance(&mut simulation, line)?;
            let malformed = || Error::Input(format!("line {line}: write `// expect: EXPR => JSON`"));
            let (expression, expected) = text.rsplit_once("=>").ok_or_else(malformed)?;
            let actual = simulation.read(expression)?.to_json();
            let [actual_json, expected_json] = [&actual, expected].map(serde_json::from_str);
            if !same(&actual_json.map_err(|_| malformed())?, &expected_json.map_err(|_| malformed())?) {
                wrong.push(format!("line {line}: {} is {actual}, not {}", expression.trim(), expected.trim()));
            }
        }
        advance(&mut simulation, usize::MAX).map(drop)
    }

    /// Says what was expected, if it is not this error.
    fn judge(&self, error: &Error) -> Result<(), String> {
        let (key, report) = match error {
            Error::Fault(fault) if fault.step == self.step_at(usize::MAX)? => ("fault", &fault.report),
            Error::Program(report) => ("error", report),
            _ => return Err("expected no failure of this kind or at this step".to_owned()),
        };
        let found: Vec<_> =
            report.diagnostics.iter().map(|diagnostic| (report.line(diagnostic), &diagnostic.message)).collect();
        if let Some((line, _)) = found.iter().find(|(line, _)| self.comments(key).all(|(at, _)| at != *line)) {
            return Err(format!("expected no {key} on line {line}"));
        }
        let is_found =
            |&(at, text): &(usize, &str)| found.iter().any(|(line, message)| *line == at && message.contains(text));
        // A report quotes the source, in which the comment that asks for a hint must not count.
        let rendered = error.to_string();
        let rendered: Vec<_> = rendered.lines().map(|line| line.split("// hint:").next().unwrap_or(line)).collect();
        let is_shown = |&(_, text): &(usize, &str)| rendered.iter().any(|line| line.contains(text));
        let missing = self.comments(key).find(|comment| !is_found(comment));
        match missing.or_else(|| self.comments("hint").find(|comment| !is_shown(comment))) {
            Some((line, text)) => Err(format!("line {line}: expected \"{text}\"")),
            None => Ok(()),
        }
    }
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{text}` is not a count"))
}

fn same(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64().map(f64::to_bits) == b.as_f64().map(f64::to_bits)
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => actual == expected,
    }
}
