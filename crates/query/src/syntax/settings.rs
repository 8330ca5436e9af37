//! The settings at the start of a query, and the times, points and boxes that filters have too.

use std::time::Duration;

use osmtide_model::{Location, Result, Timestamp};

use super::{BoundingBox, Column, Comparison, Format, Parser, Settings, Table, TimeRange, unsupported};

const SHORTCUT: &str = "{{bbox}}";

impl Parser<'_> {
    pub(super) fn settings(&mut self) -> Result<Settings> {
        let mut settings = Settings::default();
        let start = self.text.place();
        if !self.text.is_at("[") {
            return Ok(settings);
        }
        while self.text.take("[") {
            self.setting(&mut settings)?;
            self.text.expect("]")?;
        }
        self.text.expect(";")?;
        if settings.comparison.is_some() && !matches!(settings.format, Format::Xml) {
            return Err(start.error("`diff` and `adiff` are written only as XML"));
        }
        if settings.comparison.is_some() && settings.date.is_some() {
            return Err(start.error("expected either `date`, or `diff` or `adiff`"));
        }
        Ok(settings)
    }

    fn setting(&mut self, settings: &mut Settings) -> Result<()> {
        let before = self.text.clone();
        let name = self.text.word().unwrap_or_default();
        if !["out", "timeout", "maxsize", "bbox", "date", "diff", "adiff"].contains(&name) {
            return Err(before.expected("a setting: out, timeout, maxsize, bbox, date, diff or adiff"));
        }
        if name == "bbox" && self.text.is_at("]") {
            settings.bbox = Some(self.given_box()?);
            return Ok(());
        }
        self.text.expect(":")?;
        settings.names_format |= name == "out";
        match name {
            "out" => settings.format = self.format()?,
            "timeout" => settings.timeout = Some(Duration::from_secs(self.quantity("a number of seconds")?)),
            "maxsize" => settings.maxsize = Some(self.quantity("a number of bytes")?.try_into().unwrap_or(usize::MAX)),
            "bbox" => settings.bbox = Some(self.bounding_box()?),
            "date" => settings.date = Some(self.time()?),
            _ => settings.comparison = Some(Comparison { period: self.period()?, is_augmented: name == "adiff" }),
        }
        Ok(())
    }

    /// A whole number above 0, with or without quotes.
    fn quantity(&mut self, what: &str) -> Result<u64> {
        let place = self.text.place();
        let text = self.text.text(what)?;
        let number = text.parse().ok().filter(|&number| number > 0);
        number.ok_or_else(|| place.error(format_args!("expected {what} above 0, found `{text:.40}`")))
    }

    fn format(&mut self) -> Result<Format> {
        const FORMATS: &str = "xml, json or csv";
        let before = self.text.clone();
        match self.text.text(FORMATS)?.as_str() {
            "xml" => Ok(Format::Xml),
            "json" => Ok(Format::Json),
            "csv" => self.table().map(Format::Csv),
            name @ ("custom" | "popup") => Err(unsupported(before.place(), name)),
            _ => Err(before.expected(FORMATS)),
        }
    }

    fn table(&mut self) -> Result<Table> {
        self.text.expect("(")?;
        let mut table = Table { columns: self.list(Self::column)?, has_header: true, separator: "\t".to_owned() };
        if self.text.take(";") {
            let before = self.text.clone();
            table.has_header =
                self.text.text("true or false")?.parse().map_err(|_| before.expected("true or false"))?;
        }
        if self.text.take(";") {
            let place = self.text.place();
            table.separator = self.text.text("a separator in quotes")?;
            if table.separator.len() > 64 {
                return Err(place.error("expected a separator of at most 64 bytes"));
            }
        }
        self.text.expect(")")?;
        Ok(table)
    }

    fn column(&mut self) -> Result<Column> {
        self.count_part()?;
        if !self.text.take("::") {
            return self.text.text("a key, or a field such as ::id").map(Column::Tag);
        }
        let before = self.text.clone();
        let name = self.text.text("a field such as ::id")?;
        let known = Column::SPECIAL.into_iter().find(|&known| known == name);
        known.map(Column::Special).ok_or_else(|| before.expected(format_args!("one of {}", Column::SPECIAL.join(", "))))
    }

    pub(super) fn time(&mut self) -> Result<Timestamp> {
        const WHAT: &str = "a time like \"2025-01-31T12:00:00Z\"";
        let place = self.text.place();
        if !self.text.is_at_string() {
            return Err(self.text.expected(WHAT));
        }
        let text = self.text.string()?;
        text.parse().map_err(|_| place.error(format_args!("expected {WHAT}, found \"{text:.40}\"")))
    }

    pub(super) fn period(&mut self) -> Result<TimeRange> {
        let from = self.time()?;
        if !self.text.take(",") {
            return Ok(TimeRange { from, to: None });
        }
        let place = self.text.place();
        let to = self.time()?;
        if to < from {
            return Err(place.error(format_args!("expected a time that is not before {from}")));
        }
        Ok(TimeRange { from, to: Some(to) })
    }

    /// A latitude, a comma and a longitude.
    pub(super) fn point(&mut self) -> Result<Location> {
        let lat = self.degrees("a latitude from -90 to 90", 90.0)?;
        self.text.expect(",")?;
        let lon = self.degrees("a longitude from -180 to 180", 180.0)?;
        Location::from_degrees(lon, lat)
    }

    fn degrees(&mut self, what: &str, most: f64) -> Result<f64> {
        let place = self.text.place();
        let degrees: f64 = self.text.number(what)?;
        if degrees.abs() > most {
            return Err(place.error(format_args!("expected {what}, found `{degrees}`")));
        }
        Ok(degrees)
    }

    pub(super) fn is_at_box_shortcut(&self) -> bool {
        self.text.is_at(SHORTCUT)
    }

    pub(super) fn bounding_box(&mut self) -> Result<BoundingBox> {
        if self.is_at_box_shortcut() {
            let given = self.given_box()?;
            self.text.take(SHORTCUT);
            return Ok(given);
        }
        let place = self.text.place();
        let south_west = self.point()?;
        self.text.expect(",")?;
        let north_east = self.point()?;
        if south_west.y > north_east.y {
            return Err(place.error("expected south, west, north, east, but the south is above the north"));
        }
        Ok(BoundingBox { south_west, north_east })
    }

    fn given_box(&self) -> Result<BoundingBox> {
        let bounds = self.given_box.ok_or_else(|| {
            self.text
                .place()
                .error("the query needs a box, and none was given")
                .with_hints("give one beside the query", "give -b W,S,E,N")
        })?;
        Ok(BoundingBox { south_west: bounds.min, north_east: bounds.max })
    }
}
