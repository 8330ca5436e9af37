//! Running a tool on the files of a folder.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use osmtide_changes::{
    ApplyOptions, DeriveOptions, Derived, Merged, OutputTarget, SortOptions, apply_changes, derive_changes,
    merge_changes, sort,
};
use osmtide_formats::{Encoding, Format, Header, Input, Output, Reader, WriteOptions, Writer};
use osmtide_model::{Progress, Result, Tally};
use osmtide_testkit::{Called, Folder, call};

/// The inputs and the output of one run. Their names tell their formats, and the output may be replaced.
pub struct Job {
    inputs: Vec<PathBuf>,
    output: Output,
    sorting: SortOptions,
}

impl Job {
    /// The names are within `folder`, unless they are absolute.
    pub fn new(folder: impl AsRef<Path>, inputs: &[impl AsRef<Path>], output: &str) -> Self {
        let folder = folder.as_ref();
        Self {
            inputs: inputs.iter().map(|name| folder.join(name)).collect(),
            output: Output::new(Some(&folder.join(output)), None, true).unwrap(),
            sorting: in_memory(),
        }
    }

    pub fn writing(mut self, options: WriteOptions) -> Self {
        self.output.format.options = options;
        self
    }

    /// Sets the bytes of records at which they spill.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.sorting.memory = bytes;
        self
    }

    pub fn spilling_to(mut self, folder: PathBuf) -> Self {
        self.sorting.temp_dir = Some(folder);
        self
    }

    /// Applies the other inputs to the first.
    pub fn apply(&self) -> Called<Tally> {
        self.apply_with(&ApplyOptions::default())
    }

    pub fn apply_with(&self, options: &ApplyOptions) -> Called<Tally> {
        self.run(|inputs, target| apply_changes(&inputs[0], &inputs[1..], target, options))
    }

    /// Derives the changes from the first input to the second.
    pub fn derive(&self) -> Called<Derived> {
        self.derive_with(&DeriveOptions::default())
    }

    pub fn derive_with(&self, options: &DeriveOptions) -> Called<Derived> {
        self.run(|inputs, target| derive_changes(&inputs[0], &inputs[1], target, options))
    }

    pub fn merge(&self) -> Called<Merged> {
        self.run(|inputs, target| merge_changes(inputs, target, false, &self.sorting))
    }

    pub fn merge_simplified(&self) -> Called<Merged> {
        self.run(|inputs, target| merge_changes(inputs, target, true, &self.sorting))
    }

    pub fn sort(&self) -> Called<Merged> {
        self.run(|inputs, target| sort(inputs, target, false, &self.sorting))
    }

    pub fn sort_unique(&self) -> Called<Merged> {
        self.run(|inputs, target| sort(inputs, target, true, &self.sorting))
    }

    pub fn run<T>(&self, tool: impl FnOnce(&[Input], OutputTarget<'_>) -> Result<T>) -> Called<T> {
        call(|| {
            let inputs = self.inputs.iter().map(|path| Input::new(path, None)).collect::<Result<Vec<_>>>()?;
            tool(&inputs, target(&self.output))
        })
    }
}

/// The output, with the header that the tool proposes.
pub fn target(output: &Output) -> OutputTarget<'_> {
    OutputTarget { output, header: &|proposed, _| Ok(proposed) }
}

/// More memory than any fixture needs.
pub fn in_memory() -> SortOptions {
    SortOptions { memory: 96 << 20, temp_dir: None, progress: Progress::default() }
}

/// The options for a base that must be a history.
pub fn with_history() -> ApplyOptions {
    ApplyOptions { with_history: true, ..ApplyOptions::default() }
}

pub fn blocks_of(block_size: usize) -> WriteOptions {
    WriteOptions { block_size, ..WriteOptions::default() }
}

/// Writes OPL as a PBF, in the order given and with options that osmium may lack.
pub fn write_pbf(folder: &Folder, name: &str, opl: &str, options: WriteOptions) {
    let mut output = Output::new(Some(&folder.path(name)), None, true).unwrap();
    output.format.options = options;
    let mut writer = Writer::create(&output, &Header::default()).unwrap();
    for list in Reader::new(Cursor::new(opl.to_owned()), Format::new(Encoding::Opl), name.to_owned()).unwrap() {
        writer.write_list(list.unwrap()).unwrap();
    }
    writer.finish().unwrap();
}

/// Has osmium write a change file for each of these fixtures, and gives their names.
pub fn add_changes(folder: &Folder, contents: &[&str], ending: &str) -> Vec<String> {
    let names = Vec::from_iter((0..contents.len()).map(|number| format!("{number}.{ending}")));
    names.iter().zip(contents).for_each(|(name, objects)| folder.add(name, objects, ""));
    names
}
