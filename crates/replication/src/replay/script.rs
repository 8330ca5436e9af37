//! Finding in a ledger the entries that lead from a given file to a given sequence.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use osmtide_formats::Digest;
use osmtide_model::{Error, ErrorKind, Result, Sequence};

use crate::ledger::{AppliedDiff, Base, Entry, Event, Origin, Provenance, Repair};
use crate::{ClaimedPosition, Clip};

/// Consecutive diffs of one stream, applied under one region.
pub(super) struct DiffRange<'a> {
    pub diffs: Vec<&'a AppliedDiff>,
    pub region: Option<&'a Clip>,
}

/// What to apply to the base, and the position that results.
pub(super) struct ReplayScript<'a> {
    pub runs: Vec<DiffRange<'a>>,
    pub claim: ClaimedPosition,
}

/// The entries of the source that began with, or was repaired from, the file with this hash.
///
/// A source's first entries have no name if it was alone then. So each source goes by the entry that brought it in.
pub(super) fn of_one_source(entries: &[Entry], digest: Digest) -> Vec<Entry> {
    let mut brought_in = BTreeMap::new();
    let mut owners = Vec::with_capacity(entries.len());
    let mut wanted = None;
    for (at, entry) in entries.iter().enumerate() {
        if let (Some(name), Event::Base(_) | Event::SourceAdded(_)) = (&entry.source, &entry.event) {
            brought_in.insert(name, at);
        }
        let owner = entry.source.as_ref().and_then(|name| brought_in.get(name)).copied().unwrap_or(0);
        if let Event::Base(Base { source, .. })
        | Event::Repair(Repair { source, .. })
        | Event::SourceAdded(Repair { source, .. }) = &entry.event
            && source.blake3 == digest
        {
            wanted = Some(owner);
        }
        owners.push(owner);
    }
    let own = entries.iter().zip(owners).filter(|&(_, owner)| owner == wanted.unwrap_or(0));
    own.map(|(entry, _)| entry.clone()).collect()
}

/// The way to the last state at `until` that builds on the file `base`, whose hash is `digest`.
pub(super) fn script<'a>(
    entries: &'a [Entry],
    base: &Path,
    digest: Digest,
    until: Sequence,
) -> Result<ReplayScript<'a>> {
    // The last base or repair so far, and the entry after which the data was that of the given file.
    let mut source = None::<&Provenance>;
    let mut from = None;
    let mut found = None::<(Range<usize>, ClaimedPosition)>;
    let mut needed = None;
    let mut overlap_end = None;
    for (at, entry) in entries.iter().enumerate() {
        let claim = match &entry.event {
            Event::Base(Base { source: new, .. })
            | Event::Repair(Repair { source: new, .. })
            | Event::SourceAdded(Repair { source: new, .. }) => {
                source = Some(new);
                from = (new.blake3 == digest).then_some(at);
                new.claim.clone()
            }
            Event::Commit(commit) => {
                from = if commit.new_blake3 == digest { Some(at) } else { from };
                commit.claim.clone()
            }
            Event::Start(start) if start.origin == Origin::FromSequence && found.is_none() => {
                ClaimedPosition { server: Some(start.server.clone()), sequence: Some(start.sequence), timestamp: None }
            }
            Event::Diff(diff) if diff.sequence == until => match later_in_overlap(&entries[at..]) {
                None => ClaimedPosition {
                    server: Some(diff.server.clone()),
                    sequence: Some(until),
                    timestamp: diff.timestamp,
                },
                end => {
                    overlap_end = end;
                    continue;
                }
            },
            _ => continue,
        };
        match from {
            _ if claim.sequence != Some(until) => {}
            Some(from) => {
                found = Some((from..at + 1, claim));
                needed = None;
            }
            None => needed = source,
        }
    }
    match (found, needed, overlap_end) {
        (Some((range, claim)), later, _) => {
            if let Some(later) = later {
                tracing::warn!("the replica was at sequence {until} again later; that state builds on {}", later.file);
            }
            Ok(ReplayScript { runs: runs(entries, range), claim })
        }
        (None, Some(Provenance { file, blake3, .. }), _) => {
            let message = format!(
                "sequence {until} builds on the base {file} with the hash {blake3}, and {} has the hash {digest}",
                base.display()
            );
            Err(Error::new(ErrorKind::Damage, message).with_hint(format_args!(
                "give {file} as it was then as BASE, or a copy of a PBF replica from between it and sequence {until}"
            )))
        }
        (None, None, Some(end)) => {
            Err(Error::usage(format_args!("sequence {until} is inside an overlap, so the replica was never there"))
                .with_hint(format_args!("the overlap ends at sequence {end}")))
        }
        (None, None, None) => Err(Error::usage(format_args!("sequence {until} is not in the ledger"))
            .with_hint("`osmtide ledger REPLICA` lists the sequences")),
    }
}

/// The end of the overlap that the first entry is in, unless it is that end itself.
fn later_in_overlap(entries: &[Entry]) -> Option<Sequence> {
    let overlap = entries.iter().map_while(|entry| match &entry.event {
        Event::Diff(diff) if diff.overlap => Some(diff.sequence),
        _ => None,
    });
    overlap.skip(1).last()
}

fn runs(entries: &[Entry], range: Range<usize>) -> Vec<DiffRange<'_>> {
    let mut runs = Vec::<DiffRange<'_>>::new();
    let mut region = None;
    for (at, entry) in entries[..range.end].iter().enumerate() {
        match &entry.event {
            Event::Settings(settings) => region = settings.region.as_ref(),
            Event::Diff(diff) if at >= range.start => {
                let follows = |last: &&AppliedDiff| last.server == diff.server && last.sequence.next() == diff.sequence;
                let same_region =
                    |run: &DiffRange<'_>| run.region.map(std::ptr::from_ref) == region.map(std::ptr::from_ref);
                match runs.last_mut().filter(|run| same_region(run) && run.diffs.last().is_some_and(follows)) {
                    Some(run) => run.diffs.push(diff),
                    None => runs.push(DiffRange { diffs: vec![diff], region }),
                }
            }
            _ => {}
        }
    }
    runs
}
