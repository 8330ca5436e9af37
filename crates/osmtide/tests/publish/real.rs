//! Along real snapshots and a real stream, osmium applies each published diff and cuts the wider data.

use std::fs;
use std::path::Path;

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Stream, assert_same_lines, osmium_extract, osmium_opl, shared_data};
use tempfile::TempDir;

use crate::support::head_of;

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
        fs::write(place.folder.path().join("regions.toml"), regions).unwrap();
        fs::write(place.folder.path().join("wider.osm.pbf"), fs::read(base).unwrap()).unwrap();
        place.osmtide("import wider.osm.pbf s.tide");
        place.osmtide("publish s.tide --regions regions.toml -o out");
        for name in NAMES {
            place.osmium(&format!("cat out/{name}/latest.osm.pbf -o {name}.osm.pbf"));
        }
        place
    }

    fn osmtide(&self, words: &str) {
        Program::osmtide(words).within(&self.folder).succeeds();
    }

    fn osmium(&self, words: &str) {
        Program::osmium(words).within(&self.folder).succeeds();
    }

    fn apply(&self, name: &str, diff: &Path) {
        let file = self.folder.path().join(format!("{name}.osm.pbf"));
        let next = self.folder.path().join("next.osm.pbf");
        let osmium = Program::osmium("apply-changes -f pbf,pbf_compression=none");
        osmium.arg(&file).arg(diff).arg("-o").arg(&next).succeeds();
        fs::rename(next, file).unwrap();
    }

    /// Applies a diff to the wider data and to the store, publishes, and checks every extract.
    fn advance(&self, diff: &Path, update: &str) {
        self.apply("wider", diff);
        self.osmtide(update);
        self.osmtide("publish s.tide --regions regions.toml -o out");
        let path = |name: &str| self.folder.path().join(name);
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
            fs::write(path(&format!("right-{name}.opl")), &right).unwrap();
            let out = path("out").join(name);
            assert!(!right.is_empty());
            self.apply(name, &out.join("updates").join(diff_path(head_of(&out))));
            assert_same_lines(&osmium_opl(path(&format!("{name}.osm.pbf"))), &right);
            assert_same_lines(&osmium_opl(out.join("latest.osm.pbf")), &right);
        }
    }
}

const MONACO: &str = "7.415,43.73,7.425,43.738";

fn along_snapshots(country: &str, dates: &[&str], bbox: &'static str) {
    let snapshot = |date: &str| shared_data(&format!("snapshots/{country}-{date}.osm.pbf"));
    let place = Place::new(&snapshot(dates[0]), bbox);
    let stream = Stream::new(place.folder.path().join("stream"));
    let end_of = |date: &str| format!("{date}T23:59:59Z").parse().unwrap();
    stream.publish(0, end_of(dates[0]), &[]);
    for (sequence, date) in (1..).zip(&dates[1..]) {
        let diff = stream.folder().join(diff_path(sequence));
        let derive = Program::osmium("derive-changes wider.osm.pbf").within(&place.folder);
        derive.arg(snapshot(date)).arg("-o").arg(&diff).succeeds();
        stream.write_state(sequence, end_of(date));
        stream.write_root_state(sequence, end_of(date));
        place.advance(&diff, &format!("update s.tide --server stream --from {}", sequence - 1));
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
        let update = format!("update s.tide --server '{}' --until {sequence}", stream.display());
        place.advance(&stream.join(diff_path(sequence)), &update);
    }
}
