//! What a watch tells: the edits of one changeset, a summary of a flood, or that edits were missed.

use std::collections::{BTreeMap, BTreeSet};

use osmtide_edits::table::JsonRow;
use osmtide_edits::{Cause, Edit};
use osmtide_model::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sketch::sketch;
use super::words;
use crate::board::now;

/// The users and changesets that a summary keeps count of.
const MOST_COUNTED: usize = 10_000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct EditMessage {
    /// `edits`, `summary` or `gap`.
    pub kind: String,
    pub title: String,
    pub time: Timestamp,
    pub changeset: Option<u32>,
    pub uid: Option<u32>,
    pub user: Option<String>,
    /// To the changeset.
    pub link: Option<String>,
    /// The columns of each edit, and its `subject`, `text`, `link` and `metres_moved`.
    pub edits: Vec<Value>,
}

/// One line of the status page.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) time: Timestamp,
    pub(crate) who: String,
    pub(crate) changeset_link: Option<String>,
    pub(crate) subject: String,
    pub(crate) link: Option<String>,
    pub(crate) text: String,
    pub(crate) sketch: [String; 2],
}

fn who(edit: &Edit) -> String {
    match (edit.cause, edit.author().user) {
        (Some(Cause::Regional), _) => "the regional stream, which names no author".to_owned(),
        (Some(Cause::Repair), _) => "a repair of the store".to_owned(),
        (Some(Cause::Source), _) => "a source that was added or removed".to_owned(),
        (None, Some(user)) => words::short(user),
        (Some(_), _) | (None, None) => "an unnamed author".to_owned(),
    }
}

fn object_link(edit: &Edit, site: &str) -> String {
    let id = edit.after.object().id();
    format!("{site}/{}/{}", id.kind.name(), id.id)
}

fn changeset_link(edit: &Edit, site: &str) -> Option<String> {
    edit.author().changeset.map(|changeset| format!("{site}/changeset/{changeset}"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Entry {
    pub(super) fn of(edit: &Edit, site: &str) -> Self {
        Self {
            time: edit.valid_from.unwrap_or_else(now),
            who: who(edit),
            changeset_link: changeset_link(edit, site),
            subject: words::subject(edit),
            link: Some(object_link(edit, site)),
            text: words::change(edit),
            sketch: sketch(edit),
        }
    }

    pub(super) fn of_notice(notice: &EditMessage) -> Self {
        let time = notice.time;
        let text = notice.title.clone();
        let subject = notice.kind.clone();
        Self { time, who: String::new(), changeset_link: None, subject, link: None, text, sketch: Default::default() }
    }
}

impl EditMessage {
    /// One for each changeset, the oldest first. Edits that name no changeset go by their author or cause.
    pub(super) fn of_changesets(edits: &[Edit], site: &str) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<&Edit>>::new();
        for edit in edits {
            groups.entry((edit.author(), edit.cause.map(Cause::name))).or_default().push(edit);
        }
        let mut notices = Vec::from_iter(groups.into_values().map(|edits| Self::of_group(&edits, site)));
        notices.sort_by_key(|notice| notice.time);
        notices
    }

    fn of_group(edits: &[&Edit], site: &str) -> Self {
        let first = edits[0];
        let author = edits[0].author();
        let row = |edit: &&Edit| {
            let mut row = json!(JsonRow::of(edit));
            row["subject"] = words::subject(edit).into();
            row["text"] = words::change(edit).into();
            row["link"] = object_link(edit, site).into();
            row["metres_moved"] = words::metres_moved(edit).into();
            row
        };
        let place = author.changeset.map(|changeset| format!(" in changeset {changeset}")).unwrap_or_default();
        Self {
            kind: "edits".to_owned(),
            title: format!("{}{place} by {}", counted(edits.len(), "edit"), who(first)),
            time: edits.iter().filter_map(|edit| edit.valid_from).max().unwrap_or_else(now),
            changeset: author.changeset,
            uid: author.uid,
            user: author.user.map(str::to_owned),
            link: changeset_link(first, site),
            edits: edits.iter().map(row).collect(),
        }
    }

    pub(super) fn plain(kind: &str, title: String, time: Timestamp) -> Self {
        Self {
            kind: kind.to_owned(),
            title,
            time,
            changeset: None,
            uid: None,
            user: None,
            link: None,
            edits: Vec::new(),
        }
    }

    /// The subject, the text and the link of each edit.
    pub(super) fn lines(&self) -> impl Iterator<Item = [&str; 3]> {
        self.edits.iter().map(|edit| ["subject", "text", "link"].map(|key| edit[key].as_str().unwrap_or_default()))
    }

    pub(super) fn text(&self) -> String {
        let heading = format!("{}, at {} {}", self.title, self.time, self.link.as_deref().unwrap_or_default());
        let lines = self.lines().map(|[subject, text, link]| format!("\n{subject}: {text} {link}"));
        [heading.trim_end().to_owned()].into_iter().chain(lines).collect()
    }

    pub(super) fn json(&self, watch: &str) -> Value {
        let mut document = json!(self);
        document["watch"] = watch.into();
        document
    }
}

/// The counts of all the edits of a step.
#[derive(Default)]
pub(super) struct Flood {
    pub edits: usize,
    actions: BTreeMap<&'static str, usize>,
    authors: BTreeMap<String, usize>,
    changesets: BTreeSet<u32>,
    latest: Option<Timestamp>,
}

impl Flood {
    pub(super) fn add(&mut self, edit: &Edit) {
        self.edits += 1;
        self.latest = self.latest.max(edit.valid_from);
        *self.actions.entry(edit.action.name()).or_default() += 1;
        let author = who(edit);
        if self.authors.len() < MOST_COUNTED || self.authors.contains_key(&author) {
            *self.authors.entry(author).or_default() += 1;
        }
        self.changesets.extend(edit.author().changeset.filter(|_| self.changesets.len() < MOST_COUNTED));
    }

    pub(super) fn summary(self, site: &str) -> EditMessage {
        let actions = Vec::from_iter(self.actions.iter().map(|(action, count)| format!("{count} {action}"))).join(", ");
        let mut authors = Vec::from_iter(self.authors);
        authors.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let most = Vec::from_iter(authors.iter().take(3).map(|(who, count)| format!("{who} ({count})"))).join(", ");
        let places = match self.changesets.len() {
            0 => String::new(),
            MOST_COUNTED => format!(" in at least {MOST_COUNTED} changesets"),
            count => format!(" in {}", counted(count, "changeset")),
        };
        let title = format!("A flood of {} edits{places} ({actions}), most of them by {most}", self.edits);
        let only = self.changesets.first().filter(|_| self.changesets.len() == 1);
        let link = only.map(|changeset| format!("{site}/changeset/{changeset}"));
        EditMessage { link, ..EditMessage::plain("summary", title, self.latest.unwrap_or_else(now)) }
    }
}
