//! One file per command.

mod apply_changes;
mod backup;
mod cat;
mod changes;
mod check_refs;
mod compact;
mod completions;
mod delta;
mod derive_changes;
mod drop_follower;
mod edits;
mod export;
mod extract;
mod fileinfo;
mod follow;
mod get;
mod get_changes;
mod getid;
mod health;
mod import;
mod init;
mod ledger;
mod log;
mod manual;
mod merge;
mod merge_changes;
mod postgis;
mod publish;
mod query;
mod regions;
mod repair;
mod replay;
mod routing;
mod sequence;
mod serve;
mod snapshots;
mod sort;
mod source;
mod stats;
mod status;
mod systemd;
mod tags_filter;
mod time_filter;
mod update;
mod verify;
mod versions;

use osmtide_model::Result;

use crate::cli::Answer;
use crate::cli::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Arguments),
    Regions(regions::Arguments),
    Update(update::Arguments),
    Status(status::Arguments),
    Ledger(ledger::Arguments),
    Verify(verify::Arguments),
    Follow(Box<follow::Arguments>),
    DropFollower(drop_follower::Arguments),
    Systemd(systemd::Arguments),
    Health(health::Arguments),
    #[command(subcommand)]
    Source(source::Command),
    Backup(backup::Arguments),
    Compact(compact::Arguments),
    Repair(repair::Arguments),
    Replay(replay::Arguments),
    Sequence(sequence::Arguments),
    ApplyChanges(apply_changes::Arguments),
    MergeChanges(merge_changes::Arguments),
    DeriveChanges(derive_changes::Arguments),
    GetChanges(get_changes::Arguments),
    Sort(sort::Arguments),
    Import(import::Arguments),
    Get(get::Arguments),
    Query(query::Arguments),
    Serve(serve::Arguments),
    Extract(extract::Arguments),
    TagsFilter(tags_filter::Arguments),
    Getid(getid::Arguments),
    Merge(merge::Arguments),
    CheckRefs(check_refs::Arguments),
    Export(export::Arguments),
    Changes(changes::Arguments),
    Publish(publish::Arguments),
    #[command(subcommand)]
    Routing(routing::Command),
    Postgis(postgis::Arguments),
    TimeFilter(time_filter::Arguments),
    Snapshots(snapshots::Arguments),
    Log(log::Arguments),
    Versions(versions::Arguments),
    Stats(stats::Arguments),
    Edits(edits::Arguments),
    Delta(delta::Arguments),
    Cat(cat::Arguments),
    Fileinfo(fileinfo::Arguments),
    Completions(completions::Arguments),
    Manual(manual::Arguments),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        match self {
            Self::Update(arguments) => arguments.run(terminal),
            Self::Status(arguments) => arguments.run(terminal),
            Self::Ledger(arguments) => arguments.run(terminal),
            Self::Verify(arguments) => arguments.run(terminal),
            Self::Follow(arguments) => arguments.run(terminal),
            Self::DropFollower(arguments) => arguments.run(terminal),
            Self::Systemd(arguments) => arguments.run(terminal),
            Self::Init(arguments) => arguments.run(terminal),
            Self::Regions(arguments) => arguments.run(terminal),
            Self::Health(arguments) => arguments.run(terminal),
            Self::Backup(arguments) => arguments.run(terminal),
            Self::Compact(arguments) => arguments.run(terminal),
            Self::Source(command) => command.run(terminal),
            Self::Repair(arguments) => arguments.run(terminal),
            Self::Replay(arguments) => arguments.run(terminal),
            Self::Sequence(arguments) => arguments.run(terminal),
            Self::ApplyChanges(arguments) => arguments.run(terminal),
            Self::MergeChanges(arguments) => arguments.run(terminal),
            Self::DeriveChanges(arguments) => arguments.run(terminal),
            Self::GetChanges(arguments) => arguments.run(terminal),
            Self::Sort(arguments) => arguments.run(terminal),
            Self::Import(arguments) => arguments.run(terminal),
            Self::Query(arguments) => arguments.run(terminal),
            Self::Serve(arguments) => arguments.run(terminal),
            Self::Get(arguments) => arguments.run(terminal),
            Self::Extract(arguments) => arguments.run(terminal),
            Self::TagsFilter(arguments) => arguments.run(terminal),
            Self::Getid(arguments) => arguments.run(terminal),
            Self::Merge(arguments) => arguments.run(terminal),
            Self::CheckRefs(arguments) => arguments.run(terminal),
            Self::Export(arguments) => arguments.run(terminal),
            Self::Changes(arguments) => arguments.run(terminal),
            Self::Publish(arguments) => arguments.run(terminal),
            Self::Routing(command) => command.run(terminal),
            Self::Postgis(arguments) => arguments.run(terminal),
            Self::TimeFilter(arguments) => arguments.run(terminal),
            Self::Snapshots(arguments) => arguments.run(terminal),
            Self::Log(arguments) => arguments.run(terminal),
            Self::Versions(arguments) => arguments.run(terminal),
            Self::Stats(arguments) => arguments.run(terminal),
            Self::Edits(arguments) => arguments.run(terminal),
            Self::Delta(arguments) => arguments.run(terminal),
            Self::Cat(arguments) => arguments.run(terminal),
            Self::Fileinfo(arguments) => arguments.run(terminal),
            Self::Completions(arguments) => arguments.run(),
            Self::Manual(arguments) => arguments.run(terminal),
        }
    }
}
