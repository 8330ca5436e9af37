//! `osmtide cat`

use std::path::PathBuf;
use std::sync::Arc;

use osmtide_formats::{Content, Header, Reader, Writer};
use osmtide_model::{ObjectType, Result};

use crate::cli::Answer;
use crate::cli::arguments::{CleanedAttribute, InputArguments, OutputArguments};
use crate::cli::terminal::Terminal;

/// Convert OSM files, or join them end to end
#[derive(clap::Args)]
pub struct Arguments {
    /// The files to read, or - for standard input
    #[arg(default_value = "-", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep only objects of this type: node, way or relation
    #[arg(short = 't', long, value_name = "TYPE")]
    object_type: Vec<ObjectType>,
    /// Remove this attribute from each object
    #[arg(short, long, value_name = "ATTRIBUTE")]
    clean: Vec<CleanedAttribute>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let inputs = self.input.inputs(&self.files)?;
        let output = self.output.output()?;
        let progress = terminal.progress();
        let inputs = Vec::from_iter(inputs.iter().map(|input| input.keeping_deletes(output.shows_deletes())));
        let first = Reader::open(&inputs[0])?;
        // Only a whole copy of one file stands where that file did.
        let header = match (&inputs[1..], &self.object_type[..]) {
            ([], []) => first.header().clone(),
            ([], _) => Header { sorted: first.header().sorted, ..first.header().derived() },
            _ => Header { content: first.header().content, ..Header::default() },
        };
        let header = Header { history_start: Header::joint_start([first.header()]), ..header };
        let mut writer = Writer::create(&output, &self.output.header(header, first.header())?)?;
        let mut is_empty = true;
        for reader in [Ok(first)].into_iter().chain(inputs[1..].iter().map(Reader::open)) {
            let reader = reader?.with_progress(&progress);
            if reader.header().content != Content::Snapshot {
                writer.refuse_as_snapshot().map_err(|error| error.at(reader.name()))?;
            }
            for list in reader {
                let mut list = list?;
                CleanedAttribute::all(&self.clean).remove_from(&mut list);
                let wanted = |kind| self.object_type.is_empty() || self.object_type.contains(&kind);
                let indexes: Vec<u32> =
                    (0..).zip(list.iter()).filter(|(_, o)| wanted(o.id().kind)).map(|(at, _)| at).collect();
                is_empty &= indexes.is_empty();
                writer.write_selected(&Arc::new(list), &indexes)?;
            }
        }
        writer.finish()?;
        if is_empty && !self.object_type.is_empty() {
            tracing::warn!("the result is empty: no object has one of the types that -t gives");
        }
        Ok(Answer::Done)
    }
}
