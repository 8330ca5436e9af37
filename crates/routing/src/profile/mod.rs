//! Profiles: which ways are roads for one kind of traveller, which keys matter, and what their values mean.
//!
//! Every verdict is drawn from an object's [`Tags`], which hold only the keys that matter. So an edit that leaves
//! them alone cannot change a graph.

mod access;
mod engine;
mod forms;
mod keys;
mod load;
mod rules;
mod spelling;
mod values;
mod verdicts;

pub(crate) use self::access::Access;
pub(crate) use self::engine::Reading;
pub(crate) use self::keys::Tags;
pub(crate) use self::rules::Rules;
pub use self::verdicts::Profile;
pub(crate) use self::verdicts::{ControlNode, Direction, Road};
