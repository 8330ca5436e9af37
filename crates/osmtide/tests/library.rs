//! The library, as another program uses it.

use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::{fs, io};

use osmtide::{
    Cancellation, Edits, Error, ErrorKind, Features, Import, Point, Progress, Query, Reader, Replica, Retention,
    Revision, Sequence, Step, Store, TagFilter, Update, Writer,
};
use osmtide_testkit::{Program, repository};
use tempfile::TempDir;

fn example(name: &str) -> PathBuf {
    repository().join("examples").join(name)
}

fn town() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Import::of(example("town.osm.pbf")).run(folder.path().join("town.tide")).unwrap();
    (folder, store)
}

fn update(replica: &Path) -> Update {
    Update::of(replica).server(example("stream").to_str().unwrap())
}

fn sequence(number: u32) -> Point {
    Point::Sequence(Sequence(number))
}

/// It throws the switch at the first report of this step.
fn cancelling_at(step: &'static str) -> Progress {
    let cancellation = Cancellation::default();
    let switch = cancellation.clone();
    Progress::new(move |now, _, _| {
        if now == step {
            switch.cancel();
        }
    })
    .cancelled_by(&cancellation)
}

#[test]
fn a_store_and_a_pbf_are_updated_alike_and_tell_of_it() {
    let (folder, store) = town();
    let file = folder.path().join("town.osm.pbf");
    fs::copy(example("town.osm.pbf"), &file).unwrap();
    for path in [store.path(), &file] {
        let first = update(path).until(sequence(101)).unwrap().run().unwrap();
        assert_eq!((first.diffs, first.sequence), (1, Some(Sequence(101))));
        assert_eq!(Replica::at(path).status(None).unwrap().behind, Some(2));
        let rest = Update::of(path).run().unwrap();
        assert_eq!([rest.diffs, rest.modified, rest.deleted], [2, 3, 1]);
        let mut diffs = Vec::new();
        let note = |entry: osmtide::LedgerEntry| {
            assert_eq!(serde_json::json!(entry)["kind"], entry.kind());
            diffs.extend(entry.diff());
            Ok(())
        };
        Replica::at(path).ledger(note).unwrap();
        assert_eq!(diffs, [101, 102, 103].map(Sequence));
    }
    let in_file = Vec::from_iter(Reader::open(&file).unwrap().map(Result::unwrap));
    let in_store = Vec::from_iter(store.latest().unwrap().scan().map(Result::unwrap));
    assert!(in_file.iter().flat_map(|list| list.iter()).eq(in_store.iter().flat_map(|list| list.iter())));
}

