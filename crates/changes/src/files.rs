//! The inputs and the output of a job.

use std::collections::VecDeque;
use std::path::Path;

use osmtide_formats::{Encoding, Header, Input, Output, Reader, Writer, refuse_existing};
use osmtide_model::{Progress, Result, Timestamp};

/// Where a job writes.
#[derive(Clone, Copy)]
pub struct OutputTarget<'a> {
    /// The file.
    pub output: &'a Output,
    /// Gives the header to write, from the one that the job proposes and that of its first input.
    pub header: &'a dyn Fn(Header, &Header) -> Result<Header>,
}

impl<'a> OutputTarget<'a> {
    pub(crate) fn create(self, proposed: Header, input: &Header) -> Result<Writer> {
        Writer::create(self.output, &(self.header)(proposed, input)?)
    }

    /// The path, unless it is standard output, a pipe or a device.
    pub(crate) fn file(self) -> Option<&'a Path> {
        self.output.path.as_deref().filter(|path| path.metadata().map_or(true, |metadata| metadata.is_file()))
    }

    /// Fails if the file may not be replaced. Jobs ask before their long work, not only after it.
    pub(crate) fn refuse_existing(self) -> Result<()> {
        self.file().filter(|_| !self.output.overwrite).map_or(Ok(()), refuse_existing)
    }
}

/// The time of a change file, which states none: that of its newest record, but later than what came `before` it.
pub(crate) fn time_of_changes(newest: Option<Timestamp>, before: Option<Timestamp>) -> Option<Timestamp> {
    newest.max(before.and_then(|before| Timestamp::from_seconds(before.seconds() + 1)))
}

/// The path of a PBF that can be read by block, which a pipe cannot.
pub(crate) fn seekable_pbf(input: &Input) -> Option<&Path> {
    input.path.as_deref().filter(|path| input.format.encoding == Encoding::Pbf && path.is_file())
}

/// Opens the inputs in order, a few ahead. An XML file is parsed by one thread, so that is what fills the cores.
pub(crate) fn readers<'a>(inputs: &'a [Input], progress: &'a Progress) -> impl Iterator<Item = Result<Reader>> + 'a {
    let ahead = std::thread::available_parallelism().map_or(1, usize::from).min(8) + 1;
    let mut unopened = inputs.iter();
    let mut open = VecDeque::new();
    (0..inputs.len()).filter_map(move |done| {
        open.extend(unopened.by_ref().take(ahead - open.len()).map(Reader::open));
        let reader: Result<Reader> = open.pop_front()?;
        if inputs.len() < ahead {
            return Some(reader.map(|reader| reader.with_progress(progress)));
        }
        progress.report("reading", done as u64, inputs.len() as u64);
        Some(reader)
    })
}
