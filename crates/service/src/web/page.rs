//! The status page: HTML with inline charts, no script and no outside asset.
//!
//! Whatever came from a file, a server or an error goes through [`Text`].

use std::fmt::{self, Display, Write};

use osmtide_model::{Timestamp, format_duration};
use osmtide_replication::ledger::{Base, Entry, Event, Repair};

use super::chart::Chart;
use crate::board::FollowerFacts;
use crate::board::{Facts, now};

const STYLE: &str = include_str!("page.css");
const UNKNOWN: &str = "–";

/// Shows a value as text, in an element or in a quoted attribute.
pub(super) struct Text<T>(pub(super) T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => f.write_char(if character.is_control() { ' ' } else { character }),
        })
    }
}

/// `1,234,567`
pub(super) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub(super) fn render(title: &str, facts: &Facts) -> String {
    Page { title, facts, now: now() }.to_string()
}

struct Page<'a> {
    title: &'a str,
    facts: &'a Facts,
    now: Timestamp,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, server, (_, health)) = (Text(self.title), Text(known(self.facts.server.as_ref())), self.verdict());
        write!(
            f,
            r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="15"><link rel="icon" href="data:,">
<title>{health}: {title} – osmtide</title><style>{STYLE}</style></head>
<body><header><h1>{title}</h1><p>follows {server}</p></header><main>"#
        )?;
        self.health(f)?;
        self.figures(f)?;
        self.charts(f)?;
        let followers = self.facts.followers.iter().map(|follower| self.follower(follower));
        table(f, "Followers", ["Name", "Kind", "State", "Behind", "Lag", "Last success"], followers)?;
        table(f, "Ledger", ["Applied", "Entry", "Sequence", "Details", "Hash"], self.facts.ledger.iter().map(entry))?;
        write!(
            f,
            r#"</main><footer>osmtide {} · as of {} · <a href="metrics">metrics</a> · <a href="healthz">healthz</a>
 · data © OpenStreetMap contributors, ODbL</footer></body></html>"#,
            env!("CARGO_PKG_VERSION"),
            self.now
        )
    }
}

impl Page<'_> {
    /// The style and the word for the service's health.
    fn verdict(&self) -> (&'static str, &'static str) {
        match self.facts {
            facts if facts.is_halted() => ("critical", "Halted"),
            facts if !facts.is_healthy() => ("critical", "Unhealthy"),
            facts if !facts.alerts.is_empty() => ("warning", "Healthy, with warnings"),
            _ => ("good", "Healthy"),
        }
    }

    fn health(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (facts, (style, word)) = (self.facts, self.verdict());
        let doing = match &facts.failure {
            _ if facts.is_halted() => "Updates have stopped, and need a person.".to_owned(),
            Some(failure) => format!("Backing off for {} after: {}", format_duration(failure.back_off), failure.error),
            None if facts.head.is_none() => "Asking the stream for its head.".to_owned(),
            None if facts.lacks_diffs() => "Catching up with the stream.".to_owned(),
            None => "At the stream's head.".to_owned(),
        };
        write!(f, r#"<section id="health" class="{style}"><h2>{word}</h2><p>{}</p>"#, Text(doing))?;
        for alert in &facts.alerts {
            let follower = Text(alert.follower.as_ref().map(|name| format!(" {name}")).unwrap_or_default());
            let (name, reason, since) = (alert.kind.name(), Text(&alert.reason), self.ago(Some(alert.since)));
            write!(f, "<p><code>{name}{follower}</code> {reason} <small>(began {since})</small>")?;
            alert.hint.iter().try_for_each(|hint| write!(f, "<br><em>Hint: {}</em>", Text(hint)))?;
            f.write_str("</p>")?;
        }
        f.write_str("</section>")
    }

    fn figures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = self.facts;
        f.write_str("<dl>")?;
        for (name, value) in [
            ("Sequence", known(facts.claim.sequence)),
            ("Head", known(facts.head.map(|head| head.sequence))),
            ("Diffs behind", known(facts.behind())),
            ("Lag", known(facts.lag().map(format_duration))),
            ("Last advance", self.ago(facts.last_advance)),
            ("Next diff expires in", known(facts.time_to_expiry().map(format_duration))),
        ] {
            write!(f, "<div><dt>{name}</dt><dd>{value}</dd></div>")?;
        }
        f.write_str("</dl>")
    }

    fn charts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (facts, now) = (self.facts, self.now);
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

    fn follower(&self, follower: &FollowerFacts) -> [String; 6] {
        let state = match &follower.failure {
            Some(failure) => format!("failed: {}", failure.error),
            None if follower.is_running => "running".to_owned(),
            None if follower.waiting_since.is_some() => "waiting for its turn".to_owned(),
            None => "current".to_owned(),
        };
        let (behind, lag) = (known(follower.behind(self.facts.revision)), format_duration(follower.lag()));
        [follower.name.clone(), follower.kind.to_owned(), state, behind, lag, self.ago(follower.last_success)]
    }

    fn ago(&self, time: Option<Timestamp>) -> String {
        known(time.map(|time| format!("{} ago", format_duration(self.now.since(time)))))
    }
}

/// A row for any entry. Kinds without words of their own show their name alone.
fn entry(entry: &Entry) -> [String; 5] {
    let fields = serde_json::to_value(&entry.event).unwrap_or_default();
    let details = match &entry.event {
        Event::Diff(diff) => {
            let (tally, overlap) = (diff.tally, if diff.overlap { " (overlap)" } else { "" });
            let [created, modified, deleted] =
                [tally.created, tally.modified, tally.deleted].map(|it| grouped(it.total()));
            let ways = diff.clipped.as_ref().map(|it| format!("; incomplete ways: {}", grouped(it.incomplete_ways)));
            format!("{created} created, {modified} modified, {deleted} deleted{overlap}{}", ways.unwrap_or_default())
        }
        Event::Base(Base { source, .. }) | Event::Repair(Repair { source, .. }) => {
            format!("{}; {}, {}", source.file, source.attribution, source.licence)
        }
        Event::Settings(settings) => settings.to_string(),
        Event::Start(start) => start.server.to_string(),
        _ => String::new(),
    };
    let hash = entry.hash.to_string().chars().take(12).collect();
    [entry.applied_at.to_string(), known(fields["kind"].as_str()), known(fields["sequence"].as_u64()), details, hash]
}

fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    columns: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> fmt::Result {
    write!(f, r#"<section id="{}"><h2>{title}</h2>"#, title.to_lowercase())?;
    if rows.len() == 0 {
        return f.write_str("<p>None.</p></section>");
    }
    write!(f, "<table><tr><th>{}</th></tr>", columns.join("</th><th>"))?;
    for row in rows {
        writeln!(f, "<tr><td>{}</td></tr>", row.map(|cell| Text(cell).to_string()).join("</td><td>"))?;
    }
    f.write_str("</table></section>")
}

fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), |value| value.to_string())
}
