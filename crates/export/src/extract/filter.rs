//! Objects chosen by their tags or by name, with all that they refer to.

use osmtide_model::ObjectType::{Node, Relation};
use osmtide_model::{IdSet, ObjectType, Result, TagFilter};

use super::selection::{Request, Selection};
use crate::Dataset;

/// Up to this many named objects, bisecting a file is worth a try before its order is checked.
const FEW_IDS: u64 = 1000;

/// Whether a selection takes in what its objects refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum References {
    /// It takes their members to any depth, and the nodes of all those ways.
    Follow,
    /// It does not.
    Omit,
}

/// What came of asking for objects by name.
pub struct Found {
    /// They, and what they refer to if that was asked for.
    pub selection: Selection,
    /// Those of the selection that the source lacks.
    pub missing: IdSet,
}

impl Selection {
    /// What `osmium tags-filter` keeps of a file that holds this selection, which is everything or a region.
    pub fn matching(self, source: Dataset<'_>, filter: &TagFilter, references: References) -> Result<Self> {
        self.narrow(source, Request::Matching(filter.clone()), references)
    }

    /// The same for the objects that do not match.
    pub fn not_matching(self, source: Dataset<'_>, filter: &TagFilter, references: References) -> Result<Self> {
        self.narrow(source, Request::NotMatching(filter.clone()), references)
    }

    fn narrow(self, source: Dataset<'_>, request: Request, references: References) -> Result<Self> {
        let scope = self.ids();
        // What leads to nothing else can be judged as the file is written, which saves a pass.
        let can_wait = |kind: ObjectType| {
            let leads_nowhere = references == References::Omit || (kind == Node && source.is_snapshot());
            leads_nowhere && scope.is_none() && matches!(source, Dataset::File(_))
        };
        let mut ids = IdSet::default();
        let mut undecided = [false; 3];
        for kind in ObjectType::ALL {
            match &request {
                Request::Matching(filter) if !filter.can_match(kind) => {}
                _ if can_wait(kind) => undecided[kind as usize] = true,
                Request::Matching(filter) => ids |= &source.matches(filter, kind, scope)?,
                _ => ids |= &source.those(kind, scope, |object| request.names(object))?,
            }
        }
        if references == References::Follow {
            add_references(source, scope, &mut ids)?;
        }
        Ok(Self { ids, request, undecided })
    }

    /// The objects with these ids.
    pub fn named(source: Dataset<'_>, ids: &IdSet, references: References) -> Result<Found> {
        let search = || find(source, ids, references);
        if let Dataset::File(file) = source
            && ids.len() <= FEW_IDS
            && let Some(found) = file.try_bisecting(|| Ok(Some(search()?).filter(|found| found.missing.is_empty())))
        {
            return Ok(found);
        }
        search()
    }
}

fn find(source: Dataset<'_>, named: &IdSet, references: References) -> Result<Found> {
    let mut ids = named.clone();
    if references == References::Follow {
        add_references(source, None, &mut ids)?;
    }
    let mut missing = ids.clone();
    for kind in ObjectType::ALL {
        missing -= &source.those(kind, Some(&ids), |_| true)?;
    }
    let selection = Selection { ids, request: Request::Named(named.clone()), undecided: [false; 3] };
    Ok(Found { selection, missing })
}

/// Adds the members of the relations to any depth, and then the nodes of the ways.
/// References that lead out of `scope` are not followed. Those that the source lacks are added all the same.
fn add_references(source: Dataset<'_>, scope: Option<&IdSet>, ids: &mut IdSet) -> Result<()> {
    let in_scope = |mut found: IdSet| {
        if let Some(scope) = scope {
            found &= scope;
        }
        found
    };
    let members_of = |relations: &IdSet| {
        source.gather(Relation, Some(relations), |parent, found| found.extend(parent.member_ids().map(|(id, _)| id)))
    };
    let mut members = members_of(ids)?;
    while !members.is_empty() {
        let mut new = in_scope(members);
        new -= &*ids;
        *ids |= &new;
        members = members_of(&new)?;
    }
    *ids |= &in_scope(source.nodes_of_ways(ids)?);
    Ok(())
}
