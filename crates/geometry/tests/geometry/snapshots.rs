//! Real data against `osmium export`.

use osmtide_geometry::{Geometry, Outcome, build, build_area, build_line};
use osmtide_model::ObjectType;
use osmtide_testkit::shared_data;

use crate::support::{Index, area_from_json, canonical, osmium_export, points_from_json, read};

fn agrees_with_osmium(name: &str) {
    let path = shared_data(&format!("snapshots/{name}.osm.pbf"));
    let objects = read(&path);
    let mut index = Index::of(&objects);
    let mut areas = osmium_export(&path, "polygon");
    let mut lines = osmium_export(&path, "linestring");
    assert!(areas.len() > 1000 && lines.len() > 1000);
    for object in objects.iter().filter(|object| object.id().kind != ObjectType::Node) {
        let id = object.id();
        // Unless it is configured, osmium makes both a line and an area of a closed way with any tags but `area`.
        let ours = match id.kind {
            ObjectType::Way if object.tags().len() == 0 || object.tag("area") == Some("no") => Outcome::Shapeless,
            ObjectType::Way => build_area(object, &mut index).unwrap(),
            _ => build(object, &mut index).unwrap(),
        };
        let ours = if let Outcome::Valid(Geometry::Area(area)) = ours { Some(canonical(&area)) } else { None };
        assert_eq!(ours, areas.remove(&id).map(|area| canonical(&area_from_json(&area))), "{name}: {id}");
        if let Some(line) = lines.remove(&id) {
            let expected = Outcome::Valid(Geometry::Line(points_from_json(&line)));
            assert_eq!(build_line(object, &mut index).unwrap(), expected, "{name}: {id}");
        }
    }
    assert!(areas.is_empty() && lines.is_empty());
}

#[test]
#[ignore = "needs ../shared/data"]
fn monaco_has_osmiums_areas_and_lines() {
    for date in ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"] {
        agrees_with_osmium(&format!("monaco-{date}"));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn liechtenstein_has_osmiums_areas_and_lines() {
    for date in ["2021-10-28", "2022-07-25"] {
        agrees_with_osmium(&format!("liechtenstein-{date}"));
    }
}
