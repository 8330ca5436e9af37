//! A few objects in and around the square from 0,0 to 1,1, for keeping a replica to a region.

use crate::stream::diff_path;
use crate::{Program, Scene, write_with_osmium};

/// Way 1 is inside. Way 2 leads out to node 4. Way 3, outside, came with the extract as part of an area.
pub const BASE: &str = "n1 v1 x0.1 y0.1\nn2 v1 x0.2 y0.2\nn3 v1 x0.9 y0.9\nn4 v1 x2 y2\nn5 v1 x3 y3\nn6 v1 x3 y4\n\
                        w1 v1 Nn1,n2\nw2 v1 Nn3,n4\nw3 v1 Nn5,n6\nr1 v1 Mw1@,w3@\n";

/// A scene with [`BASE`] in the bounds 0,0,5,5 and these diffs, whose records are OPL separated by semicolons.
pub fn scene(diffs: &[&str]) -> Scene {
    let mut scene = Scene::new(0);
    write_with_osmium(scene.path("all.osm.pbf"), BASE, "");
    let cut =
        format!("extract -O -b 0,0,5,5 --set-bounds all.osm.pbf -o {} {}", Scene::REPLICA, scene.header_options(100));
    Program::osmium(&cut).within(scene.path("")).succeeds();
    for diff in diffs {
        scene.publish(1);
        write_with_osmium(scene.stream.folder().join(diff_path(scene.head())), &(diff.replace("; ", "\n") + "\n"), "");
    }
    scene
}

/// The ids in some OPL, as in `n1 n2 w1`.
pub fn ids(opl: &str) -> String {
    Vec::from_iter(opl.lines().map(|line| line.split(' ').next().unwrap())).join(" ")
}
