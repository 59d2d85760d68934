//! The spellings that `--set` takes besides Lusine's own, because scripts in other languages print them.

use super::tree::Number;

/// A setting, with braces in place of the brackets or the parentheses of a list such as `[1, 2]`. No byte moves.
pub(super) fn with_braces(setting: &str) -> String {
    let Some((target, value)) = setting.split_once('=') else { return setting.to_owned() };
    let inner = value.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let value = match inner {
        _ if value.trim_start().starts_with('[') => value.replace('[', "{").replace(']', "}"),
        Some(inner) if inner.contains(',') && !inner.contains('(') => value.replace('(', "{").replace(')', "}"),
        _ => value.to_owned(),
    };
    format!("{target}={value}")
}

/// A number such as `.5`, `1.`, `007` or `1_000`.
pub(super) fn number(text: &str) -> Option<Number> {
    let text = text.replace('_', "");
    match text.parse() {
        Ok(whole) => Some(Number::Whole(whole)),
        Err(_) => text.parse::<f64>().is_ok().then_some(Number::Decimal(text)),
    }
}
