//! The pieces that the page and the listings share. Whatever came from a file, a server or an error goes through
//! [`Escaped`] or [`Prose`].

use std::fmt::{self, Display, Write};

const STYLE: &str = include_str!("page.css");
pub(super) const UNKNOWN: &str = "–";

/// Shows a value as text, in an element or in a quoted attribute.
pub(crate) struct Escaped<T>(pub(crate) T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => f.write_char(if character.is_control() && character != '\n' { ' ' } else { character }),
        })
    }
}

/// Shows a message as text, with what stands between backticks as code.
pub(super) struct Prose<'a>(pub(super) &'a str);

impl Display for Prose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((before, after)) = rest.split_once('`')
            && let Some((code, after)) = after.split_once('`')
        {
            write!(f, "{}<code>{}</code>", Escaped(before), Escaped(code))?;
            rest = after;
        }
        Escaped(rest).fmt(f)
    }
}

/// A document up to the start of its body. `more` is HTML for its head.
pub(super) fn start(title: impl Display, more: &str) -> String {
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
{more}<link rel="icon" href="data:,"><title>{} – osmtide</title><style>{STYLE}</style></head><body>"#,
        Escaped(title)
    )
}

/// A section with a table, whose cells are HTML. On a narrow screen the style sheet labels each cell with its column.
pub(super) fn table<const N: usize>(
    out: &mut impl Write,
    title: &str,
    columns: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> fmt::Result {
    write!(out, r#"<section id="{}"><h2>{title}</h2>"#, title.to_lowercase())?;
    if rows.len() == 0 {
        return out.write_str("<p>None.</p></section>");
    }
    let labels = String::from_iter((1..).zip(columns).map(|(number, name)| format!("--column-{number}:'{name}';")));
    write!(out, r#"<table style="{labels}"><thead><tr><th>{}</th></tr></thead>"#, columns.join("</th><th>"))?;
    for row in rows {
        writeln!(out, "<tr><td>{}</td></tr>", row.join("</td><td>"))?;
    }
    out.write_str("</table></section>")
}

/// `1,234,567`
pub(super) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// `1 change`, `1,200 changes`
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The value as text, or a dash.
pub(super) fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), |value| Escaped(value).to_string())
}
