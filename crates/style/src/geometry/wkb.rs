//! Shapes as PostGIS sends and receives them: WKB with an SRID.

use super::{Kind, Shape, Srid, Xy};

const LITTLE_ENDIAN: u8 = 1;
/// The bit of the type which says that an SRID follows.
const HAS_SRID: u32 = 0x2000_0000;

/// The way in for a fuzzer: reads a geometry, and writes it again unless it is empty.
pub fn recode_ewkb(bytes: &[u8]) -> Option<Vec<u8>> {
    let (shape, _) = Shape::read_ewkb(bytes)?;
    let mut out = Vec::new();
    shape.write_ewkb(shape.kind()?, Srid::Degrees, &mut out);
    Some(out)
}

impl Shape {
    /// Writes a shape that is not null. A single one is wrapped if `kind` is its multiple.
    pub(crate) fn write_ewkb(&self, kind: Kind, srid: Srid, out: &mut Vec<u8>) {
        out.push(LITTLE_ENDIAN);
        out.extend((kind as u32 | HAS_SRID).to_le_bytes());
        out.extend(srid.code().to_le_bytes());
        if kind == kind.multi() { write_members(self.members(), out) } else { self.write_body(out) }
    }

    fn write_body(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Point(point) => write_point(*point, out),
            Self::Line(points) => write_path(points, out),
            Self::Polygon(rings) => {
                out.extend((rings.len() as u32).to_le_bytes());
                rings.iter().for_each(|ring| write_path(ring, out));
            }
            Self::Multi(_, members) => write_members(members, out),
        }
    }

    /// Reads two dimensions in little-endian order, with the SRID or 0. Nested members come out side by side.
    pub(crate) fn read_ewkb(bytes: &[u8]) -> Option<(Self, u32)> {
        let mut reader = WkbReader { bytes, srid: 0 };
        let kind = reader.kind()?;
        let mut members = Vec::new();
        let mut next = Some(kind);
        let has_members = kind == kind.multi();
        while let Some(kind) = next {
            match kind {
                Kind::Point => members.push(Self::Point(reader.point()?)),
                Kind::Line => members.push(Self::Line(reader.list(WkbReader::point)?)),
                Kind::Polygon => members.push(Self::Polygon(reader.list(|reader| reader.list(WkbReader::point))?)),
                _ => drop(reader.number()?),
            }
            next = if reader.bytes.is_empty() { None } else { Some(reader.kind().filter(|_| has_members)?) };
        }
        Some((Self::simplest(kind, members), reader.srid))
    }
}

fn write_members(members: &[Shape], out: &mut Vec<u8>) {
    out.extend((members.len() as u32).to_le_bytes());
    for member in members {
        out.push(LITTLE_ENDIAN);
        out.extend(member.kind().map_or(0, |kind| kind as u32).to_le_bytes());
        member.write_body(out);
    }
}

fn write_path(points: &[Xy], out: &mut Vec<u8>) {
    out.extend((points.len() as u32).to_le_bytes());
    points.iter().for_each(|&point| write_point(point, out));
}

fn write_point(point: Xy, out: &mut Vec<u8>) {
    out.extend_from_slice(point.map(f64::to_le_bytes).as_flattened());
}

struct WkbReader<'a> {
    bytes: &'a [u8],
    srid: u32,
}

impl WkbReader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes.split_off(..N)?.try_into().ok()
    }

    fn number(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn kind(&mut self) -> Option<Kind> {
        self.take().filter(|&[order]| order == LITTLE_ENDIAN)?;
        let code = self.number()?;
        if code & HAS_SRID != 0 {
            self.srid = self.number()?;
        }
        Kind::ALL.into_iter().find(|&kind| kind as u32 == code & !HAS_SRID)
    }

    fn point(&mut self) -> Option<Xy> {
        Some([f64::from_le_bytes(self.take()?), f64::from_le_bytes(self.take()?)])
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_collection_may_go_on_after_its_first_shape() {
        let line = Shape::Line(vec![[0.0, 0.0], [1.0, 1.0]]);
        let mut bytes = Vec::new();
        line.write_ewkb(Kind::Line, Srid::Degrees, &mut bytes);
        assert_eq!(Shape::read_ewkb(&bytes), Some((line.clone(), 4326)));
        assert_eq!(Shape::read_ewkb(&bytes.repeat(2)), None);

        let lines = Shape::multi(Kind::MultiLine, vec![line.clone(), line]);
        bytes.clear();
        lines.write_ewkb(Kind::MultiLine, Srid::Degrees, &mut bytes);
        assert_eq!(Shape::read_ewkb(&bytes), Some((lines, 4326)));
    }
}