#[test]
fn cancelled_work_commits_nothing_more_and_can_be_run_again() {
    let (folder, store) = town();
    for step in ["reading", "indexing"] {
        let path = folder.path().join("other.tide");
        let error = Import::of(example("town.osm")).progress(cancelling_at(step)).run(&path).unwrap_err();
        assert!(error.kind() == ErrorKind::Cancelled && !path.exists(), "{step}: {error}");
    }
    let error = update(store.path()).progress(cancelling_at("fetching")).run().unwrap_err();
    assert_eq!((error.kind(), store.current().unwrap().revision), (ErrorKind::Cancelled, Revision(0)));
    assert_eq!(update(store.path()).run().unwrap().diffs, 3);

    let features = Features::new().progress(cancelling_at("features"));
    assert_eq!(features.of_view(&store.latest().unwrap(), |_| Ok(())).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn the_edits_of_a_store_have_their_geometry() {
    let (_folder, store) = town();
    update(store.path()).run().unwrap();
    let mut found = Vec::new();
    let edits = Edits::new().since(sequence(100)).until(sequence(101)).filter(TagFilter::new(["building"]).unwrap());
    let note = |edits: Vec<osmtide::Edit>| {
        found.extend(edits.iter().map(|edit| (edit.after.object().id().to_string(), edit.after.area_m2().is_some())));
        Ok(())
    };
    edits.run(store.path(), note).unwrap();
    assert_eq!(found, [("w12".to_owned(), true)]);
}

#[test]
fn an_error_keeps_its_source() {
    let error = Reader::open("nowhere.osm.pbf").unwrap_err();
    assert_eq!(error.source().unwrap().downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::NotFound);
    let (_folder, store) = town();
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = Update::of(store.path()).server(format!("http://{closed_port}")).retries(0).run().unwrap_err();
    assert!(error.kind() == ErrorKind::Network && error.source().is_some(), "{error}");
}

#[test]
fn no_message_names_a_flag() {
    let (folder, store) = town();
    let path = |name: &str| folder.path().join(name);
    let bare = Import::of(example("town.osm")).run(path("bare.tide")).unwrap();
    fs::copy(example("town.osm"), path("xml.osm.pbf")).unwrap();
    update(store.path()).retain("0s".parse::<Retention>().unwrap()).run().unwrap();
    let errors: [Option<Error>; 12] = [
        Import::of(example("town.osm")).run(store.path()).err(),
        Import::of(path("xml.osm.pbf")).run(path("new.tide")).err(),
        Update::of(bare.path()).run().err(),
        update(&example("town.osm")).run().err(),
        update(store.path()).until(sequence(101)).unwrap().run().err(),
        update(store.path()).until(sequence(999)).unwrap().run().err(),
        update(store.path()).rebase(true).run().err(),
        store.resolve(Point::Revision(Revision(0))).err(),
        Writer::create(path("out.unknown"), &Default::default(), false).err(),
        Query::parse("node({{bbox}}); out;", None).err(),
        Edits::new().run(store.path(), |_| Ok(())).err(),
        Edits::new().run(example("town.osm"), |_| Ok(())).err(),
    ];
    for (number, error) in errors.into_iter().enumerate() {
        let error = error.unwrap_or_else(|| panic!("case {number} succeeds"));
        let text = format!("{error} {}", error.hint().unwrap_or_default());
        assert!(!text.split([' ', '`']).any(|word| word.starts_with('-') && word.len() > 1), "{text}");
    }
}

#[test]
fn a_reader_of_stores_needs_none_of_the_heavy_crates() {
    let tree = |options: &str| {
        let cargo = Program::new(env!("CARGO")).args("tree --offline --package osmtide --edges normal --prefix none");
        cargo.args(options).within(repository()).succeeds().stdout
    };
    let [whole, small] = ["", "--no-default-features"].map(tree);
    for name in ["postgres ", "mlua ", "parquet ", "hyper ", "clap "] {
        let has = |tree: &str| tree.lines().any(|line| line.starts_with(name));
        assert!(has(&whole) && !has(&small), "{name}");
    }
}

#[test]
fn followers_are_linted_against_every_hidden_method() {
    let list = fs::read_to_string(repository().join("clippy.toml")).unwrap();
    let files = Program::new("grep").args("-rl doc(hidden) crates/model/src crates/store/src crates/geometry/src");
    let mut count = 0;
    for file in files.within(repository()).succeeds().stdout.lines() {
        let text = fs::read_to_string(repository().join(file)).unwrap();
        for item in text.split("#[doc(hidden)]").skip(1) {
            let is_block = item.starts_with("\nimpl");
            let item = item.split("\n}").next().unwrap();
            for rest in item.split("pub fn ").skip(1).take(if is_block { usize::MAX } else { 1 }) {
                let name = rest.split(['(', '<']).next().unwrap();
                assert!(list.contains(&format!("::{name}\"")), "{file}: {name}");
                count += 1;
            }
        }
    }
    assert_eq!(count, list.matches("osmtide_").count());
}

#[test]
fn features_and_answers_are_saved_in_the_format_of_their_name() {
    let (folder, store) = town();
    let path = |name: &str| folder.path().join(name);
    let file = example("town.osm.pbf");
    let osmtide = |words: &str| Program::osmtide(words).within(&folder).succeeds().stdout;

    let cafes = Features::new().filter(TagFilter::new(["amenity=cafe"]).unwrap());
    for source in [store.path(), &file] {
        assert_eq!(cafes.save(source, path("cafes.geojsonseq"), true).unwrap(), 1);
        let saved = fs::read_to_string(path("cafes.geojsonseq")).unwrap();
        assert_eq!(saved, osmtide("export town.tide --filter amenity=cafe"));
    }
    assert!(!cafes.save(&file, path("cafes.txt"), true).unwrap_err().hint().unwrap().contains("-f"));
    assert!(cafes.save(&file, path("cafes.geojsonseq"), false).is_err());

    let query = Query::parse("node[amenity=cafe]; out;", None).unwrap();
    query.save(&store, &store.latest().unwrap(), path("cafes.opl"), false).unwrap();
    assert!(fs::read_to_string(path("cafes.opl")).unwrap().starts_with("n21 "));
}

#[test]
fn the_edits_of_a_step_are_those_between_its_revisions() {
    let (folder, store) = town();

    let old = store.latest().unwrap();
    Update::of(store.path()).server(example("stream").to_string_lossy()).run().unwrap();
    let new = store.latest().unwrap();

    let mut of_step = Vec::new();
    let step = Step::between(&old, &new).unwrap();
    Edits::new()
        .of_step(&store, &step, |edits| {
            of_step.extend(edits.iter().map(|edit| edit.action.to_string()));
            Ok(())
        })
        .unwrap();
    let listed = Program::osmtide("edits town.tide --since rev:0 -f jsonl").within(&folder).succeeds().json_lines();
    assert!(!of_step.is_empty());
    assert_eq!(of_step, Vec::from_iter(listed.iter().map(|edit| edit["action"].as_str().unwrap())));
}
