//! Copying one file to another, which takes a reader and a writer.

use std::fs;
use std::path::Path;

use osmtide_formats::{Encoding, Format, Input, Output, Reader, Writer};
use osmtide_model::Result;
use osmtide_testkit::{Called, Folder, assert_same_lines, call, osmium_opl};
use tempfile::NamedTempFile;

/// Copies a file to one that does not exist yet. Their names tell their formats.
pub fn copy(from: &Path, to: &Path) -> Called<()> {
    copy_to(from, &Output::new(Some(to), None, false).unwrap())
}

pub fn copy_to(from: &Path, output: &Output) -> Called<()> {
    call(|| {
        let input = Input::new(from, None)?.keeping_deletes(output.shows_deletes());
        let reader = Reader::open(&input)?;
        let writer = Writer::create(output, reader.header())?;
        write_all(reader, writer)
    })
}

/// The file's objects as OPL, deletes included.
pub fn read(file: &Path) -> Called<String> {
    print(file, Format::new(Encoding::Opl))
}

/// The same for a file of this name and these bytes.
///
/// Each gets a folder of its own, since a process gives a warning about one path only once.
pub fn read_as(name: &str, bytes: impl AsRef<[u8]>) -> Called<String> {
    let folder = Folder::new();
    folder.write(name, bytes);
    read(&folder.path(name))
}

/// The file's objects as a writer sends them to a stream, in a text format.
pub fn print(file: &Path, format: Format) -> Called<String> {
    let text = NamedTempFile::new().unwrap();
    call(|| {
        let reader = Reader::open(&Input::new(file, None)?.keeping_deletes(true))?;
        let writer = Writer::new(text.reopen().unwrap(), format, reader.header())?;
        write_all(reader, writer)?;
        Ok(fs::read_to_string(&text).unwrap())
    })
}

fn write_all(reader: Reader, mut writer: Writer) -> Result<()> {
    for list in reader {
        writer.write_list(list?)?;
    }
    writer.finish()
}

#[track_caller]
pub fn assert_reads_as_osmium(file: &Path) {
    assert_same_lines(&read(file).succeeds(), &osmium_opl(file));
}

/// Checks that a damaged file is read, or else refused in a way that asks for neither a retry nor a person.
#[track_caller]
pub fn assert_read_or_refused(name: &str, bytes: &[u8], round: u32) {
    if let Err(error) = read_as(name, bytes).result {
        assert!(!error.kind().is_temporary() && !error.kind().needs_person(), "round {round}: {error:?}");
    }
}
