//! Diffs derived along real snapshots, held against a first load and `osmium export`.

use std::fs;
use std::io::Write;

use osmtide_testkit::{Program, shared_data};

use crate::database::{CLUSTER, Db, text};
use crate::support::Site;

/// osmium gives a closed way both as a line and as an area, and a row is one of the two.
const COMPARISON: &str = "
    CREATE TEMP TABLE theirs AS SELECT left(f->'properties'->>'@type', 1) AS osm_type, (f->'properties'->'@id')::bigint AS osm_id,
        (f->'properties') - '{@type,@id,type}'::text[] AS tags, ST_GeomFromGeoJSON(f->'geometry') AS geom FROM features;
    CREATE TEMP TABLE ours AS SELECT osm_type::text, osm_id, tags - 'type' AS tags, geom
        FROM (TABLE osm.points UNION ALL TABLE osm.lines UNION ALL TABLE osm.polygons) AS t;
    ANALYZE theirs, ours;
    SELECT 'unequal', osm_type, osm_id FROM ours o LEFT JOIN theirs t USING (osm_type, osm_id) WHERE o.tags <> '{}'
        GROUP BY 2, 3 HAVING bool_or(o.tags = t.tags AND CASE WHEN GeometryType(o.geom) <> GeometryType(t.geom) THEN false
            WHEN ST_OrderingEquals(o.geom, t.geom) THEN true ELSE ST_Dimension(o.geom) = 2 AND ST_Equals(o.geom, t.geom) END) IS NOT TRUE;
    SELECT 'lacking', osm_type, osm_id FROM theirs t LEFT JOIN ours o USING (osm_type, osm_id) WHERE o.geom IS NULL
        GROUP BY 2, 3 HAVING NOT bool_and(GeometryType(t.geom) = 'LINESTRING' AND ST_IsClosed(t.geom) AND NOT ST_IsSimple(t.geom));
    SELECT count(*) > 3000 FROM ours";

fn assert_agrees_with_osmium(site: &Site, db: &Db) {
    let features =
        site.osmium("export expected.osm.pbf -a type,id -f geojsonseq -x print_record_separator=false").succeeds();
    let mut client = db.connect();
    text(&mut client, "CREATE TEMP TABLE features (f jsonb)");
    let mut copy = client.copy_in("COPY features FROM STDIN").unwrap();
    copy.write_all(features.stdout.replace('\\', r"\\").as_bytes()).unwrap();
    copy.finish().unwrap();
    assert_eq!(text(&mut client, COMPARISON), "t");
}

/// `disturb` is called while each sync has written its rows and not yet committed.
fn along(db: &Db, names: &[&str], disturb: impl Fn(usize, osmtide_testkit::Running)) {
    let mut site = Site::empty();
    let snapshot = |name| shared_data(&format!("snapshots/{name}.osm.pbf"));
    site.import(&snapshot(names[0]));
    db.sync(&site, "").succeeds();
    let expected = site.path("expected.osm.pbf");
    let next = site.path("next.osm.pbf");
    fs::copy(site.path("base.osm.pbf"), &expected).unwrap();
    for (round, name) in names[1..].iter().enumerate() {
        site.advance(|diff| {
            Program::osmium("derive-changes").arg(&expected).arg(snapshot(name)).arg("-o").arg(diff).succeeds();
            Program::osmium("apply-changes").arg(&expected).arg(diff).arg("-o").arg(&next).succeeds();
        });
        fs::rename(&next, &expected).unwrap();
        let holder = db.hold_state();
        let sync = db.sync(&site, "--retries 12 --retry-wait 20ms").spawn();
        db.await_blocked_sync();
        disturb(round, sync);
        drop(holder);
        assert!(db.sync(&site, "--json").succeeds().json()["rebuilt"].is_null());
    }
    db.assert_fresh(&site);
    assert_agrees_with_osmium(&site, db);
}

#[test]
#[ignore = "needs ../shared/data"]
fn monaco_along_its_snapshots_with_kills_and_crashes() {
    let dates = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    let names = dates.map(|date| format!("monaco-{date}"));
    along(&Db::alone(), &names.each_ref().map(String::as_str), |round, sync| {
        if round % 2 == 0 {
            sync.kill();
        } else {
            CLUSTER.crash_and_restart();
            sync.wait().exited(0).says("trying again");
        }
    });
}

#[test]
#[ignore = "needs ../shared/data"]
fn liechtenstein_along_its_snapshots_with_a_kill() {
    along(&Db::new(), &["liechtenstein-2021-10-28", "liechtenstein-2022-07-25"], |_, sync| drop(sync.kill()));
}
