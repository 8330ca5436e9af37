//! A region and a filter for the followers `exec`, `tiles` and `adiff`.

use osmtide_model::{Body, Location, Meta, Object};
use osmtide_testkit::Scene;

use crate::{REPLICA, STORE, configured, import, lines_of};

fn node(id: i64, amenity: &str, lon: f64) -> Object {
    Object {
        id,
        meta: Meta { version: 1, ..Meta::default() },
        user: String::new(),
        tags: vec![("amenity".to_owned(), amenity.to_owned())],
        body: Body::Node(Some(Location::from_degrees(lon, 1.0).unwrap())),
    }
}

#[test]
fn each_gets_only_what_it_asks_for_and_a_command_does_not_run_for_nothing() {
    let mut scene = Scene::new(0);
    import(&scene, "");
    let follower = |keys| format!("[[follower]]\n{keys}\nbbox = '0,0,2,2'\nfilter = ['amenity=cafe']\n");
    let exec = follower("kind = 'exec'\ncommand = 'echo run | cat - $OSMTIDE_CHANGES >> seen'");
    let config =
        exec.clone() + &follower("kind = 'tiles'\noutput = 't'\nzoom = 8") + &follower("kind = 'adiff'\noutput = 'a'");
    for diff in [[node(9001, "pub", 1.0), node(9002, "cafe", 50.0)], [node(9003, "cafe", 1.0), node(9004, "pub", 1.9)]]
    {
        scene.publish(10);
        scene.publish_records(&diff);
        configured(&scene, STORE, &config).arg("--once").succeeds();
    }
    let seen = lines_of(&scene, "seen");
    assert!(seen.len() == 2 && seen[1].contains("9003"), "{seen:?}");
    assert_eq!([lines_of(&scene, "t/000000001.tiles"), lines_of(&scene, "t/000000002.tiles")].concat(), ["8/128/127"]);
    let actions = |number| lines_of(&scene, &format!("a/00000000{number}.adiff")).concat().matches("<action").count();
    assert_eq!([1, 2, 3, 4].map(actions), [0, 0, 0, 1]);
    configured(&scene, REPLICA, &exec).arg("--once").exits(2).says("needs a store");
}
