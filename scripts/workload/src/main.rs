//! Makes a workload for the benchmark: a base of many copies of an extract, and a stream of made-up edits to it.

mod borders;
mod edits;
mod numbering;
mod tiling;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Parser;
use osmtide_formats::{Content, Format, Header, Output, Reader, Writer};
use osmtide_model::{Error, Result, Sequence, StreamUrl, Timestamp};
use osmtide_testkit::Stream;

use crate::edits::Editor;
use crate::tiling::Tiling;

const START: u32 = 1000;
const SERVER: &str = "http://127.0.0.1/";
const MINUTES_IN_A_DAY: u32 = 1440;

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
    /// End the stream with one more diff, of as many changes as 1,440 of the others
    #[arg(long)]
    day: bool,
    /// Be like the planet: sparse ids that say little of place, authors, long ways and countries
    #[arg(long)]
    planet: bool,
}

fn main() -> Result<()> {
    let Arguments { extract, folder, copies, diffs, changes, day, planet } = Arguments::parse();
    let reader = Reader::open_path(&extract)?;
    let content = reader.header().content;
    if planet && content != Content::Snapshot {
        return Err(Error::usage("--planet needs a snapshot"));
    }
    let tiling = Tiling::new(reader, copies, planet)?;
    std::fs::create_dir_all(&folder)?;
    if content != Content::Snapshot {
        return write_with_osmium(&tiling, content, &folder.join("base.osh.pbf"), &[]);
    }

    let newest = tiling.newest().seconds();
    let minute = |count: u32| Timestamp::from_seconds(newest + 60 * i64::from(count + 1)).expect("a time after 1970");
    let base = folder.join("base.osm.pbf");
    if planet {
        write_directly(&tiling, &base, minute(0))?;
    } else {
        let position =
            [format!("sequence_number={START}"), format!("timestamp={}", minute(0)), format!("base_url={SERVER}")];
        write_with_osmium(&tiling, content, &base, &position)?;
    }
    let stream = Stream::new(folder.join("stream"));
    let mut editor = Editor::new(&tiling)?;
    stream.publish(START, minute(0), &[]);
    for count in 1..=diffs {
        stream.publish(START + count, minute(count), &editor.diff(changes, minute(count)));
    }
    if day {
        let end = minute(diffs + MINUTES_IN_A_DAY);
        stream.publish(START + diffs + 1, end, &editor.diff(changes * MINUTES_IN_A_DAY as usize, end));
    }
    Ok(())
}

/// Through osmium, a billion objects would take twice as long.
fn write_directly(tiling: &Tiling, path: &Path, time: Timestamp) -> Result<()> {
    let header = Header {
        sorted: true,
        server: Some(StreamUrl::new(SERVER)),
        sequence: Some(Sequence(START)),
        timestamp: Some(time),
        ..Header::default()
    };
    let mut writer = Writer::create(&Output::new(Some(path), None, true)?, &header)?;
    tiling.each_object(|object| writer.write_owned(object))?;
    writer.finish()
}

/// osmium writes the file, as it writes most extracts, so that its layout does not favour osmtide.
fn write_with_osmium(tiling: &Tiling, content: Content, path: &Path, position: &[String]) -> Result<()> {
    let mut osmium = Command::new("osmium")
        .args(["cat", "-F", "pbf", "-", "-O", "--output-header=sorting=Type_then_ID", "-o"])
        .arg(path)
        .args(position.iter().map(|field| format!("--output-header=osmosis_replication_{field}")))
        .stdin(Stdio::piped())
        .spawn()?;
    let format = Format::choose(None, Some("pbf,pbf_compression=none"), "")?;
    let mut writer =
        Writer::new(osmium.stdin.take().expect("a pipe"), format, &Header { content, ..Header::default() })?;
    tiling.each_object(|object| writer.write_owned(object))?;
    writer.finish()?;
    osmium.wait()?.success().then_some(()).ok_or_else(|| Error::input("osmium could not write the base"))
}
