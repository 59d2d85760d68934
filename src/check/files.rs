//! Reads and parses a program's imports. No other part of the front end touches a file.

use crate::source::{Diagnostic, Sources, Span};
use crate::syntax::tree::Declaration;
use crate::syntax::{limits, parse_file};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

/// One file of a program.
pub(super) struct File {
    pub declarations: Vec<Declaration>,
    pub imports: Vec<Import>,
}

pub(super) struct Import {
    /// The file's name without its folder and extension.
    pub stem: String,
    /// A place in what [`load`] gives.
    pub file: usize,
    pub span: Span,
}

/// What the disk said about each path that a program imports. With this, it can be compiled again without the disk.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Imports {
    canonical: BTreeMap<String, String>,
    texts: BTreeMap<String, String>,
}

impl Imports {
    fn canonical(&mut self, path: &Path) -> io::Result<String> {
        remembered(&mut self.canonical, path, |path| Ok(path.canonicalize()?.display().to_string()))
    }

    fn text(&mut self, path: &Path) -> io::Result<String> {
        remembered(&mut self.texts, path, read_source)
    }
}

fn remembered(
    known: &mut BTreeMap<String, String>,
    path: &Path,
    ask: fn(&Path) -> io::Result<String>,
) -> io::Result<String> {
    let key = path.display().to_string();
    let answer = known.get(&key).cloned().map_or_else(|| ask(path), Ok)?;
    Ok(known.entry(key).or_insert(answer).clone())
}

/// Every file of a program, once each, with the root first.
pub(super) fn load(
    sources: &mut Sources,
    root: u32,
    path: Option<&Path>,
    imports: &mut Imports,
) -> Result<Vec<File>, Vec<Diagnostic>> {
    let root_path = path.and_then(|path| imports.canonical(path).ok());
    let mut loader = Loader {
        sources,
        imports,
        files: Vec::new(),
        known: FxHashMap::default(),
        open: Vec::new(),
        errors: Vec::new(),
    };
    loader.known.extend(root_path.map(|path| (path, 0)));
    loader.parse(root, path.unwrap_or(Path::new("")));
    loader.errors.truncate(limits::ERRORS);
    if loader.errors.is_empty() { Ok(loader.files) } else { Err(loader.errors) }
}

struct Loader<'a> {
    sources: &'a mut Sources,
    imports: &'a mut Imports,
    files: Vec<File>,
    /// By canonical path.
    known: FxHashMap<String, usize>,
    /// The files whose imports are being read, outermost first.
    open: Vec<usize>,
    errors: Vec<Diagnostic>,
}

impl Loader<'_> {
    fn parse(&mut self, source: u32, path: &Path) -> usize {
        let index = self.files.len();
        self.files.push(File { declarations: Vec::new(), imports: Vec::new() });
        let declarations =
            parse_file(self.sources, source).map_err(|errors| self.errors.extend(errors)).unwrap_or_default();
        self.open.push(index);
        for declaration in &declarations {
            if let Declaration::Import(name, span) = declaration {
                match self.import(&path.parent().unwrap_or(path).join(name), *span) {
                    Ok(import) => self.files[index].imports.push(import),
                    Err(error) => self.errors.push(error),
                }
            }
        }
        self.open.pop();
        self.files[index].declarations = declarations;
        index
    }

    fn import(&mut self, path: &Path, span: Span) -> Result<Import, Diagnostic> {
        let unreadable = |error: io::Error| {
            Diagnostic::new(span, format!("cannot read `{}`: {error}", path.display()))
                .hint("an import's path is relative to the file that imports it")
        };
        let canonical = self.imports.canonical(path).map_err(unreadable)?;
        let file = match self.known.get(&canonical) {
            Some(file) if self.open.contains(file) => {
                return Err(Diagnostic::new(span, format!("importing `{}` makes a cycle", path.display()))
                    .hint("move what the files share into another that imports none of them"));
            }
            Some(file) => *file,
            None if self.open.len() > limits::IMPORT_DEPTH => {
                return Err(Diagnostic::new(
                    span,
                    format!("imports are nested more than {} deep", limits::IMPORT_DEPTH),
                ));
            }
            None => {
                let source = self.sources.add(path.display().to_string(), self.imports.text(path).map_err(unreadable)?);
                self.known.insert(canonical, self.files.len());
                self.parse(source, path)
            }
        };
        Ok(Import { stem: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), file, span })
    }
}

/// Reads a program's text, without reading far past the limit on its size.
pub fn read_source(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::SOURCE_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limits::SOURCE_BYTES >> 20)));
    }
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        return Err(io::Error::other("it is UTF-16; save it as UTF-8"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}
