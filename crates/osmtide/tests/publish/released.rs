//! The folders that the first release wrote go on. `c7dc776/README.md` says what they are.

use crate::folders::files_in;
use crate::stores::released;

#[test]
fn folders_of_tile_lists_and_augmented_diffs_go_on() {
    for kind in ["tiles", "adiff"] {
        let scene = released(&format!("osmtide/tests/publish/c7dc776/{kind}"));
        scene.osmtide("update s.tide --server later").succeeds();
        scene.osmtide(&format!("changes s.tide -f {kind} --into out")).succeeds();
        let names = [".state.json".to_owned(), format!("000000001.{kind}"), format!("000000002.{kind}")];
        assert_eq!(files_in(&scene.path("out")), names);
        for (name, span) in names[1..].iter().zip(["--since rev:1 --until rev:2", "--since rev:2"]) {
            let fresh = scene.osmtide(&format!("changes s.tide -f {kind} {span}")).succeeds().stdout;
            let without_generator = |text: &str| String::from_iter(text.lines().filter(|it| !it.contains("generator")));
            let written = String::from_utf8(scene.read(&format!("out/{name}"))).unwrap();
            assert_eq!(without_generator(&written), without_generator(&fresh));
        }
    }
}
