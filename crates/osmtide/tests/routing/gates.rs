//! A build that fails a gate is not promoted.

use crate::support::{Town, artefacts, grid, manifest};

const SIDE: usize = 10;

/// The next version of the grid's ways that `edit` changes.
fn edited(edit: impl Fn(usize, &str) -> Option<String>) -> String {
    let ways = grid(SIDE);
    let ways = ways.lines().filter_map(|line| line.strip_prefix('w')?.split_once(" v1 "));
    ways.filter_map(|(id, rest)| Some(format!("w{id} v2 {}\n", edit(id.parse().unwrap(), rest)?))).collect()
}

fn restrictions(version: u32, rest: impl Fn(usize) -> String) -> String {
    (1..9).map(|node| format!("r{node} v{version} {}\n", rest(node))).collect()
}

#[test]
fn each_gate_keeps_the_last_good_build_live_and_says_what_changed() {
    let turn = |node| {
        format!(
            "Ttype=restriction,restriction=no_straight_on Mw{}@from,n{}@via,w{}@to",
            2 * node,
            node + 1,
            2 * node + 2
        )
    };
    let retag = |tag: &'static str| edited(move |_, rest| Some(rest.replace(" N", &format!(",{tag} N"))));
    let dragged: String = (12..20).map(|node| format!("n{node} v2 x{node} y0\n")).collect();
    for (change, gate, words) in [
        (edited(|id, _| (id > 120).then(|| "dD".into())), "max-edge-drop", "edges fell from 360 to 226"),
        (edited(|id, _| (id % 20 == 10).then(|| "dD".into())), "max-component-drop", "from 100.0% to 50.0%"),
        (retag("maxspeed=5"), "max-speed-change", "from 25.0 to 4.0 km/h"),
        (dragged, "max-odd-edges", "impossible length"),
        (restrictions(2, |_| "dD".into()), "max-restriction-drop", "restrictions fell from 8 to 0"),
    ] {
        let mut town = Town::new(&(grid(SIDE) + &restrictions(1, turn)));
        town.build("-o g").succeeds();
        let state = |town: &Town| {
            (artefacts(&town.path("g")), manifest(&town.path("g")), town.path("g/edges").read_dir().unwrap().count())
        };
        let good = state(&town);
        town.edit(&change);
        town.build("-o g").exits(4).says(gate).says(words).says("stays live").says("partition 13/43");
        town.build("-o g --rebuild").exits(4);
        assert!(state(&town) == good, "{gate}");
        town.build(&format!("-o g --{gate} 100")).succeeds();
        assert!(state(&town) != good);
    }
}

#[test]
fn a_revert_or_a_person_lets_the_build_go_on() {
    let mut town = Town::new(&grid(SIDE));
    town.build("-o g").succeeds();
    town.edit(&edited(|_, _| Some("dD".into())));
    town.build("-o g").exits(4).says("--accept");
    town.edit(&edited(|_, rest| Some(rest.into())).replace(" v2 ", " v3 "));
    assert_eq!(town.build("-o g").succeeds().json()["built"], 0);
    town.edit(&edited(|_, _| Some("dD".into())).replace(" v2 ", " v4 "));
    assert_eq!(town.build("-o g --accept").succeeds().says("accepted although").json()["edges"], 0);
}

#[test]
fn a_first_build_can_be_held_to_a_share_of_connected_nodes() {
    let town = Town::new(crate::support::CROSSING);
    town.build("-o g --min-component 90").exits(4).says("85.7%").says("nothing is promoted");
    assert!(!town.path("g/manifest.json").exists());
    town.build("-o g --min-component 85").succeeds();
}

#[test]
fn other_settings_do_not_let_an_empty_graph_replace_a_good_one() {
    let town = Town::new(&grid(4));
    town.write("typo.toml", "[speeds.railway]\nresidential = 30");
    town.build("-o first --profile typo.toml").succeeds().says("no road of the profile");
    town.build("-o g").succeeds();
    town.build("-o g --profile typo.toml").exits(4).says("no road of the profile");
}

#[test]
fn a_build_goes_back_only_with_rebuild() {
    let mut town = Town::new(&grid(4));
    town.build("-o old --until rev:0").succeeds();
    town.edit("w2 v2 dD");
    town.build("-o g").succeeds();
    town.build("-o g --until rev:0").exits(2).says("--rebuild");
    town.build("-o g --until rev:0 --rebuild").succeeds();
    assert_eq!(manifest(&town.path("g")), manifest(&town.path("old")));
}
