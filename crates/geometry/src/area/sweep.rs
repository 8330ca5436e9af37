//! One pass from west to east that checks the segments, finds the side on which the inside lies, and links them.
//!
//! The check is that of Shamos and Hoey: before the line reaches the first crossing, its two segments are neighbours.

use std::cmp::Ordering;

use osmtide_model::Location;

use super::active::Active;
use crate::Broken;
use crate::segment::Segment;

/// A segment, directed so that the inside is on its left. It has its segment's index.
#[derive(Clone, Copy)]
pub(super) struct DirectedSegment {
    /// The point that it leaves.
    pub from: Location,
    /// The rank of `from` among all points, so less than the number of edges.
    pub vertex: usize,
    /// The edge that follows it around the same piece of the inside.
    pub next: usize,
    /// If the inside is below it, so that it runs westwards: an earlier edge of the same piece, right under its start.
    pub floor: Option<usize>,
}

impl DirectedSegment {
    fn runs_east(&self) -> bool {
        self.floor.is_none()
    }
}

/// The edges of segments that are all different, and in [`Segment::sweep_order`].
pub(super) fn link(segments: &[Segment]) -> Result<Vec<DirectedSegment>, Broken> {
    let mut ends: Vec<Location> = segments.iter().map(|segment| segment.end).collect();
    ends.sort_unstable();
    ends.dedup();
    let mut ends = ends.into_iter().peekable();

    let mut sweep = Sweep { segments, edges: Vec::with_capacity(segments.len()), active: Active::new(), fan: vec![] };
    let mut vertex = 0;
    while let Some(&end) = ends.peek() {
        let point = segments.get(sweep.edges.len()).map_or(end, |segment| segment.start.min(end));
        ends.next_if_eq(&point);
        sweep.pass(point)?;
        sweep.join(point, vertex);
        vertex += 1;
    }
    Ok(sweep.edges)
}

struct Sweep<'a> {
    segments: &'a [Segment],
    /// One for each segment whose start the line has passed.
    edges: Vec<DirectedSegment>,
    active: Active,
    /// The segments at the present point, clockwise.
    fan: Vec<usize>,
}

impl Sweep<'_> {
    /// Moves the line over a point: the segments that end there give their place to those that start there.
    fn pass(&mut self, point: Location) -> Result<(), Broken> {
        let segments = self.segments;
        let gap = self.active.find(|index| segments[index].side(point) == Ordering::Greater);
        let below = self.active.below(gap);
        let mut above = None;
        self.fan.clear();
        for index in self.active.above(gap) {
            if segments[index].end == point {
                self.fan.push(index);
            } else if segments[index].side(point) == Ordering::Equal {
                return Err(Broken::Touching(point));
            } else {
                above = Some(index);
                break;
            }
        }

        let first = self.edges.len();
        let starting = first..first + segments[first..].iter().take_while(|segment| segment.start == point).count();
        if segments[starting.clone()].array_windows().any(|[lower, upper]| lower.side(upper.end) == Ordering::Equal) {
            return Err(Broken::Overlap(point));
        }
        if (self.fan.len() + starting.len()) % 2 == 1 {
            return Err(Broken::OpenRing(point));
        }
        if starting.is_empty() {
            self.check(below, above)?;
        } else {
            self.check(below, Some(starting.start))?;
            self.check(Some(starting.end - 1), above)?;
        }

        let mut under = below;
        for index in starting.clone() {
            let floor = under.filter(|&under| self.edges[under].runs_east());
            self.edges.push(DirectedSegment { from: point, vertex: 0, next: index, floor });
            under = Some(index);
        }
        self.active.replace(gap, self.fan.len(), starting.clone());
        self.fan.extend(starting.rev());
        Ok(())
    }

    #[inline]
    fn check(&self, lower: Option<usize>, upper: Option<usize>) -> Result<(), Broken> {
        let crossing = lower.zip(upper).and_then(|(lower, upper)| self.segments[lower].crossing(self.segments[upper]));
        crossing.map_or(Ok(()), |at| Err(Broken::Crossing(at)))
    }

    /// Around a point, edges arrive and leave by turns. The sharpest left turn stays with one piece of the inside.
    fn join(&mut self, point: Location, vertex: usize) {
        let Some(mut previous) = self.fan.last().copied() else { return };
        for &index in &self.fan {
            if self.edges[index].runs_east() == (self.segments[index].start == point) {
                self.edges[previous].next = index;
                self.edges[index].from = point;
                self.edges[index].vertex = vertex;
            }
            previous = index;
        }
    }
}
