//! `osmtide log`

use std::fmt;
use std::path::PathBuf;

use osmtide_history::log::{Action, Entry, ListChange, Log, Move};
use osmtide_model::{ObjectId, ObjectType, Result, parse_ids};

use crate::Answer;
use crate::arguments::InputArguments;
use crate::terminal::{Terminal, counted, one_line, or_unknown};

/// Show the versions of objects in a history file: who, when, and what changed
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file
    history: PathBuf,
    /// The objects, like n123, w45,r6, way/45 or a URL
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    input: InputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let input = self.input.input(&self.history)?;
        let ids = parse_ids(&self.ids.join(" "), ObjectType::Node)?;
        let log = Log::read(&input, &ids, &terminal.progress())?;
        let mut answer = Answer::Done;
        for id in ids {
            let entries = log.entries(id);
            entries.iter().try_for_each(|entry| terminal.result(entry, Lines(entry)))?;
            if entries.is_empty() {
                tracing::warn!("{} has no version of {id}", input.name());
                answer = Answer::No;
            }
            if let missing @ 1.. = log.missing_nodes(id) {
                let nodes = counted(missing as u64, "node");
                tracing::warn!("{} lacks {nodes} of {id}, whose moves are not shown", input.name());
            }
        }
        Ok(answer)
    }
}

struct Lines<'a>(&'a Entry<'a>);

impl fmt::Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Entry { id, author, difference, .. } = self.0;
        let action = match self.0.action {
            Action::Create => "created",
            Action::Modify => "modified",
            Action::Delete => "deleted",
            Action::Undelete => "undeleted",
            Action::Indirect => "changed through its nodes",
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
            write!(f, "\n  ! the file lacks {} before this one", counted(self.0.missing_versions.into(), "version"))?;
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
