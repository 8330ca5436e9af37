//! `osmtide update`

use std::path::PathBuf;

use osmtide_model::{Result, format_duration};
use osmtide_replication::{Clip, Ending, Itinerary, Leg, Stream, Stretch, Summary, route};
use osmtide_service::arguments::UpdateArguments;
use osmtide_service::{Invocation, Remedies};
use serde_json::{Value, json};

use super::ledger::incomplete_ways;
use crate::cli::terminal::{Terminal, counted};
use crate::cli::{Answer, several_sources};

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
        let remedies = Remedies::new(&self.replica, Invocation::COMMAND, None);
        self.update(terminal).map_err(|error| remedies.fit(error))
    }

    fn update(&self, terminal: &Terminal) -> Result<Answer> {
        let update = crate::Update {
            replica: self.replica.clone(),
            server: self.update.stream.server.clone(),
            options: self.update.options()?,
            requests: self.update.stream.options(),
            for_file: self.update.for_file(),
            for_store: self.update.for_store(),
        }
        .progress(terminal.progress());
        let mut replica = update.open()?;
        if replica.sources().len() > 1 {
            return several_sources::update(&mut *replica, &update, self.update.dry_run, terminal);
        }
        let stream = update.stream_of(&*replica)?;
        if self.update.dry_run {
            let region = update.options.region_for(&*replica)?;
            return print_plan(terminal, &route(&mut *replica, &stream, &update.options)?, region.as_ref());
        }

        let (summary, ending) = update.follow(&mut *replica, &stream);
        summary.nodes_outside.warning("-b or -p").into_iter().for_each(|warning| tracing::warn!("{warning}"));
        let printed = print_summary(terminal, &stream, &summary);
        if let (Err(_), Some(output), 1..) = (&ending, &self.update.output, summary.diffs) {
            tracing::warn!("{} has the diffs up to the fault; to go on, update that file", output.display());
        }
        let answer = if ending? == Ending::Reached { Answer::Done } else { Answer::No };
        printed.map(|()| answer)
    }
}

fn print_plan(terminal: &Terminal, route: &Itinerary, region: Option<&Clip>) -> Result<Answer> {
    let (streams, mut lines): (Vec<_>, Vec<_>) = route.coarse.iter().chain([&route.last]).map(describe_leg).unzip();
    let mut json = streams[streams.len() - 1].clone();
    json["diffs"] = route.coarse.iter().chain([&route.last]).map(|leg| u64::from(leg.plan.diffs())).sum::<u64>().into();
    json["streams"] = streams.into();
    lines.extend(route.last.plan.short_of_until.then(|| "Would then exit 3: --until is beyond the head.".to_owned()));
    lines.extend(region.map(|clip| format!("Would keep to {clip}.")));
    terminal.result(&json, lines.join("\n")).map(|()| Answer::Done)
}

fn describe_leg(Leg { stream, plan }: &Leg) -> (Value, String) {
    let first = plan.start.sequence.next();
    let diffs = plan.diffs();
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
    let tally = summary.tally;
    let (Some(position), Some(head)) = (&summary.position, summary.head) else { return Ok(()) };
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
        let outside = clipped.outside;
        let left = clipped.left_region;
        let ways = &clipped.incomplete_ways;
        json["clipped"] =
            json!({"outside": outside, "left_region": left, "incomplete_ways": ways.len(), "incomplete_way_ids": ways});
        if summary.diffs > 0 {
            let records = counted(outside, "change");
            let ways = incomplete_ways(ways.len() as u64, ways);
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
