//! Joining, cutting and simplifying lines. Any other shape gives null.

use super::{Kind, Shape, Xy, distance, segments, squared_gap};

/// One end of a line: twice the line's index, plus one for its back.
type End = usize;

impl Shape {
    fn is_linear(&self) -> bool {
        matches!(self.kind(), Some(Kind::Line | Kind::MultiLine))
    }

    /// Joins lines at their ends. Where more than two meet, they pair off in their order.
    pub(crate) fn line_merge(&self) -> Self {
        match self {
            Self::Line(_) => self.clone(),
            Self::Multi(Kind::MultiLine, _) => Self::multi(Kind::MultiLine, merge(&Vec::from_iter(self.lines()))),
            _ => Self::Null,
        }
    }

    /// Cuts lines into pieces no longer than `longest`.
    pub(crate) fn segmentize(&self, longest: f64) -> Self {
        let mut pieces = Vec::new();
        if self.is_linear() {
            self.lines().for_each(|line| cut(line, longest, &mut pieces));
        }
        Self::multi(Kind::MultiLine, pieces)
    }

    /// By Douglas and Peucker. A line that shrinks to a point is left out.
    pub(crate) fn simplify(&self, tolerance: f64) -> Self {
        let mut lines = self.lines().filter_map(|line| simplify(line, tolerance));
        match self {
            Self::Line(_) => lines.next().unwrap_or(Self::Null),
            Self::Multi(Kind::MultiLine, _) => Self::multi(Kind::MultiLine, lines.collect()),
            _ => Self::Null,
        }
    }
}

fn merge(lines: &[&[Xy]]) -> Vec<Shape> {
    let partners = pair_ends(lines);
    let mut is_used = vec![false; lines.len()];
    let mut merged = Vec::new();
    let free_ends = (0..partners.len()).filter(|&end| partners[end].is_none());
    // What is left after those is rings. One runs the way of the line that meets the front of its first.
    let ring_starts = (0..partners.len()).step_by(2).map(|front| match partners[front] {
        Some(partner) if !partner.is_multiple_of(2) => front,
        _ => front + 1,
    });
    for start in free_ends.chain(ring_starts) {
        let mut points: Vec<Xy> = Vec::new();
        let mut next = Some(start);
        while let Some(end) = next.filter(|end| !is_used[end / 2]) {
            is_used[end / 2] = true;
            points.pop();
            if end.is_multiple_of(2) {
                points.extend(lines[end / 2]);
            } else {
                points.extend(lines[end / 2].iter().rev());
            }
            next = partners[end ^ 1];
        }
        if !points.is_empty() {
            merged.push(Shape::Line(points));
        }
    }
    merged
}

/// For each end, the one that it is joined to.
fn pair_ends(lines: &[&[Xy]]) -> Vec<Option<End>> {
    let place = |end: End| {
        let line = lines[end / 2];
        line[(end % 2) * (line.len() - 1)].map(f64::to_bits)
    };
    let mut ends = Vec::from_iter(0..2 * lines.len());
    ends.sort_by_key(|&end| place(end));
    let mut partners = vec![None; ends.len()];
    for meeting in ends.chunk_by(|&a, &b| place(a) == place(b)) {
        for &[a, b] in meeting.as_chunks().0 {
            partners[a] = Some(b);
            partners[b] = Some(a);
        }
    }
    partners
}

fn cut(line: &[Xy], longest: f64, pieces: &mut Vec<Shape>) {
    let mut piece = Vec::with_capacity(line.len());
    piece.push(line[0]);
    let mut covered = 0.0;
    for [from, to] in segments(line) {
        let length = distance(from, to);
        if covered + length > longest {
            for number in 1..=((covered + length) / longest) as u64 {
                let share = (number as f64 * longest - covered) / length;
                let point = [0, 1].map(|axis| share * (to[axis] - from[axis]) + from[axis]);
                if piece.last() != Some(&point) {
                    piece.push(point);
                }
                let whole = std::mem::replace(&mut piece, vec![point]);
                pieces.extend((whole.len() > 1).then_some(Shape::Line(whole)));
            }
            covered = distance(piece[0], to);
        } else {
            covered += length;
        }
        if piece.last() != Some(&to) {
            piece.push(to);
        }
    }
    pieces.extend((piece.len() > 1).then_some(Shape::Line(piece)));
}

fn simplify(line: &[Xy], tolerance: f64) -> Option<Shape> {
    let mut kept = vec![line[0]];
    let mut stretches = vec![(0, line.len() - 1)];
    while let Some((first, last)) = stretches.pop() {
        let gaps = (first + 1..last).map(|at| (at, squared_gap(line[at], [line[first], line[last]])));
        match gaps.reduce(|farthest, next| if next.1 > farthest.1 { next } else { farthest }) {
            Some((at, gap)) if gap > tolerance * tolerance => stretches.extend([(at, last), (first, at)]),
            _ => kept.push(line[last]),
        }
    }
    kept.dedup();
    (kept.len() > 1).then_some(Shape::Line(kept))
}
