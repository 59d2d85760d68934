//! Writes a page that runs a program in a browser, through WebGPU.
//!
//! The page holds the plans and the self-test of [`crate::gpu`] as data, and `web/live/` replays them.
//! `web/live/page.d.ts` describes the data from the other side.

mod routine;
mod settings;
mod state;
mod widgets;

use crate::gpu::{SelfTest, Target};
use crate::ir::lower::Job;
use crate::panels::{self, html};
use crate::{DEFAULT_MAX_TURNS, Error, Model, Setup};
use routine::Routine;
use serde::Serialize;
use settings::{Setting, Settings};
use state::{Start, Table};
use widgets::LiveWidget;

macro_rules! modules {
    ($($name:literal),*) => { [$(include_str!(concat!("../../web/live/", $name, ".js"))),*] };
}

/// Each comes after those that it imports.
const MODULES: [&str; 11] = modules![
    "queue",
    "runner",
    "device",
    "scalars",
    "simulation",
    "commands",
    "widgets",
    "player",
    "controls",
    "notices",
    "main"
];

#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    version: &'static str,
    source: &'a str,
    /// The arguments with which `lusine-interp` starts the same run.
    arguments: Vec<String>,
    self_test: SelfTest,
    start: Vec<Start>,
    tables: Vec<Table>,
    settings: Vec<Setting>,
    read_after_start: Vec<u32>,
    followers: Vec<Routine>,
    init: Routine,
    step: Routine,
    widgets: Vec<LiveWidget>,
}

/// See [`Model::into_page`].
pub fn write(mut model: Model, setup: &Setup, program: &[&str]) -> Result<String, Error> {
    if setup.until.is_some() || setup.resume.is_some() {
        return Err(Error::Input(
            "a page starts from `init` and runs on, so leave `resume` and `until` out".to_owned(),
        ));
    }
    let widgets = panels::describe(&mut model)?;
    let given: Vec<_> = setup.all_assignments(model.program())?.iter().map(|given| given.statement().clone()).collect();
    let (model, start) = state::before_init(model)?;
    let Settings { list: settings, followers } = Settings::of(&model, &given)?;
    let followers = followers.iter().map(|statement| Routine::of(&model, Job::Execute(statement)));
    let name = model.sources.name(0);
    let page = Page {
        title: name.rsplit(['/', '\\']).next().unwrap_or(name),
        version: env!("CARGO_PKG_VERSION"),
        source: model.sources.contents(0),
        arguments: arguments(program, setup),
        self_test: SelfTest::new(&Target::default()),
        start,
        tables: state::tables(&model),
        settings,
        read_after_start: settings::read_after_start(&model),
        followers: followers.collect::<Result<_, _>>()?,
        init: Routine::of(&model, Job::Init)?,
        step: Routine::of(&model, model.step_job())?,
        widgets: widgets.into_iter().map(|widget| LiveWidget::of(&model, widget)).collect::<Result<_, _>>()?,
    };
    Ok(html::page(page.title, &page, &script()))
}

/// The modules as one, which then has nothing to import.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

fn arguments(program: &[&str], setup: &Setup) -> Vec<String> {
    let size = |(name, extent): &(String, Vec<u32>)| {
        format!("{name}={}", extent.iter().map(u32::to_string).collect::<Vec<_>>().join("x"))
    };
    let max_turns = (setup.max_turns != DEFAULT_MAX_TURNS).then(|| setup.max_turns.to_string());
    let options = [
        (
            "--set",
            setup
                .settings
                .iter()
                .cloned()
                .chain(setup.assignments.iter().map(|given| given.text().to_owned()))
                .collect(),
        ),
        ("--seed", setup.seed.iter().map(u64::to_string).collect()),
        ("--size", setup.sizes.iter().map(size).collect()),
        ("--load", setup.loads.iter().map(|(name, file)| format!("{name}={}", file.display())).collect()),
        ("--rename", setup.renames.iter().map(|(field, header)| format!("{field}={header}")).collect()),
        ("--assert", setup.assertions.clone()),
        ("--max-turns", max_turns.into_iter().collect()),
    ];
    let options =
        options.into_iter().flat_map(|(name, values)| values.into_iter().flat_map(|value| [name.into(), value]));
    program.iter().map(|&argument| argument.to_owned()).chain(options).collect()
}
