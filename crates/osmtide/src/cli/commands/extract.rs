//! `osmtide extract`

use std::path::PathBuf;

use osmtide_export::{CutRules, Dataset, References, Removals, Selection, Strategy, read_extracts, why_empty};
use osmtide_formats::{Content, Header, Output, Writer};
use osmtide_geometry::Region;
use osmtide_model::{Error, Result, TagFilter};

use crate::cli::Answer;
use crate::cli::arguments::{CleanedAttribute, OutputArguments};
use crate::cli::selection::{FilterArguments, RegionArguments};
use crate::cli::source::{Opened, SourceArguments, check_output};
use crate::cli::terminal::Terminal;

/// The extracts that share their passes over the source. Each holds an open file and a few blocks.
const AT_ONCE: usize = 32;

/// Write a region or a theme of a store or an OSM file, or all of it
#[derive(clap::Args)]
pub struct Arguments {
    /// A store, an OSM file, or - for standard input
    source: PathBuf,
    #[command(flatten)]
    region: RegionArguments,
    /// Cut each region of this JSON file, which is written as for osmium and names the outputs
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["bbox", "polygon"])]
    config: Option<PathBuf>,
    /// The folder for the outputs of --config
    #[arg(short, long, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// What a region takes besides its nodes: simple, complete_ways or smart, as in osmium
    #[arg(short, long, value_name = "STRATEGY", default_value_t)]
    strategy: Strategy,
    /// An option of the strategy: relations=false for complete_ways; types=, tags= or complete-partial-relations= for smart
    #[arg(short = 'S', long, value_name = "KEY=VALUE")]
    option: Vec<String>,
    /// The file is a history, even if its name or header does not say so
    #[arg(short = 'H', long)]
    with_history: bool,
    #[command(flatten)]
    filter: FilterArguments,
    #[command(flatten)]
    reading: SourceArguments,
    #[command(flatten)]
    output: OutputArguments,
    /// Remove this attribute from each object
    #[arg(long, value_name = "ATTRIBUTE")]
    clean: Vec<CleanedAttribute>,
    /// Put the region's box in the header. An extract of a store always has it
    #[arg(long)]
    set_bounds: bool,
}

/// One file to write.
struct ExtractFile {
    region: Option<Region>,
    output: Output,
    /// Its own header settings, which go after those of the command line.
    header: Vec<String>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let mut rules = CutRules::from(self.strategy);
        self.option.iter().try_for_each(|option| rules.set(option))?;
        let filter = self.filter.filter()?;
        let targets = self.targets()?;
        targets.iter().try_for_each(|target| check_output(&target.output, &self.source))?;

        let opened = self.reading.open(&self.source, self.with_history, &terminal.progress())?;
        if matches!(&opened, Opened::File(file) if file.header().content == Content::Changes) {
            return Err(Error::input(format_args!("{} holds changes, which cannot be cut", self.source.display()))
                .with_hint(
                    "`osmtide publish` makes the diffs of a region, and `osmtide tags-filter -R` filters any file",
                ));
        }
        for targets in targets.chunks(AT_ONCE) {
            let selections = select(opened.source(), targets, &rules, filter.as_ref())?;
            self.write(&opened, targets, &selections, filter.as_ref(), terminal)?;
        }
        Ok(Answer::Done)
    }

    fn targets(&self) -> Result<Vec<ExtractFile>> {
        let Some(config) = &self.config else {
            if self.directory.is_some() {
                tracing::warn!("--directory is ignored without --config; put the folder in -o");
            }
            return Ok(vec![ExtractFile {
                region: self.region.region()?,
                output: self.output.output()?,
                header: Vec::new(),
            }]);
        };
        if self.output.output.is_some() || self.output.output_format.is_some() {
            tracing::warn!("-o and -f are ignored, since {} names the outputs", config.display());
        }
        let mut targets = Vec::new();
        for extract in read_extracts(config, self.directory.as_deref())? {
            let output = Output::new(Some(&extract.output), extract.format.as_deref(), self.output.overwrite).map_err(
                |error| {
                    error
                        .at(config.display())
                        .with_hint("end each output in .osm.pbf, .osm or .opl, or give its output_format")
                },
            )?;
            targets.push(ExtractFile { region: Some(extract.region), output, header: extract.header });
        }
        Ok(targets)
    }

    fn write(
        &self,
        opened: &Opened,
        targets: &[ExtractFile],
        selections: &[Selection],
        filter: Option<&TagFilter>,
        terminal: &Terminal,
    ) -> Result<()> {
        let source = opened.source();
        let start = |target: &ExtractFile| Writer::create(&target.output, &self.header(opened, target)?);
        let mut writers = targets.iter().map(start).collect::<Result<Vec<_>>>()?;
        let edits = Removals { clean: CleanedAttribute::all(&self.clean), ..Removals::default() };
        let counts = Selection::write_each(selections, source, edits, &mut writers, &terminal.progress())?;
        for ((target, writer), objects) in targets.iter().zip(writers).zip(counts) {
            writer.finish()?;
            if objects.total() == 0 {
                let reason = why_empty(source, target.region.as_ref(), filter)?;
                tracing::warn!("the extract for {} is empty: {reason}", target.output.name());
            }
            if terminal.json && targets.iter().all(|target| target.output.path.is_some()) {
                let mut summary = opened.summary(objects);
                if self.config.is_some() {
                    summary["output"] = target.output.name().into();
                }
                terminal.print(summary)?;
            }
        }
        Ok(())
    }

    fn header(&self, opened: &Opened, target: &ExtractFile) -> Result<Header> {
        let source = opened.source();
        let has_bounds = self.set_bounds || matches!(source, Dataset::View(_));
        let header = match &target.region {
            Some(region) => Header { bounds: has_bounds.then(|| region.bounds().into()), ..source.header_of_part() },
            None if self.filter.filter.is_empty() && self.clean.is_empty() => source.header(),
            None => source.header_of_part(),
        };
        let input = source.header();
        let mut header = self.output.header(opened.header_for(header, &target.output), &input)?;
        target.header.iter().try_for_each(|setting| header.set(setting, &input))?;
        Ok(header)
    }
}

/// Either each target has a region, or there is one target and it has none.
fn select(
    source: Dataset<'_>,
    targets: &[ExtractFile],
    rules: &CutRules,
    filter: Option<&TagFilter>,
) -> Result<Vec<Selection>> {
    let regions = Vec::from_iter(targets.iter().filter_map(|target| target.region.as_ref()));
    let cuts =
        if regions.is_empty() { vec![Selection::all()] } else { Selection::of_regions(source, &regions, rules)? };
    let Some(filter) = filter else { return Ok(cuts) };
    cuts.into_iter().map(|cut| cut.matching(source, filter, References::Follow)).collect()
}
