//! A build that fails a gate is not promoted.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_routing::{BuildOptions, Gates};
use osmtide_store::Revision;

use crate::builds::{CROSSING, artefacts, grid, manifest};
use crate::support::{build, build_for, build_with, rebuilding, usual};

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
    for (change, gate, lenient, words) in [
        (
            edited(|id, _| (id > 120).then(|| "dD".into())),
            "max-edge-drop",
            Gates { max_edge_drop: 100.0, ..Gates::default() },
            "edges fell from 360 to 226",
        ),
        (
            edited(|id, _| (id % 20 == 10).then(|| "dD".into())),
            "max-component-drop",
            Gates { max_component_drop: 100.0, ..Gates::default() },
            "from 100.0% to 50.0%",
        ),
        (
            retag("maxspeed=5"),
            "max-speed-change",
            Gates { max_speed_change: 100.0, ..Gates::default() },
            "from 25.0 to 4.0 km/h",
        ),
        (dragged, "max-odd-edges", Gates { max_odd_edges: 100.0, ..Gates::default() }, "impossible length"),
        (
            restrictions(2, |_| "dD".into()),
            "max-restriction-drop",
            Gates { max_restriction_drop: 100.0, ..Gates::default() },
            "restrictions fell from 8 to 0",
        ),
    ] {
        let mut town = Town::new(&(grid(SIDE) + &restrictions(1, turn)));
        build(&town, "g").succeeds();
        let state = |town: &Town| {
            (artefacts(&town.path("g")), manifest(&town.path("g")), town.path("g/edges").read_dir().unwrap().count())
        };
        let good = state(&town);
        town.edit(&change);
        build(&town, "g").fails(ErrorKind::Gate).says(gate).says(words).says("stays live").says("partition 13/43");
        build_with(&town, "g", &rebuilding()).fails(ErrorKind::Gate);
        assert!(state(&town) == good, "{gate}");
        build_with(&town, "g", &BuildOptions { gates: lenient, ..usual() }).succeeds();
        assert!(state(&town) != good);
    }
}

#[test]
fn a_revert_or_a_person_lets_the_build_go_on() {
    let mut town = Town::new(&grid(SIDE));
    build(&town, "g").succeeds();
    town.edit(&edited(|_, _| Some("dD".into())));
    build(&town, "g").fails(ErrorKind::Gate).says("--accept");
    town.edit(&edited(|_, rest| Some(rest.into())).replace(" v2 ", " v3 "));
    assert_eq!(build(&town, "g").succeeds().built, 0);
    town.edit(&edited(|_, _| Some("dD".into())).replace(" v2 ", " v4 "));
    let accepted = build_with(&town, "g", &BuildOptions { accept: true, ..usual() });
    assert_eq!(accepted.warns("accepted although").succeeds().totals.edges, 0);
}

#[test]
fn a_first_build_can_be_held_to_a_share_of_connected_nodes() {
    let town = Town::new(CROSSING);
    let at_least = |min_component| BuildOptions { gates: Gates { min_component, ..Gates::default() }, ..usual() };
    build_with(&town, "g", &at_least(90.0)).fails(ErrorKind::Gate).says("85.7%").says("nothing is promoted");
    assert!(!town.path("g/manifest.json").exists());
    build_with(&town, "g", &at_least(85.0)).succeeds();
}

#[test]
fn other_settings_do_not_let_an_empty_graph_replace_a_good_one() {
    let town = Town::new(&grid(4));
    town.write("typo.toml", "[speeds.railway]\nresidential = 30");
    build_for(&town, "first", "typo.toml").warns("no road of the profile").succeeds();
    build(&town, "g").succeeds();
    build_for(&town, "g", "typo.toml").fails(ErrorKind::Gate).says("no road of the profile");
}

#[test]
fn a_build_goes_back_only_with_rebuild() {
    let mut town = Town::new(&grid(4));
    let first = BuildOptions { until: Some(Revision(0)), ..usual() };
    build_with(&town, "old", &first).succeeds();
    town.edit("w2 v2 dD");
    build(&town, "g").succeeds();
    build_with(&town, "g", &first).fails(ErrorKind::Usage).says("--rebuild");
    build_with(&town, "g", &BuildOptions { rebuild: true, ..first }).succeeds();
    assert_eq!(manifest(&town.path("g")), manifest(&town.path("old")));
}
