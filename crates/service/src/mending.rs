//! Repairing a source from a fresh snapshot without a person, and comparing with one now and then.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Progress, Result};
use osmtide_replication::{SourceInfo, StreamOptions};
use osmtide_sources::{DownloadFolder, Drifted, Mender};
use url::Url;

use crate::board::{Alert, AlertKind, Board, now, without_credentials};
use crate::config::Config;
use crate::remedy::is_history;
use crate::webhook::{AlertMessage, WebhookFormat, post_now};

/// A source that is on its way to a repair.
struct Download {
    source: SourceInfo,
    reason: Error,
    thread: JoinHandle<Result<(PathBuf, DownloadFolder)>>,
}

/// Tells the log and the webhook of something that has happened once.
#[derive(Clone)]
struct Herald {
    replica: String,
    webhook: Option<(Url, WebhookFormat)>,
    board: Arc<Board>,
}

impl Herald {
    fn announce(&self, kind: AlertKind, source: &str, reason: String) {
        tracing::warn!(alert = kind.name(), source, "{reason}");
        let Some((url, format)) = &self.webhook else { return };
        let alert = Alert { source: Some(source.to_owned()), ..Alert::new(kind, reason) };
        let sequence = self.board.lock().claim.sequence;
        post_now(
            url,
            *format,
            &AlertMessage { alert: &alert, is_firing: true, replica: &self.replica, sequence, time: now() },
        );
    }
}

pub(crate) struct Mending {
    mender: Arc<Mender>,
    may_repair: bool,
    drift_check: Option<Duration>,
    progress: Progress,
    herald: Herald,
    download: Option<Download>,
    comparison: Option<JoinHandle<()>>,
}

impl Mending {
    pub(crate) fn new(config: &Config, options: &StreamOptions, board: Arc<Board>) -> Self {
        let webhook = config.webhook.clone().map(|url| (url, config.arguments.webhook_format));
        Self {
            mender: Arc::new(Mender::new(&config.replica, &config.folder(), options)),
            may_repair: config.arguments.auto_repair && !is_history(&config.replica),
            drift_check: config.arguments.drift_check,
            progress: config.update.progress.clone(),
            herald: Herald { replica: config.replica.display().to_string(), webhook, board },
            download: None,
            comparison: None,
        }
    }

    /// Whether a source that failed like this may be repaired now.
    pub(crate) fn is_due(&self, source: &str, error: &Error) -> bool {
        self.may_repair && Mender::could_mend(error) && matches!(self.mender.next_repair(source, now()), Ok(None))
    }

    /// The error, with word of when the service will next try to mend it.
    pub(crate) fn explain(&self, source: &str, error: Error) -> Error {
        let next = self.mender.next_repair(source, now()).ok().flatten();
        let what = match next.filter(|_| self.may_repair && Mender::could_mend(&error)) {
            None => return error,
            Some(_) if self.is_downloading(source) => "a fresh snapshot is being downloaded, to repair it".to_owned(),
            Some(next) => format!("a repair is tried by itself at most once a day, next at {next}"),
        };
        let hint = error.command_hint().map_or_else(|| what.clone(), |hint| format!("{what}. By hand: {hint}"));
        error.with_hint(hint)
    }

    fn is_downloading(&self, source: &str) -> bool {
        self.download.as_ref().is_some_and(|download| download.source.name == source)
    }

    /// Starts to download a fresh snapshot, if the source is due and no other is being downloaded. Tells whether it did.
    pub(crate) fn begin(&mut self, source: &SourceInfo, error: &Error) -> bool {
        if self.download.is_some() || !self.is_due(&source.name, error) {
            return false;
        }
        let reason = without_credentials(error);
        tracing::warn!(source = source.name, "getting a fresh snapshot to repair it, because {reason}");
        if let Err(error) = self.mender.note_repair(&source.name, now()) {
            tracing::warn!("no repair is tried, since its time cannot be noted: {error}");
            return false;
        }
        let mender = Arc::clone(&self.mender);
        let wanted = source.clone();
        let progress = self.progress.clone();
        let thread = thread::spawn(move || mender.fetch(&wanted, &progress));
        self.download = Some(Download { source: source.clone(), reason, thread });
        true
    }

    /// Whether [`Self::finish`] has something to do without waiting.
    pub(crate) fn is_downloaded(&self) -> bool {
        self.download.as_ref().is_some_and(|download| download.thread.is_finished())
    }

    /// Waits for the download, and repairs. The replica's lock must be free.
    pub(crate) fn finish(&mut self) {
        let Some(Download { source, reason, thread }) = self.download.take() else { return };
        let fetched = thread.join().unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "the download crashed")));
        let repaired = fetched.and_then(|(file, downloads)| {
            let repaired = self.mender.repair(&source, &file, &self.progress);
            downloads.clear();
            repaired
        });
        let name = &source.name;
        match repaired {
            Ok(repair) => {
                let [created, modified, deleted] =
                    [repair.created, repair.modified, repair.deleted].map(|it| it.total());
                let counts = format!("{created} created, {modified} modified, {deleted} deleted");
                let text = format!("repaired {name} from a fresh {} ({counts}), because {reason}", repair.source.file);
                *self.herald.board.lock().repairs.entry(name.clone()).or_default() += 1;
                self.herald.announce(AlertKind::Repaired, name, text);
            }
            Err(error) => {
                let text = format!("the automatic repair of {name} failed: {}", without_credentials(&error));
                self.herald.announce(AlertKind::RepairFailed, name, text);
            }
        }
    }

    /// Starts to compare the sources that are due with fresh snapshots, beside the updates.
    pub(crate) fn compare_if_due(&mut self, sources: Vec<SourceInfo>) {
        let Some(interval) = self.drift_check else { return };
        if self.comparison.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return;
        }
        let is_due = |source: &SourceInfo| {
            let claimed = self.mender.claim_comparison(&source.name, interval, now());
            claimed.inspect_err(|error| tracing::warn!("no drift is measured: {error}")).unwrap_or(false)
        };
        let due = Vec::from_iter(sources.into_iter().filter(is_due));
        let mender = Arc::clone(&self.mender);
        let herald = self.herald.clone();
        let compare = move |source: SourceInfo| report_drift(&herald, &source.name, mender.compare(&source));
        self.comparison = (!due.is_empty()).then(|| thread::spawn(move || due.into_iter().for_each(compare)));
    }

    /// Waits for a comparison that is under way.
    pub(crate) fn await_comparison(&mut self) {
        let _a_panic_is_in_the_log = self.comparison.take().map(JoinHandle::join);
    }
}

fn report_drift(herald: &Herald, source: &str, compared: Result<Drifted>) {
    let drifted = match compared {
        Ok(drifted) => drifted,
        Err(error) => return tracing::warn!(source, "cannot measure the drift: {}", without_credentials(&error)),
    };
    herald.board.change(|facts| facts.drift.insert(source.to_owned(), drifted.total()));
    if drifted.total() == 0 {
        return tracing::info!(source, "no drift: it equals the snapshot of {}", drifted.as_of);
    }
    let found = drifted.counts.iter().filter(|(_, count)| *count > 0);
    let found = Vec::from_iter(found.map(|(drift, count)| format!("{count} {drift}"))).join(", ");
    herald.announce(
        AlertKind::Drift,
        source,
        format!("{source} has drifted from the snapshot of {}: {found}", drifted.as_of),
    );
}
