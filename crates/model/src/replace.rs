//! The Replace rule: the merge rule cannot lower a version, so an OsmChange cannot express every step.

use crate::merge::supersedes;
use crate::{Difference, Error, ErrorKind, Meta, ObjectId, ObjectList, ObjectRef, Result};

/// The most objects that one error names.
const NAMED: usize = 20;

/// Collects the steps that an OsmChange cannot express, so that one error can name them.
#[derive(Clone, Debug, Default)]
pub struct ReplaceCheck {
    named: Vec<String>,
    count: usize,
}

impl ReplaceCheck {
    /// Whether an OsmChange can turn `old` into `new`. If not, the step is noted.
    pub fn allows(&mut self, id: ObjectId, old: &Meta, new: &Meta) -> bool {
        if supersedes(new, old) {
            return true;
        }
        self.count += 1;
        if self.named.len() < NAMED {
            self.named.push(if old.version == new.version {
                format!("{id} (version {} at an earlier time)", old.version)
            } else {
                format!("{id} (version {} to {})", old.version, new.version)
            });
        }
        false
    }

    /// Adds the record that expresses `difference` to `records`, or notes that there is none.
    pub fn express(&mut self, difference: Difference<'_>, records: &mut ObjectList) {
        match difference {
            Difference::OnlyOld(old) => records.push_delete(old),
            Difference::Different { old, new } if !self.allows(new.id(), old.meta(), new.meta()) => {}
            Difference::OnlyNew(new) | Difference::Different { new, .. } => records.push(new),
        }
    }

    /// Fails with [`ErrorKind::Replace`] if any step was noted.
    pub fn finish(self) -> Result<()> {
        let more = match self.count - self.named.len() {
            _ if self.count == 0 => return Ok(()),
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let named = self.named.join(", ");
        Err(Error::new(ErrorKind::Replace, format_args!("a change file cannot take an object back: {named}{more}")))
    }
}

impl ObjectList {
    /// Adds the record that deletes `object` when the real delete is not known. It has only the object's id, version
    /// and timestamp, as in osmium's and Geofabrik's diffs, and wins by being the later record.
    pub fn push_delete(&mut self, object: ObjectRef<'_>) {
        let Meta { version, timestamp, .. } = *object.meta();
        let meta = Meta { version, timestamp, visible: false, ..Meta::default() };
        self.push_empty(object.id(), meta);
    }
}
