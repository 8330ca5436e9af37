//! The `sh` blocks of each guide run in order, in a folder that holds only a copy of `examples/`.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_testkit::{Program, osmium_opl};
use tempfile::TempDir;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

#[test]
fn the_commands_of_every_guide_succeed() {
    let mut failures = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let script: String = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        let folder = TempDir::new().unwrap();
        Program::new("cp").arg("-r").arg(repository("examples")).arg(folder.path()).succeeds();
        let outcome = Program::new("bash")
            .args("-euxo pipefail -c")
            .arg(format!("PATH=$BINARIES:$PATH\n{script}"))
            .env("BINARIES", Program::osmtide_path().parent().unwrap())
            .within(&folder)
            .run();
        if outcome.code != Some(0) {
            failures.push(format!("{}:\n{}", page.display(), outcome.stderr));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_first_command_of_the_readme_needs_no_network_and_gives_no_warning() {
    let text = fs::read_to_string(repository("README.md")).unwrap();
    let words = text.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let folder = TempDir::new().unwrap();
    Program::new("cp").arg("-r").arg(repository("examples")).arg(folder.path()).succeeds();
    fs::create_dir(folder.path().join("target")).unwrap();
    assert_eq!(Program::osmtide(words).within(&folder).succeeds().stderr, "");
}

#[test]
fn the_example_town_is_the_same_in_both_formats() {
    assert_eq!(osmium_opl(repository("examples/town.osm")), osmium_opl(repository("examples/town.osm.pbf")));
}
