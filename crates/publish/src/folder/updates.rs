//! The stream in a folder: its paths, its states, and the expiry of its old files.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use osmtide_formats::{OutputFolder, StreamState, if_present, make_folder};
use osmtide_model::{Result, Sequence};
use osmtide_store::Retention;

use super::{Record, UPDATES};

const DIFF: &str = ".osc.gz";
const STATE: &str = ".state.txt";

/// The names that it gives and takes are within the folder.
pub(super) struct Updates<'a>(pub &'a OutputFolder<Record>);

pub(super) fn diff_name(sequence: Sequence) -> PathBuf {
    numbered_name(sequence, DIFF)
}

pub(super) fn state_name(sequence: Sequence) -> PathBuf {
    numbered_name(sequence, STATE)
}

pub(super) fn root_name() -> PathBuf {
    Path::new(UPDATES).join("state.txt")
}

fn numbered_name(sequence: Sequence, ending: &str) -> PathBuf {
    let digits = format!("{:09}", sequence.0);
    Path::new(UPDATES).join(&digits[..3]).join(&digits[3..6]).join(format!("{}{ending}", &digits[6..]))
}

impl Updates<'_> {
    /// The state of this name, unless it is missing or unreadable.
    pub fn read_state(&self, name: &Path) -> Result<Option<StreamState>> {
        let path = self.0.join(name);
        Ok(if_present(fs::read(&path), "read", &path)?.and_then(|bytes| StreamState::parse(&bytes).ok()))
    }

    /// Writes the numbered state, then the root state. The first also makes the name of the diff beside it durable.
    pub fn announce(&self, state: StreamState) -> Result<()> {
        // osmupdate reads a state only if it opens with a comment.
        let text = format!("# published by osmtide\n{state}");
        let numbered = state_name(state.sequence);
        self.0.join(&numbered).parent().map_or(Ok(()), |folder| make_folder(&**self.0.disk(), folder))?;
        for name in [numbered, root_name()] {
            let mut draft = self.0.draft(name)?;
            draft.write_all(text.as_bytes())?;
            draft.publish()?;
        }
        Ok(())
    }

    /// The lowest sequence that has a file.
    pub fn oldest(&self) -> Result<Option<Sequence>> {
        self.each_file(|sequence, _| Ok(ControlFlow::Break(sequence)))
    }

    /// The highest sequence that has a file, or that the root state names.
    pub fn newest(&self) -> Result<Option<Sequence>> {
        let mut newest = self.read_state(&root_name())?.map(|state| state.sequence);
        self.each_file::<()>(|sequence, _| {
            newest = newest.max(Some(sequence));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(newest)
    }

    /// Removes the files from before the `base`, and those before `needed` whose successor has outlived `retain`.
    pub fn expire(&self, base: Sequence, needed: Sequence, retain: Retention) -> Result<()> {
        let is_young = |sequence| self.0.age(state_name(sequence)).is_some_and(|age| Retention::For(age) < retain);
        self.each_file(|sequence, name| {
            if sequence >= base && (sequence >= needed || is_young(sequence.next())) {
                return Ok(ControlFlow::Break(()));
            }
            self.0.remove(name)?;
            // The two folders above it go too, once they are empty.
            let _in_use = self.0.join(name).ancestors().skip(1).take(2).try_for_each(fs::remove_dir);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(())
    }

    /// Visits the diffs and numbered states from the oldest on, and lists no more folders than that takes.
    fn each_file<T>(&self, mut visit: impl FnMut(Sequence, &Path) -> Result<ControlFlow<T>>) -> Result<Option<T>> {
        for (millions, folder) in self.numbered(Path::new(UPDATES), &[""])? {
            for (thousands, folder) in self.numbered(&folder, &[""])? {
                for (ones, name) in self.numbered(&folder, &[DIFF, STATE])? {
                    let sequence = Sequence((millions * 1000 + thousands) * 1000 + ones);
                    if let ControlFlow::Break(found) = visit(sequence, &name)? {
                        return Ok(Some(found));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The entries that are named by three digits and one of the endings, in order.
    fn numbered(&self, folder: &Path, endings: &[&str]) -> Result<Vec<(u32, PathBuf)>> {
        let number = |name: &str| {
            let (digits, ending) = name.split_at_checked(3)?;
            digits.parse().ok().filter(|_| endings.contains(&ending) && !digits.starts_with('+'))
        };
        Ok(self.0.list(folder)?.iter().filter_map(|name| Some((number(name)?, folder.join(name)))).collect())
    }
}
