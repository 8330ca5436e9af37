//! Reading a store or a file as the commands do. A town and a scene both start at sequence 100.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_export::{
    Absences, ChangeFilter, Dataset, Export, Exported, Extract, Feature, FeatureFormat, FeatureWriter, Layout, OsmFile,
    Removals, Report, Selection, Strategy, TileOptions, write_osm_change,
};
use osmtide_fixtures::{Town, update};
use osmtide_formats::{Header, Input, Output, Reader, Sink, Writer};
use osmtide_geometry::Region;
use osmtide_model::{Progress, Result, Sequence, TagFilter};
use osmtide_store::{ImportOptions, Point, Step, Store, View, import};
use osmtide_testkit::{Called, Folder, Program, Scene, call, write_with_osmium};
use serde_json::Value;

pub const STRATEGIES: [Strategy; 3] = [Strategy::Simple, Strategy::CompleteWays, Strategy::Smart];

/// A town that also has its objects in `base.osm.pbf`, which osmium writes.
pub fn town_with_pbf(opl: &str) -> Town {
    let town = Town::new(opl);
    write_with_osmium(town.path("base.osm.pbf"), &read(town.path("base.opl")), "");
    town
}

/// Makes the scene's store, with all its diffs applied.
pub fn store_of(scene: &Scene) -> PathBuf {
    let store = scene.path("s.tide");
    import(&scene.path(Scene::REPLICA), &store, &ImportOptions::default()).unwrap();
    update(&store, scene.stream.folder(), None);
    store
}

pub fn latest(store: &Path) -> View {
    Store::open(store).unwrap().latest().unwrap()
}

pub fn view_at(store: &Path, sequence: u32) -> View {
    let store = Store::open(store).unwrap();
    let revision = store.resolve(Point::Sequence(Sequence(sequence))).unwrap();
    store.view(revision).unwrap()
}

pub fn region(bbox: &str) -> Option<Region> {
    Some(bbox.parse().unwrap())
}

pub fn tags(expressions: &[&str]) -> Option<TagFilter> {
    Some(TagFilter::new(expressions).unwrap())
}

pub fn at_zoom(zooms: &str) -> TileOptions {
    let mut options = TileOptions::default();
    options.zooms = zooms.parse().unwrap();
    options
}

/// The two ends of a step.
pub struct Views {
    pub old: View,
    pub new: View,
}

impl Views {
    pub fn between(store: &Path, since: u32, until: u32) -> Self {
        Self { old: view_at(store, since), new: view_at(store, until) }
    }

    /// From a sequence to the newest.
    pub fn since(town: &Town, sequence: u32) -> Self {
        let store = town.path("s.tide");
        Self { old: view_at(&store, sequence), new: latest(&store) }
    }

    pub fn step(&self) -> Step<'_> {
        Step::between(&self.old, &self.new).unwrap()
    }

    pub fn report(&self, report: Report) -> String {
        self.filtered_report(report, &ChangeFilter::default()).succeeds()
    }

    pub fn filtered_report(&self, report: Report, filter: &ChangeFilter) -> Called<String> {
        call(|| {
            let mut text = Vec::new();
            report.write(filter.of(&self.step()), &mut text)?;
            Ok(String::from_utf8(text).unwrap())
        })
    }

    pub fn save_osm_change(&self, filter: &ChangeFilter, file: &Path) -> Called<u64> {
        call(|| write_osm_change(filter.of(&self.step()), &Output::new(Some(file), None, true)?))
    }
}

fn create(file: &Path, header: &Header) -> Writer {
    Writer::create(&Output::new(Some(file), None, true).unwrap(), header).unwrap()
}

/// Writes an extract in the format of the file's name.
pub fn save_extract(extract: &Extract, view: &View, file: &Path) {
    let mut writer = create(file, &extract.header(view));
    extract.write(view, &mut writer, &Progress::default()).unwrap();
    writer.finish().unwrap();
}

pub fn extract_opl(extract: &Extract, view: &View) -> String {
    let scratch = Folder::new();
    save_extract(extract, view, &scratch.path("extract.opl"));
    read(scratch.path("extract.opl"))
}

/// Gives `work` a file, or the newest view of a store.
pub fn with_dataset<T>(source: &Path, work: impl FnOnce(Dataset<'_>) -> T) -> T {
    if Store::is_store(source) {
        return work(Dataset::View(&latest(source)));
    }
    let input = Input::new(source, None).unwrap();
    work(Dataset::File(&OsmFile::open(&input, &Progress::default()).unwrap()))
}

pub fn selected_opl(selection: &Selection, dataset: Dataset<'_>) -> String {
    let scratch = Folder::new();
    let mut writer = create(&scratch.path("selected.opl"), &dataset.header_of_part());
    selection.write(dataset, Removals::default(), &mut writer, &Progress::default()).unwrap();
    writer.finish().unwrap();
    read(scratch.path("selected.opl"))
}

/// The OPL of a region of a store or a file.
pub fn cut(source: &Path, region: &Region, strategy: Strategy) -> String {
    with_dataset(source, |dataset| {
        let selections = Selection::of_regions(dataset, &[region], &strategy.into()).unwrap();
        selected_opl(&selections[0], dataset)
    })
}

/// What features are made of.
pub enum Objects {
    View(Box<View>),
    File(PathBuf),
}

impl Objects {
    /// A file, or the newest view of a store.
    pub fn of(source: PathBuf) -> Self {
        if Store::is_store(&source) { Self::View(Box::new(latest(&source))) } else { Self::File(source) }
    }

    pub fn each_feature(&self, export: &Export, each: impl FnMut(&[Feature<'_>]) -> Result<()>) -> Result<Absences> {
        match self {
            Self::View(view) => export.of_view(view, each),
            Self::File(file) => export.of_lists(Reader::open_path(file)?, each),
        }
    }

    /// Writes the features in the format of the file's name.
    pub fn save(&self, export: &Export, layout: Layout, file: &Path) -> Called<Exported> {
        call(|| {
            let format = FeatureFormat::of_path(file).unwrap();
            let mut writer = FeatureWriter::new(Sink::create(Some(file), true)?, format, layout)?;
            self.each_feature(export, |features| writer.write(features))?;
            writer.finish()
        })
    }

    /// The features as GeoJSON, a line each.
    pub fn lines(&self, export: &Export, layout: Layout) -> Called<String> {
        let scratch = Folder::new();
        let file = scratch.path("features.geojsonseq");
        let Called { result, warnings } = self.save(export, layout, &file);
        Called { result: result.map(|_| read(file)), warnings }
    }

    pub fn features(&self, export: &Export) -> Vec<Value> {
        json_lines(&self.lines(export, Layout::default()).succeeds())
    }
}

pub fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A GeoJSON feature's object, like `w12`.
pub fn id_of(feature: &Value) -> String {
    format!("{}{}", &feature["properties"]["@type"].as_str().unwrap()[..1], feature["properties"]["@id"])
}

/// What osmium prints in a folder.
#[track_caller]
pub fn osmium(folder: &Path, words: &str) -> String {
    Program::osmium(words).within(folder).succeeds().stdout
}

/// What a Python program prints in a folder.
#[track_caller]
pub fn python(folder: &Path, program: &str) -> String {
    Program::new("python3").arg("-c").arg(program).within(folder).succeeds().stdout
}

/// Checks that two texts have the same lines, and some.
#[track_caller]
pub fn assert_same_output(ours: &str, theirs: &str) {
    assert!(!theirs.is_empty());
    osmtide_testkit::assert_same_lines(ours, theirs);
}
