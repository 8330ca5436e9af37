//! A publisher on loopback, laid out as Geofabrik is, with two overlapping regions of one town.

use std::fs;

use osmtide_model::{Object, Timestamp};
use serde_json::json;

use crate::model::Snapshot;
use crate::{Program, Scene, Server, Stream, assert_same_lines, write_with_osmium};

/// The ids of the regions. Their codes are `EA` and `WE`.
pub const REGIONS: [&str; 2] = ["east", "west"];

/// A scene whose folder `site/` has an index, and each region's snapshot and stream.
pub struct Publisher {
    /// The whole town.
    pub scene: Scene,
    /// The server of `site/`.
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

    /// The URL of a file of the site.
    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.server.url().trim_end_matches('/'))
    }

    /// A region's stream.
    pub fn stream(&self, region: &str) -> Stream {
        Stream::new(self.scene.path(&format!("site/{region}-updates")))
    }

    /// Each region has two thirds of the objects, and an edit moves an object to other ones.
    pub fn extract(&self, region: &str, sequence: u32) -> Snapshot {
        let left_out = i64::from(region == "east");
        let is_inside = |object: &&Object| (object.id + i64::from(object.meta.version)).rem_euclid(3) != left_out;
        Snapshot::of(self.scene.snapshot(sequence).objects().filter(is_inside))
    }

    /// Publishes the diff that brings a region to a sequence.
    pub fn publish(&self, region: &str, sequence: u32) {
        let [old, new] = [sequence - 1, sequence].map(|sequence| self.extract(region, sequence).0);
        let mut records = Vec::from_iter(new.values().filter(|it| old.get(&it.object_id()) != Some(it)).cloned());
        for mut gone in old.into_values().filter(|object| !new.contains_key(&object.object_id())) {
            gone.meta.visible = false;
            records.push(gone);
        }
        self.stream(region).publish(sequence, self.time(sequence), &records);
    }

    /// The time in a sequence's state.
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

    /// Replaces the region's `-latest` file with these objects, and publishes no MD5. `options` go to `osmium cat`.
    pub fn replace_snapshot(&self, region: &str, opl: &str, time: Timestamp, options: &str) {
        let file = self.scene.path(&format!("site/{region}-latest.osm.pbf"));
        write_with_osmium(&file, opl, &format!("--output-header osmosis_replication_timestamp={time} {options}"));
        fs::remove_file(file.with_added_extension("md5")).unwrap();
    }

    /// Publishes 101 to 104 for a region, whose diffs up to 102 have expired, and a snapshot of 103.
    pub fn expire(&self, region: &str) {
        (101..=104).for_each(|sequence| self.publish(region, sequence));
        self.stream(region).expire(100..=102);
        self.renew_snapshot(region, 103);
    }

    /// Starts the region's stream again at sequence 1, with a snapshot of these objects.
    pub fn begin_anew(&self, region: &str, opl: &str, time: Timestamp) {
        fs::remove_dir_all(self.stream(region).folder()).unwrap();
        self.stream(region).publish(1, time, &[]);
        self.replace_snapshot(region, opl, time, "--output-header osmosis_replication_sequence_number=1");
    }

    /// What `osmium merge` makes of the regions at a sequence, as OPL.
    #[track_caller]
    pub fn merged(&self, regions: &[&str], sequence: u32) -> String {
        let mut merge = Program::osmium("merge -f opl").within(self.scene.path(""));
        for region in regions {
            self.scene.write(&format!("{region}.opl"), self.extract(region, sequence).opl());
            merge = merge.arg(format!("{region}.opl"));
        }
        merge.succeeds().stdout
    }

    /// osmtide with this publisher's index, and next to no back-off.
    pub fn with_index(&self, words: &str) -> Program {
        self.scene.osmtide(words).args("--retry-wait 1ms --index").arg(self.url("index.json"))
    }

    /// Checks, through the program, that a store is sound and equals the merged regions at a sequence.
    #[track_caller]
    pub fn assert_store(&self, store: &str, regions: &[&str], sequence: u32) {
        self.scene.osmtide("verify").arg(store).succeeds();
        let objects = self.scene.osmtide("extract -f opl").arg(store).succeeds().stdout;
        assert_same_lines(&objects, &self.merged(regions, sequence));
    }
}
