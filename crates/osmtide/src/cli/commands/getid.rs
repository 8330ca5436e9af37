//! `osmtide getid`

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use osmtide_export::{Found, References, Removals, Selection};
use osmtide_formats::{Reader, text_file};
use osmtide_model::{Error, IdSet, ObjectType, Result, parse_ids};

use crate::cli::Answer;
use crate::cli::arguments::{OutputArguments, refuse_second_stdin};
use crate::cli::source::{SourceArguments, check_output};
use crate::cli::terminal::{Terminal, counted};

/// The missing objects that a warning names.
const EXAMPLES: usize = 10;

/// Write objects of a store or an OSM file by their ids. Exits 1 if one of them is not there
#[derive(clap::Args)]
pub struct Arguments {
    /// A store, an OSM file, or - for standard input
    source: PathBuf,
    /// The objects, like n123, w45,r6, way/45 or a URL
    #[arg(value_name = "ID", required_unless_present_any = ["id_file", "id_osm_file"])]
    ids: Vec<String>,
    /// Read ids from this file, or - for standard input: the first word of each line. A # starts a comment
    #[arg(short, long, value_name = "FILE")]
    id_file: Vec<PathBuf>,
    /// Take the ids of the objects in this OSM file
    #[arg(short = 'I', long, value_name = "FILE")]
    id_osm_file: Vec<PathBuf>,
    /// The type of an id that is only a number
    #[arg(long, value_name = "TYPE", default_value = "node")]
    default_type: ObjectType,
    /// Add their nodes and members, to any depth
    #[arg(short = 'r', long)]
    add_referenced: bool,
    /// Remove the tags of objects that only -r adds
    #[arg(short = 't', long)]
    remove_tags: bool,
    /// The file is a history, even if its name or header does not say so. Missing objects then only draw a warning
    #[arg(short = 'H', long)]
    with_history: bool,
    /// Name all missing objects, not only the first ten
    #[arg(long)]
    verbose_ids: bool,
    #[command(flatten)]
    reading: SourceArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        refuse_second_stdin(self.id_file.iter().chain([&self.source]))?;
        let output = self.output.output()?;
        check_output(&output, &self.source)?;
        let ids = self.ids()?;
        let opened = self.reading.open(&self.source, self.with_history, &terminal.progress())?;

        let references = if self.add_referenced { References::Follow } else { References::Omit };
        let Found { selection, missing } = Selection::named(opened.source(), &ids, references)?;
        let edits = Removals { bare_references: self.remove_tags, ..Removals::default() };
        opened.write(&selection, edits, (&output, &self.output), terminal)?;

        if ids.is_empty() {
            tracing::warn!("the result is empty: the files of ids name no object");
        }
        if missing.is_empty() {
            return Ok(Answer::Done);
        }
        self.warn_of(&missing, &ids);
        Ok(if self.with_history { Answer::Done } else { Answer::No })
    }

    fn ids(&self) -> Result<IdSet> {
        let mut ids = IdSet::default();
        if !self.ids.is_empty() {
            ids.extend(parse_ids(&self.ids.join(" "), self.default_type)?);
        }
        for path in &self.id_file {
            read_ids(path, self.default_type, &mut ids)?;
        }
        for path in &self.id_osm_file {
            for list in Reader::open_path(path)? {
                ids.extend(list?.iter().map(|object| object.id()));
            }
        }
        Ok(ids)
    }

    fn warn_of(&self, missing: &IdSet, named: &IdSet) {
        let shown = if self.verbose_ids { usize::MAX } else { EXAMPLES };
        let names = Vec::from_iter(missing.iter().take(shown).map(|id| id.to_string()));
        let rest = if (names.len() as u64) < missing.len() { " and more, which --verbose-ids names" } else { "" };
        let cause = if missing.iter().all(|id| !named.contains(id)) {
            "; they are only referred to, as is usual at the border of an extract"
        } else if self.ids.iter().any(|id| id.starts_with(|first: char| first.is_ascii_digit())) {
            &format!("; a number without a letter is taken for a {}", self.default_type)
        } else {
            ""
        };
        let count = counted(missing.len(), "object");
        tracing::warn!("{} lacks {count}: {}{rest}{cause}", self.source.display(), names.join(" "));
    }
}

/// Only the first word of a line counts, so OPL is a list of ids too.
fn read_ids(path: &Path, default_type: ObjectType, ids: &mut IdSet) -> Result<()> {
    let unreadable = |error| Error::io("read", path, error);
    let lines: Box<dyn BufRead> = match path.to_str() {
        Some("-") => Box::new(io::stdin().lock()),
        _ => Box::new(BufReader::new(File::open(path).map_err(unreadable)?)),
    };
    for (number, line) in (1u64..).zip(lines.split(b'\n')) {
        let line = line.map_err(unreadable)?;
        if line.contains(&0) {
            return Err(text_file::not_text(path));
        }
        for line in String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').split('\r') {
            let line = line.split('#').next().unwrap_or_default();
            let Some(word) = line.split_whitespace().next() else { continue };
            // A word that is no id may be the start of `way 1`, and one that ends in a comma goes on.
            let first = parse_ids(word, default_type).ok().filter(|_| !word.ends_with(','));
            let found = first.map_or_else(|| parse_ids(line, default_type), Ok);
            ids.extend(found.map_err(|error| error.at(format_args!("{}: line {number}", path.display())))?);
        }
    }
    Ok(())
}
