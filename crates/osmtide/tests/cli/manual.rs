//! Shell completions and manual pages.

use osmtide_testkit::Program;
use tempfile::TempDir;

#[test]
fn bash_completes_the_options_of_a_command() {
    let script = Program::osmtide("completions bash").succeeds().stdout;
    let ask = "COMP_WORDS=(osmtide update --unt); COMP_CWORD=2; _osmtide osmtide --unt update; echo ${COMPREPLY[@]}";
    assert_eq!(Program::new("bash").stdin(script + ask).succeeds().stdout, "--until\n");
}

#[test]
fn each_command_has_a_manual_page_with_its_options() {
    let folder = TempDir::new().unwrap();
    Program::osmtide("manual -o man/man1").within(&folder).succeeds();
    let page = |name: &str| std::fs::read_to_string(folder.path().join("man/man1").join(name)).unwrap();
    assert!(page("osmtide.1").contains("needs a person"));
    assert!(page("osmtide-update.1").contains(r"\-\-until"));
    for (name, example) in [("osmtide", "init"), ("osmtide-update", "update"), ("osmtide-routing", "routing build")] {
        let page = page(&format!("{name}.1"));
        assert!(page.split_once(".SH EXAMPLES").unwrap().1.contains(&format!("\nosmtide {example} ")), "{name}");
    }
    assert!(page("osmtide-routing-build.1").contains(r"\-\-zoom"));
}
