//! A series as an SVG image: a panel for each measure that is not always zero.

use std::fmt::{self, Display};

use quick_xml::escape::escape;

use super::Stock;

const WIDTH: f64 = 720.0;
const PANEL: f64 = 210.0;
/// The room around a panel's plot.
const LEFT: f64 = 76.0;
const RIGHT: f64 = 44.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 30.0;
const HEADING: f64 = 28.0;
const MOST_DATES: usize = 7;

type Measure = fn(&Stock) -> f64;

const MEASURES: [(&str, Measure); 3] = [
    ("Objects", |stock| stock.count as f64),
    ("Kilometres of lines", |stock| stock.length_km),
    ("Square kilometres of areas", |stock| stock.area_km2),
];

/// The image, under a heading.
pub fn chart(heading: &str, series: &[Stock]) -> impl Display {
    fmt::from_fn(move |f| {
        let is_shown = |(index, (_, measure)): &(usize, (&str, Measure))| {
            *index == 0 || series.iter().any(|stock| measure(stock) > 0.0)
        };
        let panels = Vec::from_iter(MEASURES.into_iter().enumerate().filter(is_shown).map(|(_, panel)| panel));
        let height = HEADING + PANEL * panels.len() as f64 + 24.0;
        writeln!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}""#)?;
        writeln!(f, r##" font-family="sans-serif" font-size="12" fill="#333">"##)?;
        writeln!(f, r##"<rect width="100%" height="100%" fill="#fff"/>"##)?;
        writeln!(f, r#"<text x="{LEFT}" y="24" font-size="16">{}</text>"#, escape(heading))?;
        for (index, (title, measure)) in panels.into_iter().enumerate() {
            writeln!(f, r#"<g transform="translate(0 {})">"#, HEADING + PANEL * index as f64)?;
            writeln!(f, r#"<text x="{LEFT}" y="24" font-size="14" font-weight="bold">{title}</text>"#)?;
            plot(f, series, measure)?;
            writeln!(f, "</g>")?;
        }
        let credit = "Data © OpenStreetMap contributors, ODbL";
        writeln!(f, r#"<text x="{LEFT}" y="{}" font-size="10">{credit}</text></svg>"#, height - 8.0)
    })
}

fn plot(f: &mut fmt::Formatter<'_>, series: &[Stock], measure: Measure) -> fmt::Result {
    let most = series.iter().map(measure).fold(0.0, f64::max);
    let tick = round_step(if most > 0.0 { most / 4.0 } else { 1.0 });
    let ticks = (most / tick).ceil().max(1.0);
    let x = |index: usize| LEFT + (WIDTH - LEFT - RIGHT) * index as f64 / (series.len().max(2) - 1) as f64;
    let y = |value: f64| PANEL - BOTTOM - (PANEL - TOP - BOTTOM) * value / (ticks * tick);

    let decimals = (-tick.log10().floor()).max(0.0) as usize;
    for value in (0..=ticks as u32).map(|number| f64::from(number) * tick) {
        writeln!(f, r##"<path d="M{LEFT} {:.1}H{}" stroke="#ddd"/>"##, y(value), WIDTH - RIGHT)?;
        writeln!(
            f,
            r#"<text x="{}" y="{:.1}" text-anchor="end">{value:.decimals$}</text>"#,
            LEFT - 8.0,
            y(value) + 4.0
        )?;
    }
    for (index, stock) in series.iter().enumerate().step_by(series.len().div_ceil(MOST_DATES).max(1)) {
        let date = String::from(stock.timestamp);
        writeln!(f, r#"<text x="{:.1}" y="{}" text-anchor="middle">{date:.10}</text>"#, x(index), PANEL - 12.0)?;
    }
    f.write_str(r##"<polyline fill="none" stroke="#1c6ea4" stroke-width="2" stroke-linecap="round" points=""##)?;
    for (index, stock) in series.iter().enumerate() {
        write!(f, "{:.1},{:.1} ", x(index), y(measure(stock)))?;
    }
    writeln!(f, r#""/>"#)
}

/// The next of 1, 2, 5, 10 and so on.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&step| step >= least).unwrap_or(10.0 * power)
}
