//! What differs between two sorted sources of objects.

use std::borrow::Borrow;
use std::cmp::Ordering;

use crate::merge::Keep;
use crate::{ObjectId, ObjectList, ObjectRef, Result};

/// An object, or in a history a version, on which two sources disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference<'a> {
    /// The new source lacks it.
    OnlyOld(ObjectRef<'a>),
    /// The old source lacks it.
    OnlyNew(ObjectRef<'a>),
    /// Both have it, with other content or metadata.
    Different {
        /// As the old source has it.
        old: ObjectRef<'a>,
        /// As the new source has it.
        new: ObjectRef<'a>,
    },
}

impl Difference<'_> {
    /// The object.
    pub fn id(self) -> ObjectId {
        let (Self::OnlyOld(object) | Self::OnlyNew(object) | Self::Different { new: object, .. }) = self;
        object.id()
    }
}

/// Calls `each` for every difference, in order, and stops at the first error.
///
/// Objects are paired by id, and with [`Keep::History`] by id and version. Both sources must be sorted and have each
/// of those once, which is not checked here. Their lists need not line up, and may be empty.
pub fn compare(
    old: impl IntoIterator<Item = Result<impl Borrow<ObjectList>>>,
    new: impl IntoIterator<Item = Result<impl Borrow<ObjectList>>>,
    keep: Keep,
    mut each: impl FnMut(Difference<'_>) -> Result<()>,
) -> Result<()> {
    let key = |object: ObjectRef<'_>| (object.id(), if keep == Keep::History { object.meta().version } else { 0 });
    let mut old = ListWalker::new(old.into_iter());
    let mut new = ListWalker::new(new.into_iter());
    loop {
        match (old.fill()?, new.fill()?) {
            (None, None) => return Ok(()),
            (Some((list, at)), None) => {
                list.iter().skip(std::mem::replace(at, list.len())).map(Difference::OnlyOld).try_for_each(&mut each)?;
            }
            (None, Some((list, at))) => {
                list.iter().skip(std::mem::replace(at, list.len())).map(Difference::OnlyNew).try_for_each(&mut each)?;
            }
            (Some((olds, old_at)), Some((news, new_at))) => {
                while *old_at < olds.len() && *new_at < news.len() {
                    let old = olds.get(*old_at);
                    let new = news.get(*new_at);
                    let order = key(old).cmp(&key(new));
                    match order {
                        Ordering::Less => each(Difference::OnlyOld(old))?,
                        Ordering::Greater => each(Difference::OnlyNew(new))?,
                        Ordering::Equal if old != new => each(Difference::Different { old, new })?,
                        Ordering::Equal => {}
                    }
                    *old_at += usize::from(order.is_le());
                    *new_at += usize::from(order.is_ge());
                }
            }
        }
    }
}

struct ListWalker<I, L> {
    lists: std::iter::Fuse<I>,
    list: Option<L>,
    at: usize,
}

impl<I: Iterator<Item = Result<L>>, L: Borrow<ObjectList>> ListWalker<I, L> {
    fn new(lists: I) -> Self {
        Self { lists: lists.fuse(), list: None, at: 0 }
    }

    /// A list with objects left, and the index of the first of them.
    fn fill(&mut self) -> Result<Option<(&ObjectList, &mut usize)>> {
        while self.list.as_ref().is_none_or(|list| self.at == list.borrow().len()) {
            let Some(list) = self.lists.next() else { return Ok(None) };
            self.list = Some(list?);
            self.at = 0;
        }
        Ok(self.list.as_ref().map(|list| (list.borrow(), &mut self.at)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Meta, StringId};

    /// Each string is a list of objects like `n5.2`, which is node 5 at version 2.
    fn lists(lists: &[&str]) -> Vec<Result<ObjectList>> {
        let list = |text: &&str| {
            let mut list = ObjectList::default();
            for (id, version) in text.split(' ').filter_map(|object| object.split_once('.')) {
                let meta = Meta { version: version.parse().unwrap(), ..Meta::default() };
                list.finish_object(id.parse().unwrap(), meta, StringId::EMPTY, None);
            }
            Ok(list)
        };
        lists.iter().map(list).collect()
    }

    fn differences(old: &[&str], new: &[&str], keep: Keep) -> String {
        let mut found = Vec::new();
        let note = |difference: Difference<'_>| {
            let sign = match difference {
                Difference::OnlyOld(_) => '-',
                Difference::OnlyNew(_) => '+',
                Difference::Different { .. } => '~',
            };
            found.push(format!("{sign}{}", difference.id()));
            Ok(())
        };
        compare(lists(old), lists(new), keep, note).unwrap();
        found.join(" ")
    }

    #[test]
    fn objects_are_paired_by_type_and_id_across_any_lists() {
        let old = ["n-1.1 n2.1", "", "n3.1 n5.1", "r1.1"];
        let new = ["n2.1 n3.2 w5.1", "r1.1 r2.1", "r3.1"];
        assert_eq!(differences(&old, &new, Keep::Current), "-n-1 ~n3 -n5 +w5 +r2 +r3");
        assert_eq!(differences(&new, &old, Keep::Current), "+n-1 ~n3 +n5 -w5 -r2 -r3");
    }

    #[test]
    fn a_history_is_paired_by_version() {
        assert_eq!(differences(&["n1.1", "n1.3"], &["n1.1 n1.2 n1.3"], Keep::History), "+n1");
    }
}
