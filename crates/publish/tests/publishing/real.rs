//! Along real snapshots and a real stream, osmium applies each published diff and cuts the wider data.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_publish::read_regions;
use osmtide_store::{ImportOptions, Store, import};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Stream, assert_same_lines, osmium_extract, osmium_opl, shared_data};
use tempfile::TempDir;

use crate::folders::head_of;
use crate::stores::Updating;
use crate::support::publish_all;

const FILTER: [&str; 3] = ["w/highway=primary,secondary", "r/type=route", "a/leisure"];
const STRATEGIES: [&str; 3] = ["simple", "complete_ways", "smart"];
const NAMES: [&str; 5] = ["simple", "complete_ways", "smart", "theme", "both"];

/// A store of `wider.osm.pbf`, published by each strategy, by a filter, and by both.
struct Place {
    folder: TempDir,
    bbox: &'static str,
}

impl Place {
    fn new(base: &Path, bbox: &'static str) -> Self {
        let place = Self { folder: TempDir::new().unwrap(), bbox };
        let table = |name: &str, keys: String| format!("[[region]]\nname = {name:?}\n{keys}\n");
        let mut regions = STRATEGIES.map(|name| table(name, format!("bbox = {bbox:?}\nstrategy = {name:?}"))).concat();
        regions += &table("theme", format!("filter = {FILTER:?}"));
        regions += &table("both", format!("filter = {FILTER:?}\nbbox = {bbox:?}"));
        fs::write(place.path("regions.toml"), regions).unwrap();
        fs::write(place.path("wider.osm.pbf"), fs::read(base).unwrap()).unwrap();
        import(&place.path("wider.osm.pbf"), &place.path("s.tide"), &ImportOptions::default()).unwrap();
        place.publish();
        for name in NAMES {
            place.osmium(&format!("cat out/{name}/latest.osm.pbf -o {name}.osm.pbf"));
        }
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn publish(&self) {
        let targets = read_regions(&self.path("regions.toml"), &self.path("out")).unwrap();
        publish_all(&Store::open(self.path("s.tide")).unwrap(), &targets);
    }

    fn osmium(&self, words: &str) {
        Program::osmium(words).within(&self.folder).succeeds();
    }

    fn apply(&self, name: &str, diff: &Path) {
        let file = self.path(&format!("{name}.osm.pbf"));
        let next = self.path("next.osm.pbf");
        let osmium = Program::osmium("apply-changes -f pbf,pbf_compression=none");
        osmium.arg(&file).arg(diff).arg("-o").arg(&next).succeeds();
        fs::rename(next, file).unwrap();
    }

    /// Applies a diff that the store has taken in to the wider data, publishes, and checks every extract.
    fn advance(&self, diff: &Path) {
        self.apply("wider", diff);
        self.publish();
        let filter = FILTER.join(" ");
        for name in NAMES {
            let filtered = |file: &str| {
                Program::osmium(&format!("tags-filter -f opl {file} {filter}")).within(&self.folder).succeeds().stdout
            };
            let right = match name {
                "theme" => filtered("wider.osm.pbf"),
                "both" => filtered("right-complete_ways.opl"),
                _ => osmium_extract(self.folder.path(), &format!("wider.osm.pbf -b {}", self.bbox), name),
            };
            fs::write(self.path(&format!("right-{name}.opl")), &right).unwrap();
            let out = self.path("out").join(name);
            assert!(!right.is_empty());
            self.apply(name, &out.join("updates").join(diff_path(head_of(&out))));
            assert_same_lines(&osmium_opl(self.path(&format!("{name}.osm.pbf"))), &right);
            assert_same_lines(&osmium_opl(out.join("latest.osm.pbf")), &right);
        }
    }
}

const MONACO: &str = "7.415,43.73,7.425,43.738";

fn along_snapshots(country: &str, dates: &[&str], bbox: &'static str) {
    let snapshot = |date: &str| shared_data(&format!("snapshots/{country}-{date}.osm.pbf"));
    let place = Place::new(&snapshot(dates[0]), bbox);
    let stream = Stream::new(place.path("stream"));
    let end_of = |date: &str| format!("{date}T23:59:59Z").parse().unwrap();
    stream.publish(0, end_of(dates[0]), &[]);
    for (sequence, date) in (1..).zip(&dates[1..]) {
        let diff = stream.folder().join(diff_path(sequence));
        let derive = Program::osmium("derive-changes wider.osm.pbf").within(&place.folder);
        derive.arg(snapshot(date)).arg("-o").arg(&diff).succeeds();
        stream.write_state(sequence, end_of(date));
        stream.write_root_state(sequence, end_of(date));
        osmtide_fixtures::update(&place.path("s.tide"), stream.folder(), Some(sequence - 1));
        place.advance(&diff);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn monaco_along_its_snapshots() {
    let dates = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    along_snapshots("monaco", &dates, MONACO);
}

#[test]
#[ignore = "needs ../shared/data"]
fn liechtenstein_along_its_snapshots() {
    along_snapshots("liechtenstein", &["2021-10-28", "2022-07-25"], "9.50,47.12,9.54,47.15");
}

#[test]
#[ignore = "needs ../shared/data"]
fn monaco_along_its_stream() {
    let folder = shared_data("streams/monaco-2021-08");
    let place = Place::new(&folder.join("base.osm.pbf"), MONACO);
    let stream = folder.join("stream");
    for sequence in 3048..=3049 {
        let update = Updating { server: stream.to_str(), until: Some(sequence), ..Updating::default() };
        update.run(&place.path("s.tide")).unwrap();
        place.advance(&stream.join(diff_path(sequence)));
    }
}
