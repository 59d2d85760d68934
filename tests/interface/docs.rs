//! Runs the `console` blocks of the README and the docs, and compares what they show.
//!
//! Each page starts in a new folder that has `programs/` and `docs/bugs/`. A `lusine` block whose first
//! line is `// NAME.lus` writes that file. In a `console` block, a line after `$ ` is a command, a line
//! after `(lusine) ` is typed at the debugger, and `...` stands for any lines. A command must succeed, unless
//! `$ echo $?` follows it and shows another exit status.

use crate::support::binary::Folder;
use std::fs::{self, File};
use std::path::Path;

const PROMPT: &str = "(lusine) ";
/// Stands for `$ echo $?`, so that the status stays with its command.
const STATUS: &str = "<status>";

#[test]
fn the_docs_show_what_the_commands_print() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let commands: usize = pages.chain([root.join("README.md")]).map(|page| follow(root, &page)).sum();
    assert!(commands >= 15, "only {commands} commands were found");
}

/// Gives the number of commands that it ran.
fn follow(root: &Path, page: &Path) -> usize {
    let (folder, mut commands) = (Folder::new(), 0);
    for programs in ["programs", "docs/bugs"] {
        fs::create_dir_all(folder.path(programs)).unwrap();
        for entry in fs::read_dir(root.join(programs)).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), folder.path(programs).join(entry.file_name())).unwrap();
        }
    }
    for block in fs::read_to_string(page).unwrap().split("\n```").skip(1).step_by(2) {
        if let Some(program) = block.strip_prefix("lusine\n") {
            let name = program.lines().next().and_then(|line| line.strip_prefix("// "));
            name.into_iter().filter(|name| name.ends_with(".lus")).for_each(|name| folder.write(name, program));
        }
        let block = block.replace("\n$ echo $?\n", &format!("\n{STATUS}"));
        for exchange in block.strip_prefix("console").into_iter().flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
            let (shown, status) = shown.split_once(STATUS).unwrap_or((shown, "0"));
            let (typed, expected): (Vec<_>, Vec<_>) = shown.lines().partition(|line| line.starts_with(PROMPT));
            let (output, code) = run(&folder, command, &typed.join("\n").replace(PROMPT, ""));
            let lines: Vec<_> = output.trim_end().lines().map(str::trim_end).collect();
            assert!(matches(&expected, &lines), "in {}, `{command}` prints:\n{output}", page.display());
            assert_eq!(code, status.trim().parse().ok(), "in {}, the exit status of `{command}`", page.display());
            commands += 1;
        }
    }
    commands
}

/// Standard output and standard error, as they come, and the exit status.
fn run(folder: &Folder, command: &str, input: &str) -> (String, Option<i32>) {
    let words = shlex::split(command).unwrap();
    assert_eq!(words[0], "lusine-interp");
    folder.write("input", input);
    let output = File::create(folder.path("output")).unwrap();
    let mut command = folder.command(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    command.stdin(File::open(folder.path("input")).unwrap()).stdout(output.try_clone().unwrap()).stderr(output);
    let status = command.status().unwrap();
    (folder.read_text("output"), status.code())
}

fn matches(expected: &[&str], lines: &[&str]) -> bool {
    match expected {
        [] => lines.is_empty(),
        ["...", rest @ ..] => (0..=lines.len()).any(|skipped| matches(rest, &lines[skipped..])),
        [first, rest @ ..] => lines.first() == Some(first) && matches(rest, &lines[1..]),
    }
}
