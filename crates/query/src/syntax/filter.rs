//! The filters of a selection.

use std::ops::RangeInclusive;

use osmtide_model::{Location, ObjectType, Result};

use super::expression::Context;
use super::{Criterion, Membership, Parser, Selector, SetName, TagTest, TextOffset, unsupported};
use crate::set::Class;

const FILTERS: &str = "an id, a box, or a filter such as around, area, poly, w, r, bn, newer or if";

impl Parser<'_> {
    pub(super) fn selection(&mut self, classes: &'static [Class]) -> Result<Selector> {
        let mut filters = Vec::new();
        loop {
            if self.text.take(".") {
                filters.push(Criterion::In(self.set_name()?));
            } else if self.text.take("[") {
                filters.push(Criterion::Tag(self.tag_test()?));
                if self.text.is_at(":") {
                    return Err(self.text.expected("`]`, or quotes around a key or value with a colon"));
                }
                self.text.expect("]")?;
            } else if self.text.take("(") {
                filters.push(self.filter(classes)?);
                self.text.expect(")")?;
            } else {
                return Ok(Selector { classes, filters });
            }
            self.count_part()?;
        }
    }

    fn tag_test(&mut self) -> Result<TagTest> {
        if self.text.take("!") {
            return self.text.text("a key").map(TagTest::Lacks);
        }
        let key_is_pattern = self.text.take("~");
        let key_place = self.text.place();
        let key = self.text.text("a key")?;
        if key_is_pattern {
            self.text.expect("~")?;
            let (place, value, ignores_case) = self.pattern_text()?;
            let key = self.pattern(key_place, key, ignores_case)?;
            return Ok(TagTest::AnyMatches(key, self.pattern(place, value, ignores_case)?));
        }
        match ["=", "!=", "~", "!~"].into_iter().find(|sign| self.text.take(sign)) {
            None => Ok(TagTest::Has(key)),
            Some("=") => Ok(TagTest::Equals(key, self.text.text("a value")?)),
            Some("!=") => Ok(TagTest::Differs(key, self.text.text("a value")?)),
            Some(sign) => {
                let (place, value, ignores_case) = self.pattern_text()?;
                let pattern = self.pattern(place, value, ignores_case)?;
                Ok(if sign == "~" { TagTest::Matches(key, pattern) } else { TagTest::Mismatches(key, pattern) })
            }
        }
    }

    /// A regular expression with its place, and whether `,i` follows.
    fn pattern_text(&mut self) -> Result<(TextOffset, String, bool)> {
        let place = self.text.place();
        let text = self.text.text("a regular expression")?;
        let ignores_case = self.text.take(",");
        if ignores_case {
            self.text.expect("i")?;
        }
        Ok((place, text, ignores_case))
    }

    /// What stands in parentheses.
    fn filter(&mut self, classes: &[Class]) -> Result<Criterion> {
        if self.text.is_at_number() || self.is_at_box_shortcut() {
            let mut ahead = self.text.clone();
            if ahead.number_text().is_some() && !ahead.is_at(",") {
                return Ok(Criterion::Ids(vec![self.text.number("an id")?]));
            }
            return self.bounding_box().map(Criterion::Box);
        }
        if let Some(direction) = self.direction() {
            return Ok(Criterion::Reached(direction, self.input()?));
        }
        let before = self.text.clone();
        let place = before.place();
        let name = self.text.word().unwrap_or_default();
        let needs = |fitting: &[Class], what: &str| match classes.iter().any(|class| fitting.contains(class)) {
            true => Ok(()),
            false => Err(place.error(format_args!("the filter `{name}` finds only {what}"))),
        };
        match name {
            "w" | "way_cnt" | "way_link" => needs(&[Class::Node], "nodes")?,
            "bn" => needs(&[Class::Way, Class::Relation], "ways and relations")?,
            "bw" | "br" => needs(&[Class::Relation], "relations")?,
            "area" | "pivot" => self.uses_areas = true,
            "user" | "uid" => _ = self.first_use_of_users.get_or_insert(place),
            _ => {}
        }
        Ok(match name {
            "id" => Criterion::Ids(self.after_colon(Self::ids)?),
            "bbox" => Criterion::Box(self.after_colon(Self::bounding_box)?),
            "around" => self.around()?,
            "poly" => Criterion::Polygon(self.after_colon(Self::corners)?),
            "area" if self.text.take(":") => Criterion::InAreasById(self.ids()?),
            "area" => Criterion::InAreas(self.input()?),
            "pivot" => Criterion::Pivot(self.input()?),
            "w" => Criterion::MemberOf(ObjectType::Way, self.input()?, self.membership(true)?),
            "r" => Criterion::MemberOf(ObjectType::Relation, self.input()?, self.membership(false)?),
            "bn" => Criterion::ParentOf(ObjectType::Node, self.input()?, self.membership(classes == [Class::Way])?),
            "bw" => Criterion::ParentOf(ObjectType::Way, self.input()?, self.membership(false)?),
            "br" => Criterion::ParentOf(ObjectType::Relation, self.input()?, self.membership(false)?),
            "way_cnt" => Criterion::WayCount(self.input()?, self.after_colon(Self::range)?),
            "way_link" => Criterion::WayLinks(self.input()?, self.after_colon(Self::range)?),
            "newer" => Criterion::Newer(self.after_colon(Self::time)?),
            "changed" => Criterion::Changed(self.after_colon(Self::period)?),
            "user" => Criterion::Users(self.after_colon(|this| this.list(|this| this.text.text("a user's name")))?),
            "uid" => Criterion::Uids(self.after_colon(Self::ids)?),
            "if" => Criterion::If(self.after_colon(|this| this.expression(Context::ELEMENT))?),
            "user_touched" | "uid_touched" => return Err(unsupported(place, name)),
            _ => return Err(before.expected(FILTERS)),
        })
    }

    fn after_colon<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.text.expect(":")?;
        read(self)
    }

    fn ids(&mut self) -> Result<Vec<i64>> {
        let mut ids: Vec<i64> = self.list(|this| this.text.number("an id"))?;
        ids.sort_unstable();
        Ok(ids)
    }

    fn around(&mut self) -> Result<Criterion> {
        const RADIUS: &str = "a radius in metres";
        let set: SetName = self.input()?;
        self.text.expect(":")?;
        if self.text.is_at("-") {
            return Err(self.text.expected(RADIUS));
        }
        let radius = self.text.number(RADIUS)?;
        if self.text.take(",") {
            return Ok(Criterion::AroundLine(radius, self.list(Self::point)?));
        }
        Ok(Criterion::AroundSet(radius, set))
    }

    fn corners(&mut self) -> Result<Vec<Location>> {
        let place = self.text.place();
        let text = self.text.text("latitudes and longitudes in quotes")?;
        let numbers: Option<Vec<f64>> = text.split_whitespace().map(|number| number.parse().ok()).collect();
        let numbers = numbers.filter(|numbers| numbers.len() >= 6 && numbers.len() % 2 == 0).ok_or_else(|| {
            place.error("expected three or more pairs of a latitude and a longitude, with spaces between all")
        })?;
        let corner = |pair: &[f64]| Location::from_degrees(pair[1], pair[0]).map_err(|error| place.error(error));
        numbers.chunks(2).map(corner).collect()
    }

    fn membership(&mut self, is_of_ways: bool) -> Result<Membership> {
        if !self.text.take(":") {
            Ok(Membership::Any)
        } else if is_of_ways {
            self.list(|this| this.text.number("a position, such as 1 or -1")).map(Membership::Positions)
        } else {
            self.text.text("a role").map(Membership::Role)
        }
    }

    /// `2`, `2-` or `2-4`.
    fn range(&mut self) -> Result<RangeInclusive<u64>> {
        let least = self.text.number("a count")?;
        if !self.text.take("-") {
            return Ok(least..=least);
        }
        let most = if self.text.is_at_number() { self.text.number("a count")? } else { u64::MAX };
        Ok(least..=most)
    }
}
