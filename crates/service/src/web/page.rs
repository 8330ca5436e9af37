//! The status page: HTML with inline charts, no script and no outside asset.

use std::fmt::{self, Display};

use osmtide_model::{ByType, Timestamp, format_duration};
use osmtide_replication::ledger::{Base, Entry, Event};

use super::chart::Chart;
use super::files::Folders;
use super::html::{self, Escaped, Prose, UNKNOWN, counted, grouped, known, table};
use crate::board::{AlertKind, Facts, FollowerFacts, Health, Problem, SourceFacts};
use crate::sizes::format_bytes;
use crate::task::SAID;

pub(super) struct StatusPage<'a> {
    pub(super) title: &'a str,
    pub(super) is_store: bool,
    pub(super) folders: &'a Folders,
    pub(super) facts: &'a Facts,
    pub(super) now: Timestamp,
    /// Whether it loads itself again. That loses a reader's place, so it is for a screen on a wall.
    pub(super) reloads: bool,
}

impl Display for StatusPage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, health) = self.verdict();
        let (refresh, switch) = match self.reloads {
            true => (r#"<meta http-equiv="refresh" content="15">"#, r#"<a href="./">stop reloading</a>"#),
            false => ("", r#"<a href="?reload">reload every 15 s</a>"#),
        };
        f.write_str(&html::start(format_args!("{health}: {}", self.title), refresh))?;
        let sources = &self.facts.sources;
        let followed = if sources.is_empty() {
            known(self.facts.server.as_ref())
        } else {
            counted(sources.len() as u64, "source")
        };
        write!(f, "<header><h1>{}</h1><p>follows {followed}</p>", Escaped(self.title))?;
        write!(f, "<p>as of {} · {switch}</p></header>", self.now)?;
        f.write_str(r#"<p id="stale">This page is over a minute old. <a href="">Load it again</a></p><main>"#)?;
        self.health(f)?;
        self.figures(f)?;
        if !sources.is_empty() {
            let columns = ["Name", "State", "Sequence", "Behind", "As of", "Lag", "Stream"];
            table(f, "Sources", columns, sources.iter().map(source))?;
        }
        let followers = self.facts.followers.iter().map(|follower| self.follower(follower));
        table(f, "Followers", ["Name", "Kind", "State", "Behind", "Lag", "Last success", "Files"], followers)?;
        super::watches::latest_edits(f, &self.facts.followers)?;
        self.charts(f)?;
        table(f, "Ledger", ["Applied", "Entry", "Sequence", "Details", "Hash"], self.facts.ledger.iter().map(entry))?;
        write!(
            f,
            r#"</main><footer>osmtide {} · <a href="metrics">metrics</a> · <a href="healthz">healthz</a>
 · data © OpenStreetMap contributors, ODbL</footer></body></html>"#,
            env!("CARGO_PKG_VERSION"),
        )
    }
}

impl StatusPage<'_> {
    /// The style and the words for the service's health.
    fn verdict(&self) -> (&'static str, &'static str) {
        match self.facts.health() {
            _ if self.facts.is_halted() => ("critical", "Halted"),
            Health::Unhealthy => ("critical", "Unhealthy"),
            Health::Degraded => ("warning", "Degraded"),
            Health::Healthy if self.facts.quiet_for().is_some() => ("quiet", "Healthy, but the stream is quiet"),
            Health::Healthy => ("good", "Healthy"),
        }
    }

    fn health(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = self.facts;
        let (style, words) = self.verdict();
        write!(f, r#"<section id="health" class="{style}"><h2>{words}</h2>"#)?;
        // The line below tells of a quiet stream, from before the alert on.
        for problem in facts.problems().iter().filter(|problem| problem.alert != Some(AlertKind::Quiet)) {
            self.problem(f, problem)?;
        }
        let doing = match facts.trouble() {
            _ if facts.is_halted() => "Updates have stopped, and need a person.",
            Some(_) => "Updates are held up.",
            None if facts.sources.iter().any(|it| it.failure.is_some()) => "A source is held up, and the others go on.",
            None if facts.sources.iter().any(|it| it.report.is_held_back) => {
                "New diffs wait for a source that is late."
            }
            None if facts.head.is_none() && facts.behind().is_none() => "Asking the stream for its head.",
            None if facts.is_at_until => "The replica is where <code>until</code> stops it.",
            None if facts.lacks_diffs() => "Catching up with the stream.",
            None => "The replica is at the stream's head.",
        };
        write!(f, "<p>{doing}")?;
        facts.claim.timestamp.iter().try_for_each(|time| write!(f, " The data is as of {time}."))?;
        if let Some(age) = facts.quiet_for() {
            write!(f, " The stream has published nothing for {}.", format_duration(age))?;
        }
        f.write_str("</p></section>")
    }

    fn problem(&self, f: &mut fmt::Formatter<'_>, problem: &Problem) -> fmt::Result {
        f.write_str(r#"<div class="problem"><p>"#)?;
        problem.alert.iter().try_for_each(|alert| write!(f, "<code>{}</code> ", alert.name()))?;
        problem.follower.iter().try_for_each(|name| write!(f, "<b>Follower {}:</b> ", Escaped(name)))?;
        let (ours, quoted) = problem.reason.split_at(problem.reason.find(SAID).unwrap_or(problem.reason.len()));
        write!(f, "{}{}</p>", Prose(ours), Escaped(quoted))?;
        problem.hint.iter().try_for_each(|hint| write!(f, "<p><b>Hint:</b> {}</p>", Prose(hint)))?;
        write!(f, "<small>Began {}.", self.ago(Some(problem.since)))?;
        match problem.next_attempt {
            Some(time) if time >= self.now => {
                write!(f, " Next attempt in {}, at {time}.", format_duration(time.since(self.now)))?;
            }
            Some(_) => f.write_str(" The next attempt is under way.")?,
            None => {}
        }
        f.write_str("</small></div>")
    }

    fn figures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = self.facts;
        let size = |bytes: Option<u64>| known(bytes.map(format_bytes));
        let figures = [
            facts.sources.is_empty().then(|| ("Sequence", known(facts.claim.sequence))),
            facts.sources.is_empty().then(|| ("Head", known(facts.head.map(|head| head.sequence)))),
            Some(("Diffs behind", known(facts.behind()))),
            Some(("Lag", known(facts.lag().map(format_duration)))),
            Some(("Last advance", self.ago(facts.last_advance))),
            Some(("Stream last answered", self.ago(facts.last_answer))),
            self.expiry(),
            Some(("Version jumps since the start", grouped(facts.tally.version_jumps))),
            (!facts.drift.is_empty()).then(|| ("Drift", counted(facts.drift.values().sum(), "object"))),
            Some((if self.is_store { "Store" } else { "File" }, size(facts.sizes.replica))),
            self.is_store.then(|| ("Feed", size(facts.sizes.feed))),
            Some(("Free disk", size(facts.sizes.free))),
        ];
        f.write_str("<dl>")?;
        for (name, value) in figures.into_iter().flatten() {
            write!(f, "<div><dt>{name}</dt><dd>{value}</dd></div>")?;
        }
        f.write_str("</dl>")
    }

    /// A countdown only while there is a diff to lose.
    fn expiry(&self) -> Option<(&'static str, String)> {
        if self.facts.has_expired() {
            return Some(("Next diff", "Expired".to_owned()));
        }
        let left = self.facts.time_to_expiry().filter(|_| self.facts.lacks_diffs())?;
        Some(match left.as_secs() {
            0 => ("Next diff", "Soon gone".to_owned()),
            _ => ("Next diff expires in", format_duration(left)),
        })
    }

    fn charts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { facts, now, .. } = *self;
        f.write_str(r#"<section id="charts">"#)?;
        Chart { title: "Lag", series: &facts.lag_series, now }.fmt(f)?;
        Chart { title: "Changes", series: &facts.change_series, now }.fmt(f)?;
        for follower in &facts.followers {
            for (title, series) in &follower.charts {
                Chart { title: &format!("{}: {title}", follower.name), series, now }.fmt(f)?;
            }
        }
        f.write_str("</section>")
    }

    fn follower(&self, follower: &FollowerFacts) -> [String; 7] {
        let leader = self.facts.followers.iter().find(|other| Some(&other.name) == follower.after.as_ref());
        let state = match leader.filter(|leader| leader.finished.is_none() || leader.finished == follower.finished) {
            _ if follower.failure.is_some() => "Failed".to_owned(),
            _ if follower.is_running => "Running".to_owned(),
            _ if follower.waiting > 0 => format!("Waiting, {}", counted(follower.waiting, "change")),
            _ if follower.waiting_since.is_none() => "Current".to_owned(),
            Some(leader) => format!("Waiting for {}", Escaped(&leader.name)),
            None => "Waiting for its turn".to_owned(),
        };
        // Changes that wait are past its cursor, which then says nothing of its output.
        let is_told = follower.waiting == 0;
        let is_listed = self.folders.is_listed(&follower.name);
        let name = Escaped(&follower.name);
        [
            name.to_string(),
            Escaped(&follower.kind).to_string(),
            state,
            known(follower.behind(self.facts.revision).filter(|_| is_told)),
            known(is_told.then(|| format_duration(follower.lag()))),
            self.ago(follower.last_success),
            if is_listed { format!(r#"<a href="files/{name}/">files/{name}/</a>"#) } else { UNKNOWN.to_owned() },
        ]
    }

    fn ago(&self, time: Option<Timestamp>) -> String {
        time.map_or_else(|| "never".to_owned(), |time| format!("{} ago", format_duration(self.now.since(time))))
    }
}

fn source(source: &SourceFacts) -> [String; 7] {
    let claim = &source.report.info.claim;
    let state = match source.behind() {
        _ if source.failure.is_some() => "Failed",
        _ if source.report.is_held_back => "Waiting for another",
        _ if source.quiet_for().is_some() => "Quiet",
        None => "Asking",
        Some(0) => "Current",
        Some(_) => "Catching up",
    };
    [
        Escaped(source.name()).to_string(),
        state.to_owned(),
        known(claim.sequence),
        known(source.behind()),
        known(claim.timestamp),
        known(source.lag().map(format_duration)),
        known(claim.server.as_ref()),
    ]
}

/// A row for any entry. Kinds without words of their own show their name alone.
fn entry(entry: &Entry) -> [String; 5] {
    let fields = serde_json::to_value(&entry.event).unwrap_or_default();
    let counts = |counts: [ByType; 3]| {
        let [created, modified, deleted] = counts.map(|it| grouped(it.total()));
        format!("{created} created, {modified} modified, {deleted} deleted")
    };
    let details = match &entry.event {
        Event::Diff(diff) => {
            let tally = diff.tally;
            let mut text = counts([tally.created, tally.modified, tally.deleted]);
            text.extend(diff.overlap.then_some(" (overlap)"));
            text.extend(
                (tally.version_jumps > 0).then(|| format!("; {}", counted(tally.version_jumps, "version jump"))),
            );
            text.extend(diff.clipped.as_ref().map(|it| format!("; incomplete ways: {}", grouped(it.incomplete_ways))));
            text
        }
        Event::Base(Base { source, .. }) => format!("{}; {}, {}", source.file, source.attribution, source.licence),
        Event::SourceRemoved(removal) => format!("{} deleted", grouped(removal.deleted.total())),
        Event::Repair(repair) | Event::SourceAdded(repair) => {
            format!("{}; from {}", counts([repair.created, repair.modified, repair.deleted]), repair.source.file)
        }
        Event::Settings(settings) => settings.to_string(),
        Event::Start(start) => start.server.to_string(),
        _ => String::new(),
    };
    [
        entry.applied_at.to_string(),
        known(fields["kind"].as_str()),
        known(fields["sequence"].as_u64()),
        Escaped(entry.source.as_ref().map_or_else(|| details.clone(), |source| format!("{source}: {details}")))
            .to_string(),
        entry.hash.to_string().chars().take(12).collect(),
    ]
}
