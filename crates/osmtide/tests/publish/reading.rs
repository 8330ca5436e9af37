//! What a run reads of a store, shown by damaging the rest.

use osmtide_testkit::{Quirks, Scene, World};

use crate::stores::{edit, with_store};

#[test]
fn a_diff_reads_nothing_of_the_region_that_is_far_from_the_change() {
    let mut scene = with_store(Scene::of(World::new(1, 4000, Quirks::default()), 0));
    let all = "-b 6,46,8,48";
    let cases = ["-s simple", "-s complete_ways", "-s smart", "--filter highway"].map(|case| format!("{all} {case}"));
    let cases = [&cases[..], &["--filter highway".to_owned()]].concat();
    let run = |scene: &Scene, at: usize| scene.osmtide(&format!("publish s.tide -j -o {at} {}", cases[at])).succeeds();
    (0..cases.len()).for_each(|at| drop(run(&scene, at)));
    edit(&mut scene, "n900000 v1 x7 y47; n900001 v1 x9 y49; w900000 v1 Thighway=path Nn900000,n900001");
    let damage = "UPDATE nodes SET page = x'00' WHERE first < (SELECT max(first) FROM nodes)";
    assert!(rusqlite::Connection::open(scene.path("s.tide")).unwrap().execute(damage, []).unwrap() > 0);
    for (at, case) in cases.iter().enumerate() {
        assert_eq!(run(&scene, at).json()["changes"], if at == 0 { 2 } else { 3 });
        scene.osmtide("extract s.tide -f opl").args(case).exits(4);
    }
}
