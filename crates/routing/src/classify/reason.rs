//! Why one object's change can alter a route.

use osmtide_geometry::Geometry;
use osmtide_model::ObjectId;
use serde::{Serialize, Serializer};

/// Why a change can alter a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// A way became a road: it is new, or its class or access changed.
    EnteredNetwork,
    /// A way is no longer a road.
    LeftNetwork,
    /// A key that matters was added, changed or removed.
    TagsChanged,
    /// A road has another list of nodes.
    NodesChanged,
    /// A node of a road is elsewhere.
    NodeMoved,
    /// A barrier or a signal on a road came, changed or went.
    BarrierOrSignal,
    /// A restriction binds the traveller now, and did not before.
    RestrictionCreated,
    /// A restriction has other members or another rule.
    RestrictionChanged,
    /// A restriction no longer binds the traveller.
    RestrictionDeleted,
    /// Another relation that the engine reads came, changed or went: a route, a boundary or a square.
    RelationChanged,
}

impl Reason {
    pub(super) const NAMED: [(Self, &str); 10] = [
        (Self::EnteredNetwork, "entered_network"),
        (Self::LeftNetwork, "left_network"),
        (Self::TagsChanged, "tags_changed"),
        (Self::NodesChanged, "nodes_changed"),
        (Self::NodeMoved, "node_moved"),
        (Self::BarrierOrSignal, "barrier_or_signal"),
        (Self::RestrictionCreated, "restriction_created"),
        (Self::RestrictionChanged, "restriction_changed"),
        (Self::RestrictionDeleted, "restriction_deleted"),
        (Self::RelationChanged, "relation_changed"),
    ];

    /// Its name in reports and metrics.
    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// An object whose change can alter a route.
#[derive(Clone, Debug, Serialize)]
pub struct Relevant {
    /// The object.
    #[serde(flatten)]
    pub id: ObjectId,
    /// At least one.
    pub reasons: Vec<Reason>,
    /// The keys that matter and differ. Empty for a way that enters or leaves the network.
    pub keys: Vec<String>,
    /// Its new shape, or else its old one.
    #[serde(skip)]
    pub(super) geometry: Option<Geometry>,
}
