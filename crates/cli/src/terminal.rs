//! Keeps other people's text from acting on the user's terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use comfy_table::{Table, presets};
use serde::Serialize;

const EXCERPT_CHARS: usize = 48;

fn is_unsafe(c: char) -> bool {
    // The ranges are the controls that reorder the text around them.
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `text`, with each character that a terminal would obey spelt as a JSON escape.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// Writes a line to standard error. If that is closed, `eprintln!` would panic.
pub(crate) fn tell(line: &str) {
    writeln!(io::stderr(), "{}", printable(line)).ok();
}

/// Writes one line of JSON. JSON itself escapes only some of the controls.
pub(crate) fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", printable(&serde_json::to_string(value)?))
}

/// A table with one line for each row, whatever its cells hold.
pub(crate) fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell).replace(char::is_whitespace, " ")));
    }
    table.trim_fmt()
}

/// The start of a text.
pub(crate) fn excerpt(text: &str) -> String {
    let mut chars = text.trim().chars();
    let start: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    start + if chars.next().is_some() { "…" } else { "" }
}
