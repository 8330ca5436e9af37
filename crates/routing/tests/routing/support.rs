//! Calls of the library on a town's store and its builds.

use std::path::Path;

use osmtide_fixtures::{Town, objects};
use osmtide_model::{Progress, Result};
use osmtide_routing::{
    BuildOptions, Built, Classification, Classifier, Comparison, ExportOptions, Exported, NoRoute, Partitions, Profile,
    Relevant, Route, RouteOptions,
};
use osmtide_store::Store;
use osmtide_testkit::{Called, call, print};
use serde_json::{Value, json};

use crate::builds::python;

/// The zoom at which the two partitions of `CROSSING` are [`WEST`] and [`EAST`].
pub const ZOOM: u8 = 13;
pub const WEST: &str = "13/4323/2777";
pub const EAST: &str = "13/4324/2777";

pub fn open(town: &Town) -> Store {
    Store::open(town.path("s.tide")).unwrap()
}

pub fn at_zoom(zoom: u8) -> BuildOptions {
    BuildOptions { partitions: Some(Partitions::tiles(zoom).unwrap()), ..BuildOptions::default() }
}

/// The default options, at zoom 13.
pub fn usual() -> BuildOptions {
    at_zoom(ZOOM)
}

pub fn rebuilding() -> BuildOptions {
    BuildOptions { rebuild: true, ..usual() }
}

/// A built-in profile, or a file of the town.
pub fn load_profile(town: &Town, name: &str) -> Result<Profile> {
    Profile::load(Path::new(name), &town.path(""))
}

/// Builds a folder of the town with the usual options.
pub fn build(town: &Town, folder: &str) -> Called<Built> {
    build_with(town, folder, &usual())
}

pub fn build_with(town: &Town, folder: &str, options: &BuildOptions) -> Called<Built> {
    call(|| osmtide_routing::build(&open(town), &town.path(folder), options, None))
}

/// The same for a profile, whose warnings count too.
pub fn build_for(town: &Town, folder: &str, profile: &str) -> Called<Built> {
    call(|| {
        let options = BuildOptions { profile: Some(load_profile(town, profile)?), ..usual() };
        osmtide_routing::build(&open(town), &town.path(folder), &options, None)
    })
}

/// The verdict of a profile on a change file of the town, at zoom 13.
pub fn classify_file(town: &Town, base: &str, change: &str, profile: &str) -> Called<Classification> {
    let profile = load_profile(town, profile).unwrap();
    let partitions = Partitions::tiles(ZOOM).unwrap();
    let classifier = Classifier { profile: &profile, partitions: &partitions };
    call(|| classifier.files(&town.path(base), &[town.path(change)], &Progress::default()))
}

/// The verdict on a change, which must be the same from the file and from the store.
pub fn classify(town: &Town, opl: &str, profile: &str) -> Classification {
    town.write("change.osc", print::osm_change(&objects(opl)));
    let [file, store] = ["base.opl", "s.tide"].map(|base| classify_file(town, base, "change.osc", profile).succeeds());
    assert_eq!(json!(file), json!(store));
    store
}

/// The relevant objects, like `w1 tags_changed`.
pub fn verdicts(found: &Classification) -> Vec<String> {
    let line = |object: &Relevant| {
        let reasons = Vec::from_iter(object.reasons.iter().map(|reason| reason.name()));
        format!("{} {}", object.id, reasons.join(" "))
    };
    found.objects.iter().map(line).collect()
}

/// The route in the build `g`.
#[track_caller]
pub fn route(town: &Town, from: &str, to: &str) -> Route {
    route_with(town, from, to, RouteOptions::default()).unwrap()
}

/// The same, or why there is none.
pub fn route_with(town: &Town, from: &str, to: &str, options: RouteOptions) -> Result<Route, NoRoute> {
    osmtide_routing::route(&town.path("g"), from.parse().unwrap(), to.parse().unwrap(), options).unwrap()
}

/// Writes the build `g` as `g.npz`.
pub fn export(town: &Town, options: ExportOptions) -> Exported {
    let mut bytes = Vec::new();
    let exported = osmtide_routing::export(&town.path("g"), options, &mut bytes, &Progress::default()).unwrap();
    town.write("g.npz", bytes);
    exported
}

pub fn compare(town: &Town, build: &str, reference: &str) -> Called<Comparison> {
    call(|| osmtide_routing::compare(&town.path(build), &town.path(reference), 100))
}

/// The rows of a query by DuckDB, in which the tables of the build `g` have their names.
pub fn query(town: &Town, sql: &str) -> Value {
    python(&town.path("g"), "print(json.dumps(db.sql(sys.argv[1]).fetchall()))", sql)
}
