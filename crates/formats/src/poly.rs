//! Osmosis's polygon files: a name line, then rings of a label, `lon lat` lines and `END`, then a last `END`.

use osmtide_model::{Error, Location, Result};

const HINT: &str = "a .poly file has a name line, rings of a label, \"lon lat\" lines and END, and a last END";

/// The polygons of a `.poly` text, each an outer ring and then its holes, with the points as written.
///
/// A ring whose label starts with `!` is a hole in the outer ring before it, or else in the first.
/// The name and the labels may be missing. Several files may be joined into one.
pub fn parse(text: &str) -> Result<Vec<Vec<Vec<Location>>>> {
    let mut polygons: Vec<Vec<Vec<Location>>> = Vec::new();
    let mut early_holes = Vec::new();
    let mut section = PolySection::after(None);
    for (number, line) in (1_u64..).zip(text.split("\r\n").flat_map(|part| part.split(['\n', '\r']))) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.eq_ignore_ascii_case("END") {
            section.take(line).map_err(|error| error.at(format_args!("line {number}")))?;
            continue;
        }
        let is_hole = section.is_hole;
        let ring = section.ring().map_err(|error| error.at(format_args!("line {number}")))?;
        section = PolySection::after(ring.as_deref());
        match (ring, polygons.last_mut()) {
            (None, _) => {}
            (Some(hole), Some(polygon)) if is_hole => polygon.push(hole),
            (Some(hole), None) if is_hole => early_holes.push(hole),
            (Some(outer), _) => polygons.push([outer].into_iter().chain(early_holes.drain(..)).collect()),
        }
    }
    if !section.starts_file || !section.points.is_empty() || section.headings > 0 {
        Err(malformed("the text stops before its last END"))
    } else if !early_holes.is_empty() {
        Err(Error::input("there are holes, but no outer ring").with_hint("only a hole's label starts with !"))
    } else if polygons.is_empty() {
        Err(malformed("there is no ring"))
    } else {
        Ok(polygons)
    }
}

/// The lines up to an `END`: a ring with the name and label before it, or nothing at the end of a file.
struct PolySection {
    starts_file: bool,
    /// The lines before the points.
    headings: usize,
    is_hole: bool,
    /// Not yet checked, since the first may turn out to be a label.
    points: Vec<(f64, f64)>,
}

impl PolySection {
    fn after(ring: Option<&[Location]>) -> Self {
        Self { starts_file: ring.is_none(), headings: 0, is_hole: false, points: Vec::new() }
    }

    fn lacks_heading(&self) -> bool {
        self.headings < if self.starts_file { 2 } else { 1 }
    }

    fn take(&mut self, line: &str) -> Result<()> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let may_be_heading = self.points.is_empty() && self.lacks_heading();
        if let Some((lon, lat)) = degrees(line) {
            if !may_be_heading {
                Location::from_degrees(lon, lat)?;
            }
            self.points.push((lon, lat));
            return Ok(());
        }
        // A name such as "2024 01" reads as a point until the label comes.
        if self.starts_file && self.headings == 0 && self.points.len() == 1 && !is_numeric_row(line) {
            self.points.clear();
            self.headings = 1;
        }
        // Taken for a label, a mistyped point would be lost without a word.
        if !self.points.is_empty() || (is_numeric_row(line) && !may_be_heading) {
            return Err(malformed("expected a longitude and a latitude, or END"));
        }
        self.headings += 1;
        self.is_hole = line.starts_with('!');
        Ok(())
    }

    fn ring(&self) -> Result<Option<Vec<Location>>> {
        let points = match &self.points[..] {
            [] if self.headings == 0 => return Ok(None),
            [] => return Err(malformed("a ring has no points")),
            // A label such as "1 2" reads as a point, but the ring closes on the line after it.
            [label, first, .., last] if self.lacks_heading() && first == last && label != last => &self.points[1..],
            all => all,
        };
        points.iter().map(|&(lon, lat)| Location::from_degrees(lon, lat)).collect::<Result<_>>().map(Some)
    }
}

fn is_numeric_row(line: &str) -> bool {
    line.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        && line.contains([' ', '\t', ',', ';'])
}

