//! The latest edits of all watches, for the status page.

use std::cmp::Reverse;
use std::fmt;

use super::html::{Escaped, table};
use crate::board::FollowerFacts;
use crate::followers::watch::Entry;

const MOST_ROWS: usize = 30;

pub(super) fn latest_edits(f: &mut fmt::Formatter<'_>, followers: &[FollowerFacts]) -> fmt::Result {
    if followers.iter().all(|follower| follower.kind != "watch") {
        return Ok(());
    }
    let entries = followers.iter().flat_map(|watch| watch.edits.iter().map(move |entry| (&watch.name, entry)));
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|(_, entry)| Reverse(entry.time));
    let rows = entries.into_iter().take(MOST_ROWS).map(|(watch, entry)| {
        let object = linked(&entry.subject, &entry.link);
        let who = linked(&entry.who, &entry.changeset_link);
        [
            entry.time.to_string(),
            Escaped(watch).to_string(),
            object,
            Escaped(&entry.text).to_string(),
            who,
            drawing(entry),
        ]
    });
    table(f, "Edits", ["When", "Watch", "Object", "Change", "By", "Shape"], rows)
}

fn linked(text: &str, link: &Option<String>) -> String {
    match link {
        Some(link) => format!(r#"<a href="{}" rel="noreferrer">{}</a>"#, Escaped(link), Escaped(text)),
        None => Escaped(text).to_string(),
    }
}

fn drawing(Entry { sketch: [old, new], .. }: &Entry) -> String {
    if old.is_empty() && new.is_empty() {
        return String::new();
    }
    format!(
        r#"<svg class="sketch" viewBox="0 0 64 64" role="img"><title>The old shape in red, the new in green</title>
<path class="old" d="{}"/><path class="new" d="{}"/></svg>"#,
        Escaped(old),
        Escaped(new)
    )
}
