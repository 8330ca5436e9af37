//! The board in Prometheus's text format. A value that is not known is left out, never given as zero.

use std::collections::BTreeMap;
use std::time::Duration;

use osmtide_model::{ObjectType, Timestamp};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Counter, Gauge, Opts, TextEncoder};

use crate::board::{AlertKind, Facts, FollowerFacts, Health, MetricType};

pub(super) fn render(facts: &Facts) -> String {
    let mut sheet = Sheet::default();
    position(&mut sheet, facts);
    work(&mut sheet, facts);
    faults(&mut sheet, facts);
    sizes(&mut sheet, facts);
    sources(&mut sheet, facts);
    facts.followers.iter().for_each(|own| follower(&mut sheet, own, facts));
    let families: Vec<_> = sheet.0.into_values().chain(facts.commit_seconds.collect()).collect();
    TextEncoder::new().encode_to_string(&families).unwrap_or_default()
}

fn position(sheet: &mut Sheet, facts: &Facts) {
    let claim = &facts.claim;
    let head = facts.head;
    let left = facts.time_to_expiry();
    sheet.gauge("build_info", "The version.", &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
    for (name, help, value) in [
        ("sequence", "The replica's sequence.", claim.sequence.map(|sequence| f64::from(sequence.0))),
        ("head_sequence", "The sequence of the stream's root state.", head.map(|head| f64::from(head.sequence.0))),
        ("revision", "The store's newest revision.", facts.revision.map(|revision| revision.0 as f64)),
        ("diffs_behind", "Diffs that the replica lacks.", facts.behind().map(f64::from)),
        ("lag_seconds", "The age of the data.", facts.lag().map(|lag| lag.as_secs_f64())),
        ("head_timestamp_seconds", "The time in the stream's root state.", unix(head.map(|head| head.timestamp))),
        ("last_advance_timestamp_seconds", "When the replica last committed.", unix(facts.last_advance)),
        ("last_poll_timestamp_seconds", "When the root state was last read.", unix(facts.last_poll)),
        ("last_answer_timestamp_seconds", "When the stream last answered a request.", unix(facts.last_answer)),
        ("start_timestamp_seconds", "When this process started.", unix(Some(facts.started))),
        (
            "expires_in_seconds",
            "Time left until the stream drops the next diff.",
            left.map(|left| left.as_secs() as f64),
        ),
    ] {
        sheet.gauge(name, help, &[], value);
    }
}

fn work(sheet: &mut Sheet, facts: &Facts) {
    let tally = facts.tally;
    sheet.counter("diffs_total", "Diffs applied.", &[], facts.diffs);
    for (action, counts) in [("create", tally.created), ("modify", tally.modified), ("delete", tally.deleted)] {
        for kind in ObjectType::ALL {
            let labels = [("type", kind.name()), ("action", action)];
            sheet.counter("changes_total", "Objects changed, by type and action.", &labels, counts.get(kind));
        }
    }
    sheet.counter("outdated_total", "Objects for which a diff was older than the replica.", &[], tally.outdated);
    sheet.counter("version_jumps_total", "Objects for which a diff skipped a version.", &[], tally.version_jumps);
    if let Some(clipped) = &facts.clipped {
        for (name, help, count) in [
            ("outside_region_total", "Records that were left out as outside the region.", clipped.outside),
            ("left_region_total", "Objects that were removed because they left the region.", clipped.left_region),
            ("incomplete_ways_total", "Ways that a diff left without all of their nodes.", clipped.incomplete_ways),
        ] {
            sheet.counter(name, help, &[], count);
        }
    }
    // Only a store can tell.
    if let Some(count) = tally.dangling_references.or(facts.revision.and(Some(0))) {
        sheet.counter("dangling_references_total", "References that diffs left without their object.", &[], count);
    }
}

fn sizes(sheet: &mut Sheet, Facts { sizes, .. }: &Facts) {
    for (name, help, bytes) in [
        ("store_bytes", "The size of the store, or of the PBF with its ledger.", sizes.replica),
        ("feed_bytes", "The part of the store that is its feed.", sizes.feed),
        ("disk_free_bytes", "The free space on the replica's disk.", sizes.free),
    ] {
        sheet.gauge(name, help, &[], bytes.map(|bytes| bytes as f64));
    }
}

fn faults(sheet: &mut Sheet, facts: &Facts) {
    for (kind, &count) in &facts.errors {
        sheet.counter("errors_total", "Failed requests and updates, by kind.", &[("kind", kind)], count);
    }
    let back_off = facts.failure.as_ref().map_or(0.0, |failure| failure.back_off.as_secs_f64());
    sheet.gauge("back_off_seconds", "The wait after the last update, if that failed.", &[], back_off);
    sheet.gauge("quarantined_diffs", "Unreadable diffs in the quarantine folder.", &[], facts.sizes.quarantined as f64);
    sheet.gauge("healthy", "1 if /healthz passes.", &[], f64::from(facts.health() != Health::Unhealthy));
    sheet.gauge("degraded", "1 if /healthz says degraded.", &[], f64::from(facts.health() == Health::Degraded));
    for kind in AlertKind::ALL {
        let is_firing = facts.alerts.iter().any(|alert| alert.kind == kind);
        sheet.gauge("alert", "1 while this alert fires.", &[("alert", kind.name())], f64::from(is_firing));
    }
}

fn sources(sheet: &mut Sheet, facts: &Facts) {
    for source in &facts.sources {
        let labels = [("source", source.name())];
        let claim = &source.report.info.claim;
        let seconds = |time: Option<Duration>| time.map(|time| time.as_secs_f64());
        for (name, help, value) in [
            ("sequence", "A source's sequence.", claim.sequence.map(|sequence| f64::from(sequence.0))),
            ("head_sequence", "The sequence of its root state.", source.report.head.map(|it| f64::from(it.sequence.0))),
            ("diffs_behind", "Diffs that it lacks.", source.behind().map(f64::from)),
            ("lag_seconds", "The age of its data.", seconds(source.lag())),
            ("expires_in_seconds", "Time left until its next diff is dropped.", seconds(source.time_to_expiry())),
            ("failing", "1 if its last update failed.", Some(f64::from(source.failure.is_some()))),
            ("waiting", "1 while a diff of it waits for another source.", Some(f64::from(source.report.is_held_back))),
        ] {
            sheet.gauge(&format!("source_{name}"), help, &labels, value);
        }
    }
    for (source, &count) in &facts.repairs {
        sheet.counter("repairs_total", "Automatic repairs.", &[("source", source)], count);
    }
    for (source, &count) in &facts.drift {
        sheet.gauge(
            "drift_objects",
            "Objects that differed from a fresh snapshot.",
            &[("source", source)],
            count as f64,
        );
    }
}

fn follower(sheet: &mut Sheet, own: &FollowerFacts, facts: &Facts) {
    let labels = [("follower", own.name.as_str())];
    let behind = own.behind(facts.revision);
    let failure = own.failure.as_ref();
    for (name, help, value) in [
        ("lag_seconds", "How long the oldest commit that it lacks has waited.", Some(own.lag().as_secs_f64())),
        ("revisions_behind", "Revisions that it lacks.", behind.map(|behind| behind as f64)),
        ("last_success_timestamp_seconds", "When a run last succeeded.", unix(own.last_success)),
        ("run_duration_seconds", "How long that run took.", own.last_duration.map(|time| time.as_secs_f64())),
        (
            "back_off_seconds",
            "The wait after its last run, if that failed.",
            Some(failure.map_or(0.0, |it| it.back_off.as_secs_f64())),
        ),
    ] {
        sheet.gauge(&format!("follower_{name}"), help, &labels, value);
    }
    sheet.counter("follower_runs_total", "Runs that succeeded.", &labels, own.runs);
    sheet.counter("follower_errors_total", "Runs that failed.", &labels, own.errors);
    for (name, metric) in &own.metrics {
        for (more, value) in &metric.values {
            let labels: Vec<_> = more.iter().map(|(key, value)| (*key, value.as_str())).chain(labels).collect();
            sheet.add(metric.kind, name, metric.help, &labels, *value);
        }
    }
}

fn unix(time: Option<Timestamp>) -> Option<f64> {
    time.map(|time| time.seconds() as f64)
}

/// The metrics of one scrape, by name.
#[derive(Default)]
struct Sheet(BTreeMap<String, MetricFamily>);

impl Sheet {
    fn gauge(&mut self, name: &str, help: &str, labels: &[(&str, &str)], value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            self.add(MetricType::Gauge, name, help, labels, value);
        }
    }

    fn counter(&mut self, name: &str, help: &str, labels: &[(&str, &str)], value: u64) {
        self.add(MetricType::Counter, name, help, labels, value as f64);
    }

    fn add(&mut self, kind: MetricType, name: &str, help: &str, labels: &[(&str, &str)], value: f64) {
        let options = Opts::new(name, help).namespace("osmtide");
        let options = labels.iter().fold(options, |options, (key, value)| options.const_label(*key, *value));
        let families = match kind {
            MetricType::Gauge => Gauge::with_opts(options).inspect(|it| it.set(value)).map(|it| it.collect()),
            MetricType::Counter => Counter::with_opts(options).inspect(|it| it.inc_by(value)).map(|it| it.collect()),
        };
        for mut family in
            families.inspect_err(|error| tracing::warn!("a metric is left out: {error}")).unwrap_or_default()
        {
            let samples = family.take_metric();
            self.0.entry(name.to_owned()).or_insert(family).mut_metric().extend(samples);
        }
    }
}
