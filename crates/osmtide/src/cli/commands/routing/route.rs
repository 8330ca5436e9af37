//! `osmtide routing route`

use std::path::PathBuf;

use osmtide_formats::Sink;
use osmtide_model::Result;
use osmtide_routing::{Route, RouteOptions, Waypoint, Weight, route};
use serde::Serialize;
use serde_json::json;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, one_line};

/// Find one route in a build, to check it. Exits 1 if there is none
#[derive(clap::Args)]
pub struct Arguments {
    /// The build's folder
    #[arg(value_name = "DIR")]
    build: PathBuf,
    /// The start: a point like 9.52,47.14 (longitude first) or a node like n12
    #[arg(allow_hyphen_values = true)]
    from: Waypoint,
    /// The end
    #[arg(allow_hyphen_values = true)]
    to: Waypoint,
    /// Take the fewest metres, also through roads that are only for destinations [default: the fastest]
    #[arg(long)]
    shortest: bool,
    /// How far a point may lie from a road
    #[arg(long, value_name = "METRES", default_value_t = RouteOptions::default().radius as u32)]
    radius: u32,
    /// Also write the route as GeoJSON
    #[arg(long, value_name = "FILE")]
    geojson: Option<PathBuf>,
    /// Replace the GeoJSON file if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    found: bool,
    #[serde(flatten)]
    route: &'a Route,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let map = self.geojson.as_deref().map(|path| Sink::create(Some(path), self.overwrite)).transpose()?;
        let weight = if self.shortest { Weight::Length } else { Weight::Cost };
        let options = RouteOptions { weight, radius: self.radius.into() };
        let route = match route(&self.build, self.from, self.to, options)? {
            Ok(route) => route,
            Err(cause) => {
                let reason = cause.to_string();
                let report =
                    json!({ "found": false, "length_m": null, "duration_s": null, "ways": [], "reason": reason });
                terminal
                    .result(&report, format_args!("There is no route from {} to {}: {cause}.", self.from, self.to))?;
                return Ok(Answer::No);
            }
        };
        if let Some(mut map) = map {
            route.write_geojson(&mut map)?;
            map.finish()?;
        }
        if self.geojson.is_none_or(|path| path.as_os_str() != "-") {
            terminal.result(&Report { found: true, route: &route }, describe(&route))?;
        }
        Ok(Answer::Done)
    }
}

fn describe(route: &Route) -> String {
    let ways = Vec::from_iter(route.ways.iter().map(|way| format!("w{way}")));
    let mut lines = vec![
        format!("Length:   {:.1} m", route.length_m),
        format!("Duration: {:.1} s", route.duration_s),
        format!("Ways:     {}", if ways.is_empty() { "none".to_owned() } else { ways.join(" ") }),
    ];
    if !route.access.is_empty() {
        lines.push(one_line(&format!("Access:   {}", route.access.join(", "))));
    }
    let [start, end] = route.snapped_m;
    if start.max(end) >= 1.0 {
        lines.push(format!("It starts {start:.0} m from the first point, and ends {end:.0} m from the second."));
    }
    lines.join("\n")
}
