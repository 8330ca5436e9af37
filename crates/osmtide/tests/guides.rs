//! The `sh` blocks of each guide run in order, in a folder that holds only a copy of `examples/`.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_testkit::{Program, osmium_opl};
use tempfile::TempDir;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

/// The anchor that a heading gets on a forge.
fn anchor(heading: &str) -> String {
    let text = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    text.chars().filter(|&letter| letter.is_alphanumeric() || letter == '-' || letter == '_').collect()
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in pages(&repository("docs")).into_iter().chain([repository("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split('`').step_by(2));
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_anchor = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            assert!(wanted.is_empty() || has_anchor(fs::read_to_string(target).unwrap()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_commands_of_every_guide_succeed() {
    let mut failures = Vec::new();
    for page in pages(&repository("docs")) {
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
