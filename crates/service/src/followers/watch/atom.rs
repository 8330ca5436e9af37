//! A watch's latest notices as an Atom feed.

use osmtide_model::Timestamp;
use osmtide_store::Cursor;

use super::notice::EditMessage;
use crate::web::html::Escaped;

/// The `entry` of a notice, which is the `index`th of the step that ended at the cursor.
pub(super) fn entry(notice: &EditMessage, watch: &str, cursor: Cursor, index: usize) -> String {
    let item = |[subject, text, link]: [&str; 3]| {
        format!(r#"<li><a href="{}">{}</a>: {}</li>"#, Escaped(link), Escaped(subject), Escaped(text))
    };
    let items: String = notice.lines().map(item).collect();
    let link = notice.link.iter().map(|link| format!(r#"<link href="{}"/>"#, Escaped(link))).collect::<String>();
    let author = notice.user.iter().map(|user| format!("<author><name>{}</name></author>", Escaped(user)));
    format!(
        r#"<entry><id>urn:osmtide:{watch}:{cursor}:{index}</id><title>{title}</title><updated>{}</updated>{}{link}
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>{title}</p><ul>{items}</ul></div></content></entry>"#,
        notice.time,
        author.collect::<String>(),
        title = Escaped(&notice.title),
    )
}

/// `entries` has the newest first.
pub(super) fn feed(watch: &str, cursor: Cursor, updated: Timestamp, entries: &[String]) -> String {
    let feed = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom"><id>urn:osmtide:{watch}:{}</id><title>Edits for the watch {watch}</title>
<updated>{updated}</updated><author><name>osmtide</name></author>
<rights>Data © OpenStreetMap contributors, ODbL</rights>
{}
</feed>
"#,
        cursor.store(),
        entries.join("\n")
    );
    // XML has no way to write these two.
    feed.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