/// Goes through `f64` as other readers do, so that a half in the eighth decimal rounds the same way.
/// A height or a remark may follow, but not a second point.
fn degrees(line: &str) -> Option<(f64, f64)> {
    // Without a decimal point, a comma may be a decimal one.
    let is_separator = |next: char| next.is_whitespace() || (",;".contains(next) && line.contains('.'));
    let mut numbers = line.split(is_separator).filter(|word| !word.is_empty()).map_while(|word| word.parse().ok());
    let point = (numbers.next()?, numbers.next()?);
    (numbers.count() <= 1).then_some(point)
}

fn malformed(fault: &str) -> Error {
    Error::input(fault).with_hint(HINT)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "name\n1\n0 0\n9 0\n0 9\nEND\n!2\n1 1\n2 1\n1 2\nEND\n3\n-180 0\n-179 0\n-180 1\nEND\nEND\n";

    #[test]
    fn a_hole_belongs_to_the_ring_before_it() {
        let ring = |points: [(f64, f64); 3]| points.map(|(x, y)| Location::from_degrees(x, y).unwrap()).to_vec();
        let expected = [
            vec![ring([(0., 0.), (9., 0.), (0., 9.)]), ring([(1., 1.), (2., 1.), (1., 2.)])],
            vec![ring([(-180., 0.), (-179., 0.), (-180., 1.)])],
        ];
        assert_eq!(parse(CLEAN).unwrap(), expected);
        assert_eq!(parse(&CLEAN.repeat(2)).unwrap(), [expected.clone(), expected].concat());
    }

    #[test]
    fn the_way_that_a_file_was_saved_changes_nothing() {
        for text in [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            format!("\u{feff}\n{}", CLEAN.replace('\n', " \n\n\t")),
            CLEAN.replacen("9 0", "0.9E+01\t+0e0", 1),
            CLEAN.replace('\n', "\r"),
            CLEAN.trim_end().to_owned(),
            CLEAN.replace("name\n", "\n"),
            CLEAN.replace("name\n1\n", ""),
            CLEAN.replace("name\n", "2024 01\n"),
            CLEAN.replace("name\n", "# by hand\nmy town\nas of today\n"),
            CLEAN.replace("END\n3\n", "end\n"),
            CLEAN.replacen("9 0", "9.0,0.0", 1),
            CLEAN.replacen("9 0", "9 0 450 # the summit", 1),
            CLEAN.replace("!2\n1 1\n2 1\n1 2\nEND\n", "").replace("name\n", "name\n!2\n1 1\n2 1\n1 2\nEND\n"),
        ] {
            assert_eq!(parse(&text).unwrap(), parse(CLEAN).unwrap(), "{text:?}");
        }
    }

    #[test]
    fn a_label_of_two_numbers_is_no_point_of_a_closed_ring() {
        let ring = "0 0\n9 0\n0 9\n0 0\nEND\nEND\n";
        let expected = parse(&format!("name\n1\n{ring}")).unwrap();
        assert_eq!(parse(&format!("name\n1 2\n{ring}")).unwrap(), expected);
        assert_eq!(parse(&format!("name\n{ring}")).unwrap(), expected);
        assert!(parse(&format!("name\n!1\n{ring}")).unwrap_err().to_string().contains("no outer ring"));
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_refused() {
        for length in 0..CLEAN.trim_end().len() {
            assert!(parse(&CLEAN[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (from, to, message) in [
            ("0 0", "0 O", "line 3: expected a longitude and a latitude, or END"),
            ("9 0", "9,0", "line 4: expected a longitude and a latitude, or END"),
            ("9 0", "9 0 0 9", "line 4: expected a longitude and a latitude, or END"),
            ("9 0", "181 0", "line 4: longitude 181.0, latitude 0.0 is not on the globe"),
            ("9 0", "NaN 0", "line 4: longitude NaN, latitude 0.0 is not on the globe"),
        ] {
            assert_eq!(parse(&CLEAN.replacen(from, to, 1)).unwrap_err().to_string(), message);
        }
    }
}
