//! A publisher on loopback, laid out as Geofabrik is, with two overlapping regions of one town.

use std::fs;

use osmtide::{Object, Timestamp};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Program, Scene, Server, Stream, assert_same_lines, write_with_osmium};
use serde_json::json;

pub const REGIONS: [&str; 2] = ["east", "west"];

pub struct Publisher {
    pub scene: Scene,
    pub server: Server,
}

impl Publisher {
    /// Both regions at sequence 100, of a town that has this many diffs to come.
    pub fn new(diffs: u32) -> Self {
        let scene = Scene::new(diffs);
        fs::create_dir(scene.path("site")).unwrap();
        let publisher = Self { server: Server::http(scene.path("site")), scene };
        let feature = |(id, code): (&str, &str)| {
            let urls = json!({"pbf": publisher.url(&format!("{id}-latest.osm.pbf")), "updates": publisher.url(&format!("{id}-updates"))});
            json!({"properties": {"id": id, "name": format!("The {id}"), "iso3166-1:alpha2": [code], "urls": urls}})
        };
        let features = Vec::from_iter(REGIONS.into_iter().zip(["EA", "WE"]).map(feature));
        publisher.scene.write("site/index.json", json!({"features": features}).to_string());
        for region in REGIONS {
            publisher.stream(region).publish(100, publisher.scene.time(100), &[]);
            publisher.renew_snapshot(region, 100);
        }
        publisher
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.server.url().trim_end_matches('/'))
    }

    pub fn stream(&self, region: &str) -> Stream {
        Stream::new(self.scene.path(&format!("site/{region}-updates")))
    }

    /// Each region has two thirds of the objects, and an edit moves an object to other ones.
    pub fn extract(&self, region: &str, sequence: u32) -> Snapshot {
        let left_out = i64::from(region == "east");
        let is_inside = |object: &&Object| (object.id + i64::from(object.meta.version)).rem_euclid(3) != left_out;
        Snapshot::of(self.scene.snapshot(sequence).objects().filter(is_inside))
    }

    pub fn publish(&self, region: &str, sequence: u32) {
        let [old, new] = [sequence - 1, sequence].map(|sequence| self.extract(region, sequence).0);
        let mut records = Vec::from_iter(new.values().filter(|it| old.get(&it.object_id()) != Some(it)).cloned());
        for mut gone in old.into_values().filter(|object| !new.contains_key(&object.object_id())) {
            gone.meta.visible = false;
            records.push(gone);
        }
        self.stream(region).publish(sequence, self.time(sequence), &records);
    }

    pub fn time(&self, sequence: u32) -> Timestamp {
        self.scene.time(sequence)
    }

    /// Replaces the region's `-latest` file and its MD5. The header names a stream where nothing listens.
    pub fn renew_snapshot(&self, region: &str, sequence: u32) {
        let file = self.scene.path(&format!("site/{region}-latest.osm.pbf"));
        let fields = [format!("sequence_number={sequence}"), format!("timestamp={}", self.time(sequence))];
        let fields = fields.into_iter().chain([format!("base_url=http://127.0.0.1:1/{region}-updates")]);
        let options = Vec::from_iter(fields.map(|field| format!("--output-header osmosis_replication_{field}")));
        write_with_osmium(&file, &self.extract(region, sequence).opl(), &options.join(" "));
        fs::write(file.with_added_extension("md5"), Program::new("md5sum").arg(&file).succeeds().stdout).unwrap();
    }

    /// osmtide with this publisher's index, and next to no back-off.
    pub fn with_index(&self, words: &str) -> Program {
        self.scene.osmtide(words).args("--retry-wait 1ms --index").arg(self.url("index.json"))
    }

    /// Checks that a store is sound, and equals what `osmium merge` makes of the regions at a sequence.
    #[track_caller]
    pub fn assert_store(&self, store: &str, regions: &[&str], sequence: u32) {
        self.scene.osmtide("verify").arg(store).succeeds();
        let mut merge = Program::osmium("merge -f opl").within(self.scene.path(""));
        for region in regions {
            self.scene.write(&format!("{region}.opl"), self.extract(region, sequence).opl());
            merge = merge.arg(format!("{region}.opl"));
        }
        let objects = self.scene.osmtide("extract -f opl").arg(store).succeeds().stdout;
        assert_same_lines(&objects, &merge.succeeds().stdout);
    }
}
