//! Canaries: routes that a build must have, and that may not grow by much. They catch what the totals miss.

use std::fmt::{self, Write};
use std::path::Path;

use foldhash::HashSet;
use osmtide_formats::text_file;
use osmtide_model::{Error, ErrorKind, ObjectId, Result};
use osmtide_store::{Step, Store, View};

use super::BuildOptions;
use super::stored::Build;
use super::totals::percent;
use crate::route::Router;
use crate::sorted::sorted;
use crate::{Classifier, Detail, Relevant, Route, RouteOptions, Waypoint, Weight};

/// Each costs up to four searches in every build.
const MOST_CANARIES: usize = 10_000;
/// An end that lies this many metres further from its road than it did has lost that road.
const LOST_ROAD: f64 = 30.0;
/// The edits that a failure names.
const NAMED: usize = 10;

/// Two places with a route that must last.
#[derive(Clone, Debug)]
pub struct Canary {
    from: Waypoint,
    to: Waypoint,
    name: String,
}

impl Canary {
    /// Reads a file whose lines are `FROM TO`, and then a name if wanted. A `#` starts a comment.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let mut canaries = Vec::new();
        for (number, line) in (1..).zip(text_file::read(path, 4)?.split_terminator('\n')) {
            // A lone carriage return ends a line too, or a comment would swallow the rest of such a file.
            for line in line.split('\r') {
                let canary =
                    Self::parse(line).map_err(|error| error.at(format_args!("{} line {number}", path.display())));
                canaries.extend(canary?);
            }
        }
        match canaries.len() {
            0 => Err(Error::input(format_args!("{} has no canary", path.display())).with_hint(Self::HINT)),
            1..=MOST_CANARIES => Ok(canaries),
            _ => Err(Error::new(
                ErrorKind::Limit,
                format_args!("{} has more than {MOST_CANARIES} canaries", path.display()),
            )),
        }
    }

    const HINT: &str = "write a line like `9.52,47.14 n12 to the bridge` for each";

    fn parse(line: &str) -> Result<Option<Self>> {
        let line = line.split('#').next().unwrap_or_default();
        // As a map's "copy coordinates" gives them.
        let line = line.replace(", ", ",");
        let mut words = line.split_whitespace();
        let Some(from) = words.next() else { return Ok(None) };
        let from = from.parse().map_err(|error: Error| error.with_hint(Self::HINT))?;
        let to = words.next().ok_or_else(|| Error::input("a canary needs two places").with_hint(Self::HINT))?;
        Ok(Some(Self { from, to: to.parse()?, name: Vec::from_iter(words).join(" ") }))
    }
}

impl fmt::Display for Canary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.is_empty() {
            true => write!(f, "the canary from {} to {}", self.from, self.to),
            false => write!(f, "the canary {:?} from {} to {}", self.name, self.from, self.to),
        }
    }
}

/// The canaries of one new build.
pub(super) struct Trial<'a> {
    pub store: &'a Store,
    pub rules: Classifier<'a>,
    /// What the new build is of.
    pub view: &'a View,
    pub new: &'a Build,
    /// The live build, if it has the same settings.
    pub live: Option<&'a Build>,
    pub options: &'a BuildOptions,
}

impl Trial<'_> {
    /// A line for each canary that fails, with the edits along its old route.
    pub fn failures(&self) -> Result<Vec<String>> {
        let mut live = self.live.map(Router::new);
        let mut new = Router::new(self.new);
        let mut failures = Vec::new();
        for canary in &self.options.canaries {
            for weight in [Weight::Length, Weight::Cost] {
                let options = RouteOptions { weight, ..RouteOptions::default() };
                let old_route = match live.as_mut().map(|live| live.route(canary.from, canary.to, options)) {
                    Some(Ok(found)) => found.ok(),
                    // Then this build is the one that mends it.
                    Some(Err(error)) if error.kind() == ErrorKind::Damage => None,
                    Some(Err(error)) => return Err(error),
                    None => None,
                };
                let fault = match new.route(canary.from, canary.to, options)? {
                    Ok(route) => old_route.as_ref().and_then(|old| self.growth(weight, old, &route)),
                    Err(cause) => Some(format!("has no route: {cause}")),
                };
                let Some(fault) = fault else { continue };
                let edits = old_route.map(|route| self.edits_along(&route)).transpose()?.unwrap_or_default();
                failures.push(format!("{canary} {fault}{edits}"));
                break;
            }
        }
        Ok(failures)
    }

    fn growth(&self, weight: Weight, old: &Route, new: &Route) -> Option<String> {
        if let Some((_, now)) = old.snapped_m.into_iter().zip(new.snapped_m).find(|(was, now)| now - was > LOST_ROAD) {
            return Some(format!("has lost the road at one end: the nearest is now {now:.0} m away"));
        }
        let (before, after, unit) = match weight {
            Weight::Length => (old.length_m, new.length_m, "m"),
            Weight::Cost => (old.duration_s, new.duration_s, "s"),
        };
        let growth = percent(after - before, before);
        let most = self.options.gates.max_canary_growth;
        (growth > most)
            .then(|| format!("grew from {before:.0} to {after:.0} {unit}: {growth:.1}% (max-canary-growth is {most}%)"))
    }

    /// Lines that tell of the relevant edits to the route's ways and nodes, and to the restrictions on them.
    fn edits_along(&self, route: &Route) -> Result<String> {
        let cursor = self.live.map(|live| live.manifest.cursor);
        let old = cursor.and_then(|cursor| self.store.view(cursor.revision()).ok());
        let is_earlier = |old: &View| Some(old.cursor()) == cursor && old.revision() <= self.view.revision();
        let Some(old) = old.filter(is_earlier) else {
            return Ok("\n    the store no longer has the edits since the live build".to_owned());
        };
        let ways = sorted(route.ways.iter().copied().map(ObjectId::way));
        let mut along: HashSet<ObjectId> = route.nodes.iter().copied().map(ObjectId::node).collect();
        along.extend(old.relations_of_all(&ways)?);
        along.extend(self.view.relations_of_all(&ways)?);
        along.extend(ways);
        let mut changes = Vec::new();
        for chunk in Step::between(&old, self.view)?.direct_chunks() {
            changes.extend(chunk?.into_iter().filter(|change| along.contains(&change.id)));
        }
        let found = self.rules.between([&old, self.view], [Ok(changes.clone())].into_iter(), Detail::Objects)?;
        let mut lines = String::new();
        for Relevant { id, reasons, keys, .. } in found.objects.iter().take(NAMED) {
            let reasons = Vec::from_iter(reasons.iter().map(|reason| reason.name())).join(", ");
            let _ = write!(lines, "\n    on its old route: {id} {reasons}");
            if !keys.is_empty() {
                let _ = write!(lines, " ({})", keys.join(", ").escape_debug());
            }
            let deleted = changes.iter().find(|change| change.id == *id).and_then(|it| it.delete_record.clone());
            if let Some(object) = self.view.get(*id)?.or(deleted).filter(|object| object.meta.changeset > 0) {
                let _ = write!(lines, ", in changeset {} by {:?}", object.meta.changeset, object.user);
            }
        }
        if found.objects.len() > NAMED {
            let _ = write!(lines, "\n    and {} more", found.objects.len() - NAMED);
        }
        Ok(lines)
    }
}
