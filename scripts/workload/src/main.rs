//! Makes a workload for the benchmark: a base of many copies of an extract, and a stream of made-up edits to it.

mod edits;
mod tiling;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Parser;
use osmtide_formats::{Content, Format, Header, Reader, Writer};
use osmtide_model::{Error, Result, Timestamp};
use osmtide_testkit::Stream;

use crate::edits::Editor;
use crate::tiling::Tiling;

const START: u32 = 1000;

/// Write base.osm.pbf and stream/ from an extract, or base.osh.pbf from a history file
#[derive(Parser)]
struct Arguments {
    extract: PathBuf,
    folder: PathBuf,
    /// How often the extract is laid side by side
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(i64).range(1..))]
    copies: i64,
    /// The diffs in the stream, a minute apart
    #[arg(long, default_value_t = 60)]
    diffs: u32,
    /// The changes in each. The default is about a minute of the planet
    #[arg(long, default_value_t = 3000)]
    changes: usize,
}

fn main() -> Result<()> {
    let Arguments { extract, folder, copies, diffs, changes } = Arguments::parse();
    let reader = Reader::open_path(&extract)?;
    let content = reader.header().content;
    let tiling = Tiling::new(reader, copies)?;
    std::fs::create_dir_all(&folder)?;
    if content != Content::Snapshot {
        return write_base(&tiling, content, &folder.join("base.osh.pbf"), &[]);
    }

    let newest = tiling.newest().seconds();
    let minute = |count: u32| Timestamp::from_seconds(newest + 60 * i64::from(count + 1)).expect("a time after 1970");
    let position =
        [format!("sequence_number={START}"), format!("timestamp={}", minute(0)), "base_url=http://127.0.0.1/".into()];
    write_base(&tiling, content, &folder.join("base.osm.pbf"), &position)?;
    let stream = Stream::new(folder.join("stream"));
    let mut editor = Editor::new(&tiling)?;
    stream.publish(START, minute(0), &[]);
    for count in 1..=diffs {
        stream.publish(START + count, minute(count), &editor.diff(changes, minute(count)));
    }
    Ok(())
}

/// osmium writes the file, as it writes most extracts, so that its layout does not favour osmtide.
fn write_base(tiling: &Tiling, content: Content, path: &Path, position: &[String]) -> Result<()> {
    let mut osmium = Command::new("osmium")
        .args(["cat", "-F", "pbf", "-", "-O", "--output-header=sorting=Type_then_ID", "-o"])
        .arg(path)
        .args(position.iter().map(|field| format!("--output-header=osmosis_replication_{field}")))
        .stdin(Stdio::piped())
        .spawn()?;
    let format = Format::choose(None, Some("pbf,pbf_compression=none"), "")?;
    let mut writer =
        Writer::new(osmium.stdin.take().expect("a pipe"), format, &Header { content, ..Header::default() })?;
    tiling.objects().try_for_each(|object| writer.write_owned(&object))?;
    writer.finish()?;
    osmium.wait()?.success().then_some(()).ok_or_else(|| Error::input("osmium could not write the base"))
}
