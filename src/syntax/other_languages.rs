//! What to write instead, where a syntax error comes from writing as in C, Python or WGSL.

use super::Rule;
use super::mistakes::{ParseFailure, is};

const FOR_LOOP: &str = "a loop is written `for (i in 0..n) { ... }`, which stops before `n`";
const FUNCTION: &str = "a function starts with its result's type: `float twice(float x) { return 2.0 * x; }`";
const CONVERSION: &str = "a conversion is written `float(x)`";
const CHOICE: &str = "choose between values with `condition ? a : b`";
const ONE_NAME: &str = "give each name a statement of its own, ending with `;`";

impl ParseFailure<'_> {
    /// Advice for a statement or a declaration that starts as it would in another language.
    pub(super) fn foreign_opening(&self) -> Option<&'static str> {
        let has = |token| self.found == token || self.before.contains(&token);
        Some(match self.first() {
            // Most of these words are ordinary names.
            _ if matches!(self.before.get(1), Some(&("=" | "." | "+"))) => return None,
            "for" if self.found == ":" || self.found == ")" && self.before.len() == 5 => {
                "a statement such as `t.x += 1.0;` covers every row; a loop counts, as in `for (i in 0..n) { ... }`"
            }
            "for" if !has("..") => FOR_LOOP,
            "for" if self.before.len() == 1 || self.found == "=" => FOR_LOOP,
            "if" | "while" if self.before.len() == 1 => "a condition goes in parentheses: `if (x > 0) { ... }`",
            "elif" | "elsif" | "elseif" => "write `else if`",
            "else" if self.before.is_empty() => "`else` must follow the body of an `if`, with no `;` after its `}`",
            "fn" | "def" | "func" | "function" => FUNCTION,
            "switch" | "match" if has("{") => "there is no `switch`; use `if` and `else if`",
            "do" | "loop" if has("{") => "write `while (true) { ... }`, and leave it with `break`",
            "typedef" | "alias" => "name a type with `using name = type;`",
            "class" | "union" => "group fields with `struct name { float x; };`",
            "enum" => "there are no enums; name each value with `const integer name = 0;`",
            "import" | "from" => "a file is imported by its path: `import \"forces.lus\";`",
            "namespace" | "using" if has("namespace") => "a file names itself with `namespace name;`, and has no other",
            "static" | "inline" | "extern" | "constexpr" => "leave this word out; a fixed value is a `const`",
            "unsigned" => "the unsigned type is `bits`",
            "long" | "short" | "signed" if self.before.len() == 2 && is(Rule::name, self.found) => {
                "a type is one word, such as `integer` or `long`"
            }
            "template" => "there are no templates; write the function for each type",
            "override" | "uniform" if self.before.len() == 2 => {
                "a value that `--set` can change is a field of `host struct { ... } settings;`"
            }
            "try" | "catch" | "except" | "raise" | "throw" => {
                "there are no exceptions; `assert(condition, \"why\");` stops the run"
            }
            "del" | "delete" => "remove rows with `erase(t) where condition;`",
            "global" | "nonlocal" => "leave this out; a procedure may write any state",
            "pass" if self.before.len() == 1 => "an empty body is `{ }`",
            "print" | "printf" | "cout" => {
                "a program does not print; keep the value in a record, and run with `--print`"
            }
            "break" if self.found == "if" => "write `if (condition) break;`",
            "struct" if self.before.len() == 2 && is(Rule::name, self.found) => {
                "a struct's name is its type; leave out `struct`"
            }
            "table" | "lattice"
                if self.found == "[" || self.before.get(1).is_some_and(|second| is(Rule::name, second)) =>
            {
                "write `table<row_type> name(rows = 100);` or `lattice<cell_type, 2> name(size = { 64, 64 });`"
            }
            "main" | "init" if self.before.len() == 1 && self.expects(Rule::name) && self.found == "(" => {
                "write `void main() { ... }`"
            }
            "%" => "a comment starts with `//`",
            "\"\"" => "a comment starts with `//`, or goes between `/*` and `*/`",
            "let" | "var" if self.expects(Rule::declaration) => {
                "outside a function, write `const float x = 1.0;` for a constant, or `float x = 1.0;` for state"
            }
            "assert" if self.before.len() <= 2 && !has("(") => "write `assert(condition, \"why\");`",
            "var" if self.before.len() == 1 && self.found == "<" => "there are no address spaces; write `var x = 1.0;`",
            "@" => "there are no attributes; `void main()` runs once a step, over whole tables",
            _ if ["mat2x2", "mat3x3", "mat4x4"].into_iter().any(has) => {
                "a matrix is an array of vectors: `array<vector<float, 3>, 3>`"
            }
            _ => return None,
        })
    }

    /// Advice for a word or a sign of another language.
    pub(super) fn foreign_token(&self) -> Option<&'static str> {
        let after_value = !self.expects_value();
        Some(match (self.previous, self.found) {
            (_, "**") => "write `pow(x, y)`, or `x * x` for a square",
            (_, "and") => "write `&&`",
            (_, "or") => "write `||`",
            (_, "not") | ("not", _) => "write `!`",
            (_, "xor") => "write `^`",
            (_, "mod") if after_value => "write `a % b` or `mod(a, b)`",
            (_, "as") => CONVERSION,
            (_, "++" | "--") | ("--", _) => "`++` and `--` are statements of their own, and have no value",
            (_, "->") | ("-", ">") => "a field is reached with `.`, and a function's result type comes before its name",
            ("std", "::") => "leave out `std::`; many rows go in a `table<T>`",
            (_, "::") | (":", ":") => "names are joined with `.`, as in `lusine.pi`",
            (_, ":=") => "declare a name with `let x = 1;`",
            (_, "'" | "“" | "”" | "‘" | "’") => "a string goes in plain double quotes",
            (_, "−" | "–" | "—") => "write a plain `-`",
            ("==" | "=", "=") | ("<", ">") | (_, "≠") => "compare with `==` or `!=`",
            (_, "is") if after_value => "compare with `==` or `!=`",
            (_, "≤" | "≥") => "write `<=` or `>=`",
            (_, "×" | "·" | "⋅") => "write `*`",
            (_, "÷") => "write `/`",
            (_, "²" | "³") => "write `x * x`, or `pow(x, y)`",
            (">", ">") => "`>>` on `bits` shifts in zeros",
            (_, "@") if after_value => "write `dot(a, b)`",
            (_, "|") if !after_value => "write `abs(x)`, or `length(v)`",
            (_, "\\") => "leave out the `\\`; a statement goes on until its `;`",
            ("*", "/") => "a comment ends at its first `*/`, so comments do not nest",
            (".", "where") => "choose between values with `condition ? a : b`, or write `t.x = value where condition;`",
            ("lambda", _) => FUNCTION,
            ("new", _) => "a struct is built as `name { x = 1.0 }`, and a row is added with `insert(t, row);`",
            ("(" | ",", "const") => "leave out `const`; a parameter never changes",
            ("f", text) if text.starts_with('"') => "a string is plain text, with no `f` before it",
            ("[", ":") => "there are no slices; `t.x` is the whole column, and `where` picks rows",
            ("{" | ",", ".") => "a field is set without a dot: `{ x = 1.0 }`",
            (_, "[") if !after_value => "a list goes in braces: `{ 1.0, 2.0 }`",
            (_, "[") => "an array is declared as `array<float, 3> name`",
            (_, "*" | "&") if self.expects(Rule::name) || !after_value => {
                "there are no pointers or references; a function returns its result"
            }
            _ => return None,
        })
    }

    /// Whether one word in parentheses comes last, and is not a call's argument.
    fn is_after_cast(&self) -> bool {
        matches!(self.before[..], [.., before, "(", _, ")"] if !is(Rule::name, before))
    }

    pub(super) fn general_advice(&self) -> Option<String> {
        let starts_value = self.found.starts_with(|first: char| first.is_alphanumeric() || first == '_');
        let is_digit = |first: char| first.is_ascii_digit();
        let after_number = self.previous.starts_with(is_digit);
        let advice = match self.found {
            "if" if self.expects(Rule::sum) || self.expects_value() => CHOICE,
            "where" if self.expects_value() => CHOICE,
            "in" if self.first() != "for" && self.expects(Rule::sum) => "compare with each value: `x == 1 || x == 2`",
            _ if self.before.iter().rev().nth(1) == Some(&"then") => "leave out `then`",
            _ if self.expects(Rule::declaration) => "a statement belongs inside `void main() { ... }`",
            word if is(Rule::reserved, word) && (self.wanted() == "a name" || self.previous == "let") => {
                return Some(format!("`{word}` is a reserved word, so it cannot be a name"));
            }
            ":" if self.expects(Rule::name) => "the type comes first, with no colon: `float x`",
            ":" if self.expects(Rule::close_brace) => "a field is set with `=`: `{ x = 1.0 }`",
            ":" if self.expects(Rule::close_bracket) => "there are no slices; pick rows with `where`",
            ":" => "a body goes in braces: `{ ... }`",
            "," if self.expects(Rule::close_bracket) => "a cell is picked by one vector: `g.x[{ i, j }]`",
            "," if self.expects(Rule::close_parenthesis) => "a vector is built as `vector<float, 2>(x, y)`",
            "," if self.expects(Rule::semicolon) && after_number && self.next.starts_with(is_digit) => {
                "a decimal point is written `.`"
            }
            "," if self.expects(Rule::semicolon) => ONE_NAME,
            "," | "(" if matches!(self.first(), "let" | "var") && self.before.len() <= 2 => ONE_NAME,
            ")" | ";" if self.wanted() == "a name" && is(Rule::name, self.previous) => {
                "a name comes after its type: `float x`"
            }
            "{" if self.before.len() == 2 && self.first() == "void" => "write `void main() { ... }`",
            "=" if self.expects(Rule::close_parenthesis) && matches!(self.next, "<" | ">") => "write `<=` or `>=`",
            "=" if self.before.len() == 1 && self.expects(Rule::name) => {
                "outside a function, write `const integer n = 4;`"
            }
            "," | ")" if self.expects(Rule::name) && self.expects(Rule::parameter) => FUNCTION,
            "=" if self.expects(Rule::close_parenthesis) => "compare with `==`",
            "=" if self.expects(Rule::semicolon) => "an assignment has no value, so write one at a time",
            "=" | "(" if self.expects(Rule::name) => {
                "a declaration starts with a type, and a statement belongs in a procedure"
            }
            ";" if self.previous == ")" && self.wanted() == "`{`" => {
                "declarations may come in any order, so there are no prototypes"
            }
            ";" if self.expects(Rule::close_brace) => "the entries of a list are separated by `,`",
            "(" if self.expects(Rule::semicolon) && self.before.len() == 2 => {
                "a function is declared outside any other, and a value is built as `let p = name { x = 1.0 };`"
            }
            _ if (starts_value || self.found == "(") && self.is_after_cast() => CONVERSION,
            "(" => "only a function's name can be called, and multiplying needs `*`",
            _ if starts_value && after_number => {
                "a statement ends with `;`, multiplying needs `*`, and only a lattice's `spacing` has a unit"
            }
            _ if starts_value && self.first() == "struct" && self.before.iter().rev().nth(1) == Some(&",") => {
                "each field ends with `;`"
            }
            _ if self.expects(Rule::colon) => "a choice is written `condition ? a : b`",
            _ if self.first() == "for" => FOR_LOOP,
            _ => return None,
        };
        Some(advice.to_owned())
    }
}
