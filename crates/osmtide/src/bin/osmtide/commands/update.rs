//! `osmtide update`

use std::path::PathBuf;

use osmtide_model::{Error, Result, format_duration};
use osmtide_replication::{Clip, Ending, Leg, Replica, Route, Stream, Stretch, Summary, Update, route};
use osmtide_service::arguments::UpdateArguments;
use osmtide_service::{Remedies, Start};
use serde_json::{Value, json};

use super::ledger::incomplete_ways;
use crate::terminal::{Terminal, counted};
use crate::{Answer, several_sources};

/// Bring a replica up to date from its replication stream
#[derive(clap::Args)]
pub struct Arguments {
    /// A PBF file, a store or, with -o, any sorted OSM file
    pub(super) replica: PathBuf,
    #[command(flatten)]
    pub(super) update: UpdateArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let remedies = Remedies::new(&self.replica, Start::COMMAND, None);
        self.update(terminal).map_err(|error| remedies.fit(error))
    }

    fn update(&self, terminal: &Terminal) -> Result<Answer> {
        let mut options = self.update.options()?;
        options.progress = terminal.progress();
        let mut replica = self.update.open(&self.replica, terminal.progress())?;
        if replica.sources().len() > 1 {
            return several_sources::update(&mut *replica, &self.update, &options, terminal);
        }
        let stream = self.stream_for(&*replica)?;
        if self.update.dry_run {
            let region = options.region_for(&*replica)?;
            return print_plan(terminal, &route(&mut *replica, &stream, &options)?, region.as_ref());
        }

        let stream = stream.with_quarantine(&replica.quarantine());
        let mut update = Update::new(&mut *replica, &stream, &options);
        let ending = update.run();
        let printed = print_summary(terminal, &stream, update.summary());
        if let (Err(_), Some(output), 1..) = (&ending, &self.update.output, update.summary().diffs) {
            tracing::warn!("{} has the diffs up to the fault; to go on, update that file", output.display());
        }
        let answer = if ending? == Ending::Reached { Answer::Done } else { Answer::No };
        printed.map(|()| answer)
    }

    fn stream_for(&self, replica: &dyn Replica) -> Result<Stream> {
        let claim = replica.claim();
        let has_position = claim.sequence.is_some() || claim.timestamp.is_some() || self.update.from.is_some();
        if self.update.stream.server.is_none() && (!has_position || claim.server.is_none()) {
            let lacks = if has_position { "names no stream" } else { "has no position" };
            return Err(Error::usage(format_args!("{} {lacks}", self.replica.display()))
                .with_hint("name the stream with --server URL; there is no default one"));
        }
        self.update.stream.open(replica.final_stream()?.as_ref())
    }
}

fn print_plan(terminal: &Terminal, route: &Route, region: Option<&Clip>) -> Result<Answer> {
    let (streams, mut lines): (Vec<_>, Vec<_>) = route.coarse.iter().chain([&route.last]).map(describe_leg).unzip();
    let mut json = streams[streams.len() - 1].clone();
    json["diffs"] = route.coarse.iter().chain([&route.last]).map(|leg| u64::from(leg.plan.diffs())).sum::<u64>().into();
    json["streams"] = streams.into();
    lines.extend(route.last.plan.short_of_until.then(|| "Would then exit 3: --until is beyond the head.".to_owned()));
    lines.extend(region.map(|clip| format!("Would keep to {clip}.")));
    terminal.result(&json, lines.join("\n")).map(|()| Answer::Done)
}

fn describe_leg(Leg { stream, plan }: &Leg) -> (Value, String) {
    let (first, diffs) = (plan.start.sequence.next(), plan.diffs());
    let overlap_end = plan.overlap_end.map(|state| state.sequence);
    let json = json!({
        "server": stream.url(),
        "head_sequence": plan.head.sequence,
        "first_sequence": (diffs > 0).then_some(first),
        "last_sequence": (diffs > 0).then_some(plan.last),
        "diffs": diffs,
        "overlap_until": overlap_end,
    });
    let mut text = match diffs {
        0 => format!("Would apply nothing: at sequence {} of {}", plan.last, stream.url()),
        _ => format!("Would apply {first} to {} ({}) from {}", plan.last, counted(diffs.into(), "diff"), stream.url()),
    };
    text.extend(overlap_end.map(|end| format!("; those up to {end} are an overlap, and commit as one")));
    (json, format!("{text}. The head is {}.", plan.head.sequence))
}

/// The closing line. After an error it tells what was committed before.
fn print_summary(terminal: &Terminal, stream: &Stream, summary: &Summary) -> Result<()> {
    let (Some(position), Some(head), tally) = (&summary.position, summary.head, summary.tally) else { return Ok(()) };
    if let Some(jump) = tally.first_jump {
        let jumps = counted(tally.version_jumps, "version jump");
        tracing::warn!("{jumps}, such as: {jump}. That is normal in daily extracts; elsewhere edits may be lost");
    }
    summary.nodes_outside.warning().into_iter().for_each(|warning| tracing::warn!("{warning}"));
    let lag = stream.clock().now().since(position.timestamp);
    let mut json = json!({
        "sequence": position.sequence,
        "timestamp": position.timestamp,
        "server": position.server,
        "head_sequence": head,
        "behind": head.0 - position.sequence.0,
        "lag_seconds": lag.as_secs(),
        "first_sequence": summary.stretches.last().map(|stretch| stretch.first_sequence),
        "streams": summary.stretches,
        "diffs": summary.diffs,
        "changes": tally.changes,
        "created": tally.created,
        "modified": tally.modified,
        "deleted": tally.deleted,
        "outdated": tally.outdated,
        "version_jumps": tally.version_jumps,
    });
    let range = |stretch: &Stretch| {
        // After a catch-up, or a stop in the middle of one, bare numbers would not say which stream they are of.
        let is_plain = summary.stretches.len() == 1 && stretch.server == *stream.url();
        let of = if is_plain { String::new() } else { format!(" of {}", stretch.server) };
        format!("{} to {}{of}", stretch.first_sequence, stretch.last_sequence)
    };
    let mut applied = match summary.diffs {
        0 => format!("Nothing to apply at sequence {}", position.sequence),
        _ => format!(
            "Applied {}: {}, {} ({} created, {} modified, {} deleted{}), {}",
            summary.stretches.iter().map(range).collect::<Vec<_>>().join(", then "),
            counted(summary.diffs, "diff"),
            counted(tally.changes, "change"),
            tally.created.total(),
            tally.modified.total(),
            tally.deleted.total(),
            if tally.outdated > 0 { format!(", {} older than the data", tally.outdated) } else { String::new() },
            counted(tally.version_jumps, "version jump"),
        ),
    };
    if let Some(clipped) = &summary.clipped {
        let (outside, left, ways) = (clipped.outside, clipped.left_region, &clipped.incomplete_ways);
        json["clipped"] =
            json!({"outside": outside, "left_region": left, "incomplete_ways": ways.len(), "incomplete_way_ids": ways});
        if summary.diffs > 0 {
            let (records, ways) = (counted(outside, "change"), incomplete_ways(ways.len() as u64, ways));
            applied +=
                &format!(". Kept to the region: {records} outside it, {} left it, {ways}", counted(left, "object"));
        }
    }
    let place = match head.0 - position.sequence.0 {
        _ if position.server != *stream.url() => format!("On the way to {}", stream.url()),
        0 => "At the head".to_owned(),
        behind => format!("{} behind the head", counted(behind.into(), "diff")),
    };
    terminal
        .result(&json, format_args!("{applied}. {place}, as of {}; lag {}.", position.timestamp, format_duration(lag)))
}
