//! The follower of kind `watch`: it tells of the edits that match, at least once.

mod atom;
mod folder;
mod notice;
mod rule;
mod shared;
mod sketch;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_model::{Error, Result};
use osmtide_store::{Holder, Retention};
use url::Url;

use self::folder::{Outputs, WatchFolder};
pub(crate) use self::notice::Entry;
use self::rule::{Rule, RuleKeys};
use self::shared::WatchProgress;
use crate::arguments::{Checked, Mistake, positive_duration};
use crate::task::{CommandArguments, Done, Exclusive, Public, Shell, Task, Turn};
use crate::webhook::{WebhookFormat, post_news, webhook_url};

#[derive(clap::Args)]
pub(super) struct Keys {
    #[command(flatten)]
    rule: RuleKeys,
    /// The folder for numbered JSON Lines files.
    #[arg(long)]
    output: Option<PathBuf>,
    #[arg(long)]
    keep: Option<Retention>,
    /// Serve those files, although they hold user names.
    #[arg(long)]
    serve: bool,
    #[arg(long)]
    command: Option<String>,
    #[arg(long, value_parser = positive_duration)]
    timeout: Option<std::time::Duration>,
    #[arg(long)]
    writes: Vec<PathBuf>,
    #[arg(long)]
    webhook: Option<String>,
    #[arg(long, default_value = "json")]
    webhook_format: WebhookFormat,
    /// Keep and serve `feed.atom`.
    #[arg(long)]
    atom: bool,
    /// More edits than this at a time become one summary.
    #[arg(long, default_value = "100", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    flood: u16,
    /// Where links lead.
    #[arg(long, default_value = "https://www.openstreetmap.org", value_parser = webhook_url)]
    site: Url,
}

pub(super) fn task(keys: Keys, config_folder: &Path) -> Checked<Task> {
    if keys.serve && keys.output.is_none() {
        return Err(Mistake::new("serve", Error::usage("there is no `output` to serve")));
    }
    let command = keys.command.map(|line| CommandArguments::of(line).within(keys.timeout).shell(config_folder));
    let webhook = keys.webhook.as_deref().map(webhook_url).transpose().map_err(Mistake::of("webhook"))?;
    let outputs = Outputs {
        folder: keys.output.clone(),
        keep: keys.keep,
        has_command: command.is_some(),
        has_webhook: webhook.is_some(),
        has_atom: keys.atom,
        flood: keys.flood.into(),
        site: keys.site.as_str().trim_end_matches('/').to_owned(),
    };
    let watch = Arc::new(Watch {
        rule: keys.rule.rule()?,
        outputs,
        command: command.transpose()?,
        webhook: webhook.map(|url| (url, keys.webhook_format)),
    });
    let endings: Option<&[&str]> = match (keys.serve, keys.atom) {
        (true, _) => Some(&["jsonl", "atom"]),
        (false, true) => Some(&["atom"]),
        (false, false) => None,
    };
    let [starter, holder, runner] = [(); 3].map(|()| Arc::clone(&watch));
    let mut reader = WatchProgress::default();
    Ok(Task {
        prepare: Box::new(move |turn| starter.start(turn)),
        holder: Box::new(move |turn| holder.holder(turn)),
        runs_command: watch.command.is_some(),
        writes: keys.output.iter().cloned().chain(keys.writes).collect(),
        public: endings.map(|endings| Public {
            folder: keys.output.unwrap_or_default(),
            is_listed: true,
            endings: Some(endings),
        }),
        ..Task::new(move |turn| runner.run(turn, &mut reader))
    })
}

struct Watch {
    rule: Rule,
    outputs: Outputs,
    command: Option<Shell>,
    webhook: Option<(Url, WebhookFormat)>,
}

impl Watch {
    fn holder(&self, turn: &Turn) -> Holder {
        Holder::of_folder(turn.name(), &self.outputs.path(turn))
    }

    fn open<'a>(&'a self, turn: &'a Turn) -> Result<WatchFolder<'a>> {
        WatchFolder::open(turn, &self.outputs)
    }

    /// A new watch starts at the revision of its first run, which must come before the first commit.
    fn start(&self, turn: &Turn) -> Result<()> {
        if self.open(turn)?.cursor().is_some() {
            Ok(())
        } else {
            self.run(turn, &mut WatchProgress::default()).map(drop)
        }
    }

    fn run(&self, turn: &Turn, reader: &mut WatchProgress) -> Result<Done> {
        if let Some(revision) = reader.pass_over(turn, &self.rule) {
            return Ok(Done::at(revision));
        }
        let mut folder = self.open(turn)?;
        // A receiver that is down holds the watch up, so that what waits for it does not grow.
        self.deliver(turn, &mut folder)?;
        let revision = reader.follow(turn, &self.holder(turn), &self.rule, &mut folder)?;
        self.deliver(turn, &mut folder).inspect_err(|_| *reader = WatchProgress::default())?;
        Ok(Done::at(revision))
    }

    fn deliver(&self, turn: &Turn, folder: &mut WatchFolder<'_>) -> Result<()> {
        folder.show()?;
        let posted = folder.each_unposted(|notice| match &self.webhook {
            Some((url, format)) => post_news(url, *format, turn.name(), &notice.text(), notice.json(turn.name())),
            None => Ok(()),
        });
        let commanded = folder.each_uncommanded(|file| match &self.command {
            Some(shell) => shell.run(turn, &Exclusive::take(turn)?, &turn.claim(), [("OSMTIDE_EDITS", file.into())]),
            None => Ok(()),
        });
        posted.and(commanded)?;
        folder.prune()
    }
}
