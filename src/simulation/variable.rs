//! Some `host` state of any type, to which many values are given without checking a text for each.

use super::handles::record_part;
use super::{Assignment, Model, Program, Setup};
use crate::check::program::{Assign, Expr, ExprKind};
use crate::check::types::Type;
use crate::data::Datum;
use crate::error::Error;
use crate::ir::lower::Job;

/// What messages call the texts that name a variable or give it a value.
const NAMES: [(&str, &str); 1] = [("setting", "vary")];

/// A setting that a sweep varies.
#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    /// It gives the variable zeros.
    template: Assignment,
    /// The words that it covers, if it is a part of a record.
    words: Option<Vec<usize>>,
}

impl Variable {
    pub fn new(program: &Program, name: &str) -> Result<Self, Error> {
        let name = name.trim();
        let check = |value: &str| program.assignment(&format!("{name}={value}")).map_err(|it| it.with_names(&NAMES));
        // The error for an assignment is the better one, as it lists the settings.
        let query = program.named_query("vary", name).map_err(|error| check("0").err().unwrap_or(error))?;
        let template = check(&spell(query.ty(), &vec![0; query.ty().words()]))?;
        Ok(Self { name: name.to_owned(), template, words: record_part(&query.expr).map(|(_, words)| words) })
    }

    pub fn ty(&self) -> &Type {
        &self.template.assign().ty
    }

    /// The words of a value, written as for a setting.
    pub fn parse(&self, program: &Program, text: &str) -> Result<Vec<u32>, Error> {
        let work_out = || {
            let assignment = program.assignment(&format!("{}={text}", self.name))?;
            let words = match assignment.assign() {
                Assign { filter: Some(_), .. } => {
                    return Err(Error::Input(format!("a value for `{}` cannot have a `where`", self.name)));
                }
                Assign { value, .. } if let ExprKind::Literal(words) = &*value.kind => words.clone(),
                Assign { value, .. } => {
                    let mut model = Model::blank(program, &Setup::default())?;
                    model.sources.include(&assignment.0.sources);
                    model.work_out_constants()?;
                    model.work_out_once(Job::Load(value))?
                }
            };
            // One scalar stands for each component of a vector.
            Ok(words.into_iter().cycle().take(self.ty().words()).collect())
        };
        work_out().map_err(|error| error.with_names(&NAMES))
    }

    /// Gives it the value that has these words.
    pub fn to(&self, words: &[u32]) -> Assignment {
        let (template, ty) = (&self.template, self.ty());
        let value = Expr::new(ExprKind::Literal(words.to_vec()), ty.clone(), None, template.assign().value.span);
        let (text, assign) =
            (format!("{}={}", self.name, spell(ty, words)), Assign { value, ..template.assign().clone() });
        let assignment = Assignment::new(template.0.program, text, assign, template.0.sources.clone());
        if let Some(places) = &self.words {
            assignment.0.words.get_or_init(|| places.clone());
            assignment.0.values.get_or_init(|| words.to_vec());
        }
        assignment
    }
}

/// A value as a setting would give it.
fn spell(ty: &Type, words: &[u32]) -> String {
    let alike = |part: &Type| words.chunks(part.words().max(1)).map(|words| spell(part, words)).collect();
    let parts: Vec<_> = match ty {
        Type::Scalar(scalar) => return Datum::new(*scalar, words).to_string(),
        Type::Vector(scalar, _) => alike(&Type::Scalar(*scalar)),
        Type::Array(element, _) => alike(element),
        Type::Struct(declared) => {
            declared.fields.iter().map(|field| spell(&field.ty, &words[field.offset..][..field.ty.words()])).collect()
        }
    };
    format!("{{{}}}", parts.join(", "))
}
