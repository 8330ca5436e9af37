//! What `update` does and prints for a store with several sources.

use osmtide_model::{Result, Tally, format_duration};
use osmtide_replication::{Clock, Ending, Replica, SourceReport, SourcesUpdate, SystemClock};
use serde_json::{Value, json};

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, or_unknown, printable};

pub fn update(
    replica: &mut dyn Replica,
    update: &crate::Update,
    is_dry_run: bool,
    terminal: &Terminal,
) -> Result<Answer> {
    let mut update = update.of_sources(replica)?;
    let ending = if is_dry_run { print_plan(&mut update, replica, terminal) } else { update.run(replica, &mut drop) };
    if !is_dry_run {
        print_summary(&update.reports(), replica, terminal)?;
    }
    let failure = update.failure();
    let others = update.reports().into_iter().filter_map(|report| report.error);
    for error in
        others.filter(|error| ending.is_err() || failure.as_ref().is_none_or(|it| it.to_string() != error.to_string()))
    {
        tracing::warn!("{error}");
    }
    let ending = ending?;
    failure.map_or(Ok(if ending == Ending::Reached { Answer::Done } else { Answer::No }), Err)
}

fn print_plan(update: &mut SourcesUpdate, replica: &dyn Replica, terminal: &Terminal) -> Result<Ending> {
    let counts = update.plan(replica);
    let mut sources = Vec::new();
    let mut lines = Vec::new();
    for (report, &diffs) in update.reports().iter().zip(&counts) {
        sources.push(json!({"name": report.info.name, "server": report.info.claim.server, "diffs": diffs}));
        lines.push(printable(&format!("{}: would apply {}.", report.info.name, counted(diffs.into(), "diff"))));
    }
    let json = json!({"diffs": counts.iter().sum::<u32>(), "sources": sources});
    terminal.result(&json, lines.join("\n")).map(|()| Ending::Reached)
}

fn print_summary(reports: &[SourceReport], replica: &dyn Replica, terminal: &Terminal) -> Result<()> {
    let mut tally = Tally::default();
    reports.iter().for_each(|report| tally += report.tally);
    let timestamp = replica.claim().timestamp;
    let lag = timestamp.map(|time| SystemClock.now().since(time));
    let mut json = counts(reports.iter().map(|report| report.diffs).sum(), tally);
    json["server"] = Value::Null;
    json["sequence"] = Value::Null;
    json["timestamp"] = json!(timestamp);
    json["lag_seconds"] = json!(lag.map(|lag| lag.as_secs()));
    json["behind"] = json!(reports.iter().map(behind).max().flatten());
    json["sources"] = reports.iter().map(source_json).collect();

    let mut lines = Vec::from_iter(reports.iter().map(describe));
    lines.push(format!(
        "All sources are at {} or later; lag {}.",
        or_unknown(timestamp),
        or_unknown(lag.map(format_duration))
    ));
    terminal.result(&json, printable(&lines.join("\n")))
}

fn behind(report: &SourceReport) -> Option<u32> {
    report.head?.sequence.0.checked_sub(report.info.claim.sequence?.0)
}

fn counts(diffs: u64, tally: Tally) -> Value {
    json!({
        "diffs": diffs,
        "changes": tally.changes,
        "created": tally.created,
        "modified": tally.modified,
        "deleted": tally.deleted,
        "outdated": tally.outdated,
        "version_jumps": tally.version_jumps,
    })
}

fn source_json(report: &SourceReport) -> Value {
    let mut json = counts(report.diffs, report.tally);
    json["name"] = json!(report.info.name);
    json["server"] = json!(report.info.claim.server);
    json["sequence"] = json!(report.info.claim.sequence);
    json["timestamp"] = json!(report.info.claim.timestamp);
    json["head_sequence"] = json!(report.head.map(|head| head.sequence));
    json["behind"] = json!(behind(report));
    json["first_sequence"] = json!(report.first_sequence);
    json["failed"] = json!(report.error.is_some());
    json
}

fn describe(report: &SourceReport) -> String {
    let claim = &report.info.claim;
    let applied = match report.diffs {
        0 => "nothing applied".to_owned(),
        diffs => format!("applied {} with {}", counted(diffs, "diff"), counted(report.tally.changes, "change")),
    };
    let place = match behind(report) {
        _ if report.error.is_some() => "Stopped".to_owned(),
        Some(behind @ 1..) => format!("{} behind the head", counted(behind.into(), "diff")),
        _ => "At the head".to_owned(),
    };
    let position = format!("sequence {}, as of {}", or_unknown(claim.sequence), or_unknown(claim.timestamp));
    format!("{}: {applied}. {place}, at {position}.", report.info.name)
}
