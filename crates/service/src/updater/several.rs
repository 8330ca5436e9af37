//! A round of a store with several sources. One that fails is noted on the board, and the others go on.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use osmtide_model::{ErrorKind, Result};
use osmtide_replication::{Ending, Pace, Replica, SourceReport, SourcesUpdate, Stream, StreamOptions};

use super::SURVEY_INTERVAL;
use crate::board::{Board, SourceFacts, label, now};
use crate::config::Config;
use crate::mending::Mending;
use crate::recorder::Recorder;

pub(super) struct Several {
    update: SourcesUpdate,
    stream_options: StreamOptions,
    is_service: bool,
    has_until: bool,
    survey: Option<(JoinHandle<()>, Instant)>,
}

impl Several {
    pub(super) fn new(
        replica: &dyn Replica,
        config: &Config,
        options: &StreamOptions,
        is_service: bool,
    ) -> Result<Self> {
        let arguments = &config.arguments;
        let pace = is_service.then_some(Pace { interval: arguments.interval, max_back_off: arguments.max_back_off });
        let server = arguments.update.stream.server.as_deref();
        Ok(Self {
            update: SourcesUpdate::new(replica, server, options, &config.update, pace)?,
            stream_options: StreamOptions::clone(options),
            is_service,
            has_until: config.update.until.is_some(),
            survey: None,
        })
    }

    pub(super) fn reports(&self) -> Vec<SourceReport> {
        self.update.reports()
    }

    pub(super) fn run(&mut self, replica: &mut dyn Replica, recorder: &Recorder, mending: &Mending) -> Result<Ending> {
        let outcome = self
            .update
            .run(replica, &mut |reports| note(reports, self.is_service && self.has_until, recorder, mending));
        recorder.board.change(|facts| {
            facts.committing = None;
            facts.is_at_until = self.has_until && matches!(outcome, Ok(Ending::Reached));
        });
        if self.is_service {
            self.survey_if_due(&recorder.board);
        }
        outcome
    }

    /// The searches take some dozens of requests each, so they have a thread of their own.
    fn survey_if_due(&mut self, board: &Arc<Board>) {
        let reports = self.reports();
        let is_due = match &self.survey {
            Some((thread, began)) => thread.is_finished() && began.elapsed() > SURVEY_INTERVAL,
            None => reports.iter().all(|report| report.head.is_some() || report.error.is_some()),
        };
        if !is_due {
            return;
        }
        let board = Arc::clone(board);
        let mut options = self.stream_options.clone();
        options.watcher = None;
        let survey = move |SourceReport { info, head, .. }| {
            let Some((server, head)) = info.claim.server.zip(head) else { return };
            match Stream::open(server.as_str(), &options).and_then(|stream| stream.horizon(head)) {
                Ok(horizon) => board.change(|facts| {
                    let own = facts.sources.iter_mut().filter(|source| source.name() == info.name);
                    own.for_each(|source| source.horizon = Some((horizon, Instant::now())));
                }),
                Err(error) => tracing::warn!(source = info.name, "cannot tell when the next diff expires: {error}"),
            }
        };
        self.survey = Some((thread::spawn(move || reports.into_iter().for_each(survey)), Instant::now()));
    }
}

/// Puts the reports on the board, and logs each failure that is new.
///
/// If it `awaits_until`, a stream that has yet to get there is no fault.
fn note(mut reports: Vec<SourceReport>, awaits_until: bool, recorder: &Recorder, mending: &Mending) {
    for report in &mut reports {
        report.error.take_if(|error| awaits_until && error.kind() == ErrorKind::StreamBehind);
        report.error =
            report.error.take().map(|error| mending.explain(&report.info.name, recorder.remedies.fit(error)));
    }
    let mut news = Vec::new();
    recorder.board.change(|facts| {
        let known = std::mem::take(&mut facts.sources);
        for report in reports {
            let before = known.iter().find(|source| source.name() == report.info.name);
            let source = SourceFacts::new(report, before);
            let said = |source: &SourceFacts| source.failure.as_ref().map(|failure| failure.error.to_string());
            if let Some(failure) = source.failure.as_ref().filter(|_| said(&source) != before.and_then(said)) {
                facts.count_error(&failure.error);
                news.push(failure.error.clone());
            }
            facts.last_poll = source.report.head.map(|_| now()).or(facts.last_poll);
            facts.sources.push(source);
        }
    });
    for error in news {
        tracing::warn!(kind = label(error.kind()), hint = error.command_hint(), "update failed: {error}");
    }
}
