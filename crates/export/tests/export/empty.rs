//! The likely cause of an empty extract or export.

use std::path::Path;

use osmtide_export::{Export, References, Selection, Strategy, read_region, why_empty};
use osmtide_geometry::Region;
use osmtide_model::TagFilter;

use crate::support::{Objects, region, selected_opl, tags, town_with_pbf, with_dataset};

fn why_no_objects(source: &Path, region: Option<&Region>, filter: Option<&TagFilter>) -> String {
    with_dataset(source, |dataset| {
        let mut selection = match region {
            Some(region) => Selection::of_regions(dataset, &[region], &Strategy::default().into()).unwrap().remove(0),
            None => Selection::all(),
        };
        if let Some(filter) = filter {
            selection = selection.matching(dataset, filter, References::Follow).unwrap();
        }
        assert_eq!(selected_opl(&selection, dataset), "");
        why_empty(dataset, region, filter).unwrap()
    })
}

fn why_no_features(source: &Path, export: &Export) -> String {
    let absences = Objects::of(source.to_owned()).each_feature(export, |features| {
        assert!(features.is_empty());
        Ok(())
    });
    export.why_empty(&absences.unwrap())
}

#[test]
fn an_empty_result_comes_with_its_likely_cause() {
    let town =
        town_with_pbf("n1 Tamenity=bench x10.5 y50.5\nn2 x10.6 y50.6\nw1 Thighway=path Nn1,n2\nr1 Troute=bicycle Mw1@");
    town.write("swapped.poly", "a\n1\n50 10\n51 10\n51 11\n50 11\nEND\nEND\n");
    let swapped = read_region(&town.path("swapped.poly")).unwrap();
    for source in ["s.tide", "base.osm.pbf", "base.opl"].map(|name| town.path(name)) {
        let assert_cause = |region: Option<Region>, filter: Option<TagFilter>, cause: &str| {
            let of_extract = why_no_objects(&source, region.as_ref(), filter.as_ref());
            assert!(of_extract.contains(cause), "{source:?}: {of_extract}");
            let of_export = why_no_features(&source, &Export { region, filter, ..Export::default() });
            assert!(of_export.contains(cause), "{source:?}: {of_export}");
        };
        assert_cause(region("50,10,51,11"), None, "latitude first; longitude comes first, as in 10,50,11,51");
        assert_cause(Some(swapped.clone()), None, "the polygon seems to have latitude first");
        assert_cause(region("1,1,2,2"), None, "no data in or near 1,1,2,2");
        assert_cause(None, tags(&["Highway"]), "no object matches the filter");
        assert_cause(region("10,50,11,51"), tags(&["n/highway"]), "no object in the region matches");
    }
}
