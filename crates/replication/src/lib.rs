//! Keeping a replica current: the stream client, the plan, the update loop, the ledger and the PBF replica.

mod clip;
mod clock;
mod downloads;
pub mod ledger;
mod options;
mod pbf_replica;
mod pbf_stage;
mod plan;
mod position_check;
mod repair;
mod replay;
mod replica;
mod route;
mod settings;
mod sources;
mod status;
mod stream;
mod summary;
mod update;
mod verify;
mod watcher;

pub use clip::{Clipped, Holdings, NodesOutside};
pub use clock::{Clock, SystemClock};
pub use downloads::Downloads;
pub use options::{DEFAULT_WIND_BACK, RegionChoice, StreamPoint, UpdateOptions};
pub use pbf_replica::{OpenOptions, PbfReplica};
pub use plan::{Plan, plan};
pub use repair::{EachDifference, RepairOptions, Repairable, Replacement, push_replacement, repair};
pub use replay::{ReplayOptions, Replayed, replay};
pub use replica::{Batch, ClaimedPosition, Replica, beside, lock};
pub use route::{Itinerary, Leg, route};
pub use settings::{CatchUp, Clip, Settings};
pub use sources::{
    DEFAULT_SOURCE_WAIT, Moved, Pace, SourceInfo, SourceReport, SourcesUpdate, find_source, source_name,
};
pub use status::Status;
pub use stream::{
    Bracket, EXPIRED_HINT, Fault, FetchedDiff, Horizon, Overflow, RemoteFile, Stream, StreamOptions, Transport, post,
};
pub use summary::{ClipSummary, Stretch, Summary};
pub use update::{Ending, Update};
pub use verify::{Verified, verify_pbf};
pub use watcher::Watcher;
