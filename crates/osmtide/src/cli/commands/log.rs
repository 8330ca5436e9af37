//! `osmtide log`

use std::fmt;
use std::path::PathBuf;

use osmtide_history::log::{Entry, ListChange, Log, LogAction, Move};
use osmtide_model::{ObjectId, ObjectType, Result, parse_ids};
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::arguments::InputArguments;
use crate::cli::terminal::{Terminal, counted, one_line, or_unknown};

/// Show the versions of objects in a history file or a store: who, when, and what changed
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file, or a store
    history: PathBuf,
    /// The objects, like n123, w45,r6, way/45 or a URL
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    input: InputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let ids = parse_ids(&self.ids.join(" "), ObjectType::Node)?;
        let (log, name, noun) = if Store::is_store(&self.history) {
            (Log::of_store(&Store::open(&self.history)?, &ids)?, self.history.display().to_string(), "store")
        } else {
            let input = self.input.input(&self.history)?;
            (Log::read(&input, &ids, &terminal.progress())?, input.name(), "file")
        };
        let mut answer = Answer::Done;
        for id in ids {
            let entries = log.entries(id);
            entries.iter().try_for_each(|entry| terminal.result(entry, Lines(entry, noun)))?;
            if entries.is_empty() {
                tracing::warn!("{name} has no version of {id}");
                answer = Answer::No;
            }
            let missing = log.missing_parts(id);
            let kinds = ObjectType::ALL.into_iter().filter(|&kind| missing.get(kind) > 0);
            let parts = Vec::from_iter(kinds.map(|kind| counted(missing.get(kind), kind.name())));
            if !parts.is_empty() {
                tracing::warn!("{name} lacks {} of {id}, whose changes are not shown", parts.join(" and "));
            }
        }
        Ok(answer)
    }
}

/// An entry, and whether it is from a file or a store.
struct Lines<'a>(&'a Entry<'a>, &'static str);

impl fmt::Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Entry { id, author, difference, .. } = self.0;
        let action = match self.0.action {
            LogAction::Create => "created",
            LogAction::Modify => "modified",
            LogAction::Delete => "deleted",
            LogAction::Undelete => "undeleted",
            LogAction::Indirect if id.kind == ObjectType::Relation => "changed through its members",
            LogAction::Indirect => "changed through its nodes",
        };
        write!(f, "{id} v{} {} {action}", self.0.version.unwrap_or(0), or_unknown(self.0.timestamp))?;
        match (author.user.map(one_line), author.uid) {
            (Some(user), Some(uid)) => write!(f, " by {user} (uid {uid})")?,
            (Some(user), None) => write!(f, " by {user}")?,
            (None, Some(uid)) => write!(f, " by uid {uid}")?,
            (None, None) => {}
        }
        author.changeset.map_or(Ok(()), |changeset| write!(f, " in changeset {changeset}"))?;
        if self.0.missing_versions > 0 {
            let versions = counted(self.0.missing_versions.into(), "version");
            write!(f, "\n  ! the {} lacks {versions} before this one", self.1)?;
        }
        for tag in &difference.tags {
            change(f, &format!("{}=", one_line(tag.key)), tag.from.map(one_line), tag.to.map(one_line))?;
        }
        difference.location.map_or(Ok(()), |Move { from, to }| change(f, "location ", from, to))?;
        list_change(f, "nodes", difference.nodes.as_ref(), |&node| ObjectId::node(node).to_string())?;
        list_change(f, "members", difference.members.as_ref(), |member| match member.role {
            "" => member.id.to_string(),
            role => format!("{}@{}", member.id, one_line(role)),
        })?;
        for member in self.0.changed_members.iter().flatten() {
            let (sign, what) = match (member.was_visible, member.visible, member.id.kind) {
                (_, false, _) => ('-', "is deleted"),
                (false, ..) => ('+', "appears"),
                (.., ObjectType::Way) => ('~', "has other nodes"),
                _ => ('~', "has other members"),
            };
            write!(f, "\n  {sign} {} v{} {what}", member.id, member.version)?;
        }
        let mut moved = self.0.moved_nodes.iter();
        moved.try_for_each(|node| change(f, &format!("n{} v{} ", node.id, node.version), node.step.from, node.step.to))
    }
}

fn change<T: fmt::Display>(f: &mut fmt::Formatter<'_>, label: &str, from: Option<T>, to: Option<T>) -> fmt::Result {
    match (from, to) {
        (Some(from), Some(to)) => write!(f, "\n  ~ {label}{from} -> {to}"),
        (Some(from), None) => write!(f, "\n  - {label}{from}"),
        (None, Some(to)) => write!(f, "\n  + {label}{to}"),
        (None, None) => Ok(()),
    }
}

fn list_change<T>(
    f: &mut fmt::Formatter<'_>,
    noun: &str,
    change: Option<&ListChange<T>>,
    name: impl Fn(&T) -> String,
) -> fmt::Result {
    let Some(change) = change else { return Ok(()) };
    for (sign, items) in [('-', &change.removed), ('+', &change.added)] {
        if !items.is_empty() {
            write!(f, "\n  {sign} {noun} {}", Vec::from_iter(items.iter().map(&name)).join(", "))?;
        }
    }
    if change.reordered { write!(f, "\n  ~ {noun} reordered") } else { Ok(()) }
}
