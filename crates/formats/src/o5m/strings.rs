//! The strings of o5m: each is spelled out, or refers to one of the last 15,000 short ones that were.

use std::collections::VecDeque;

use osmtide_model::Result;

use super::{damaged, unsigned};

const REMEMBERED: usize = 15_000;
/// The longest entry that is remembered, without the NULs that end its parts.
const LONGEST: usize = 250;

/// The newest first, each with its NULs.
#[derive(Default)]
pub(super) struct Strings(VecDeque<Box<[u8]>>);

impl Strings {
    /// The next entry, which has `N` parts: a key and a value, a uid and a name, or a member's type and role as one.
    pub(super) fn next<'s, 'd: 's, const N: usize>(&'s mut self, data: &mut &'d [u8]) -> Result<[&'s [u8]; N]> {
        let entry: &[u8] = match unsigned(data)? {
            0 => {
                let end = memchr::memchr_iter(0, data).nth(N - 1).ok_or_else(damaged)?;
                let entry = data.split_off(..=end).ok_or_else(damaged)?;
                if entry.len() <= LONGEST + N {
                    self.0.truncate(REMEMBERED - 1);
                    self.0.push_front(entry.into());
                }
                entry
            }
            back => self.0.get(back as usize - 1).ok_or_else(damaged)?,
        };
        let mut parts = entry.split(|&byte| byte == 0);
        Ok(std::array::from_fn(|_| parts.next().unwrap_or_default()))
    }
}
