//! `osmtide routing classify`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use osmtide_formats::Sink;
use osmtide_model::{Error, Result};
use osmtide_routing::{Classification, Classifier, Detail};
use osmtide_store::{Point, Step, Store};
use serde::Serialize;

use super::{PartitionArguments, ProfileArguments};
use crate::cli::Answer;
use crate::cli::arguments::{refuse_second_stdin, refuse_source};
use crate::cli::terminal::{Terminal, counted, one_line};

/// The objects and partitions that the text names.
const SHOWN: usize = 20;
const OWN_GRAPH: &str = "osmtide's own graph";

/// Tell which changes can alter a route, and in which partitions
#[derive(clap::Args)]
pub struct Arguments {
    /// A sorted snapshot or a store. It is not changed
    base: PathBuf,
    /// Change files, in the order in which they take effect
    #[arg(value_name = "CHANGE", required_unless_present = "since", conflicts_with = "since")]
    changes: Vec<PathBuf>,
    /// Judge what the store has taken in since this point: rev:N, a sequence or a time
    #[arg(long, value_name = "POINT")]
    since: Option<Point>,
    /// Stop at this point [default: the newest revision]
    #[arg(long, value_name = "POINT", requires = "since", conflicts_with = "changes")]
    until: Option<Point>,
    #[command(flatten)]
    profile: ProfileArguments,
    #[command(flatten)]
    partitions: PartitionArguments,
    /// The number of relevant objects from which a rebuild is due
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    threshold: u64,
    /// Also write the relevant objects and their partitions as GeoJSON
    #[arg(long, value_name = "FILE")]
    geojson: Option<PathBuf>,
    /// Replace the GeoJSON file if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    rebuild: bool,
    profile: &'a str,
    /// Whose graph the verdict is for.
    graph: &'a str,
    #[serde(flatten)]
    found: &'a Classification,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let profile = self.profile.load(Path::new(""))?.unwrap_or_default();
        let partitions = self.partitions.load()?.unwrap_or_default();
        let sources = [&self.base].into_iter().chain(&self.changes).chain(&self.partitions.partitions);
        sources.into_iter().try_for_each(|source| refuse_source(self.geojson.as_deref(), source))?;
        refuse_second_stdin(&self.changes)?;
        let map = self.geojson.as_deref().map(|path| Sink::create(Some(path), self.overwrite)).transpose()?;
        let found = self.classify(Classifier { profile: &profile, partitions: &partitions }, terminal)?;
        if let Some(mut map) = map {
            found.write_geojson(&partitions, &mut map)?;
            map.finish()?;
        }
        if self.geojson.as_ref().is_none_or(|path| path.as_os_str() != "-") {
            let report = Report {
                rebuild: found.relevant >= self.threshold,
                profile: profile.name(),
                graph: profile.engine_graph().unwrap_or(OWN_GRAPH),
                found: &found,
            };
            terminal.result(&report, describe(&report))?;
        }
        Ok(Answer::Done)
    }

    fn classify(&self, classifier: Classifier<'_>, terminal: &Terminal) -> Result<Classification> {
        let Some(since) = self.since else { return classifier.files(&self.base, &self.changes, &terminal.progress()) };
        if !Store::is_store(&self.base) {
            return Err(Error::usage(format_args!("--since needs a store, and {} is none", self.base.display()))
                .with_hint("with a file, give the change files after it"));
        }
        let store = Store::open(&self.base)?;
        let old = store.view(store.resolve(since)?)?;
        let new = self.until.map_or_else(|| store.latest(), |until| store.view(store.resolve(until)?))?;
        classifier.step(&Step::between(&old, &new)?, Detail::Objects)
    }
}

fn describe(Report { rebuild, profile, graph, found }: &Report<'_>) -> String {
    let total = counted(found.total, "changed object");
    let verdict = if *rebuild { "A" } else { "No" };
    let others = match *graph == OWN_GRAPH {
        true => ". For an engine's, give --profile osrm-car, osrm-bicycle, osrm-foot, valhalla or any",
        false => "",
    };
    let mut lines = vec![
        format!("{} of {total} can alter a route for {profile}. {verdict} rebuild is due.", found.relevant),
        format!("That holds for {graph}{others}."),
    ];
    if found.relevant > 0 {
        let types =
            found.by_type.iter().map(|(kind, it)| format!("{} of {}", it.relevant, counted(it.total, kind.name())));
        let reasons =
            found.by_reason.iter().filter(|(_, count)| **count > 0).map(|(it, count)| format!("{count} {}", it.name()));
        lines.push(format!("By type:    {}", Vec::from_iter(types).join(", ")));
        lines.push(format!("By reason:  {}", Vec::from_iter(reasons).join(", ")));
        let (shown, more) = found.partitions.split_at(found.partitions.len().min(SHOWN));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        lines
            .push(format!("Partitions: {}{more}", if shown.is_empty() { "none".to_owned() } else { shown.join(", ") }));
    }
    for object in found.objects.iter().take(SHOWN) {
        let reasons = Vec::from_iter(object.reasons.iter().map(|reason| reason.name())).join(", ");
        let mut line = format!("  {} {reasons}", object.id);
        if !object.keys.is_empty() {
            let _ = write!(line, " ({})", object.keys.join(", "));
        }
        lines.push(line);
    }
    if found.objects.len() > SHOWN {
        lines.push(format!("  and {} more, which --json lists", found.objects.len() - SHOWN));
    }
    Vec::from_iter(lines.iter().map(|line| one_line(line))).join("\n")
}
