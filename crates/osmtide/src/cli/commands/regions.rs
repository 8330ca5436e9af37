//! `osmtide regions`

use osmtide_model::Result;

use crate::cli::Answer;
use crate::cli::finding::FindingArguments;
use crate::cli::terminal::{Terminal, printable};

/// Search the regions that `init` can download
#[derive(clap::Args)]
pub struct Arguments {
    /// Part of an id or a name, or an ISO code. Without it, all are listed
    word: Option<String>,
    #[command(flatten)]
    finding: FindingArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let finder = self.finding.finder();
        let index = finder.index()?;
        let word = self.word.unwrap_or_default();
        let found = index.search(&word);
        for region in &found {
            let codes = if region.iso.is_empty() { String::new() } else { format!(" [{}]", region.iso.join(" ")) };
            let parent = region.parent.as_ref().map(|parent| format!(", in {parent}")).unwrap_or_default();
            let line = format!("{:32} {}{codes}{parent}", index.unique_word(region), region.name);
            terminal.result(region, printable(&line))?;
        }
        if found.is_empty() {
            tracing::warn!("no region matches {word:?}; {}", index.hint_for(&word));
        }
        Ok(if found.is_empty() { Answer::No } else { Answer::Done })
    }
}
