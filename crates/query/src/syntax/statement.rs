//! Statements and blocks.

use osmtide_model::Result;

use super::expression::Context;
use super::{
    Field, GeometryDetail, Operation, Out, Parser, Recursion, SetName, Statement, Template, Verbosity, unsupported,
};
use crate::set::Class;

/// Where `complete` stops unless it is given a number.
const MOST_ROUNDS: u64 = 4096;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        self.nested(|this| match this.text.next_word() {
            Some("foreach" | "for" | "if" | "complete") => this.block_statement(),
            _ => this.plain_statement(),
        })
    }

    fn plain_statement(&mut self) -> Result<Statement> {
        let place = self.text.place();
        let names_input = self.text.is_at(".");
        let input = self.input()?;
        let action = if let Some(direction) = self.direction() {
            Operation::Recurse(direction)
        } else if names_input && self.text.next_word().is_none() {
            Operation::Copy
        } else if self.text.take("(") {
            self.union()?
        } else {
            self.named_action(names_input)?
        };
        let output = if action.has_result() { self.output()? } else { SetName::DEFAULT };
        self.text.expect(";")?;
        Ok(Statement { place, input, output, action })
    }

    pub(super) fn direction(&mut self) -> Option<Recursion> {
        let signs =
            [(">>", Recursion::AllDown), (">", Recursion::Down), ("<<", Recursion::AllUp), ("<", Recursion::Up)];
        signs.into_iter().find(|(sign, _)| self.text.take(sign)).map(|(_, direction)| direction)
    }

    fn named_action(&mut self, names_input: bool) -> Result<Operation> {
        let before = self.text.clone();
        let name = self.text.word().unwrap_or_default();
        self.uses_areas |= matches!(name, "area" | "is_in" | "map_to_area");
        Ok(match (name, Class::named(name)) {
            (_, Some(classes)) if !names_input => Operation::Select(self.selection(classes)?),
            ("out", _) => Operation::Out(self.out()?),
            ("is_in", _) if self.text.take("(") => {
                let point = self.point()?;
                self.text.expect(")")?;
                Operation::IsIn(Some(point))
            }
            ("is_in", _) => Operation::IsIn(None),
            ("map_to_area", _) => Operation::MapToArea,
            ("make", _) => Operation::Make(self.template(Context::SETS)?),
            ("convert", _) => Operation::Convert(self.template(Context::ELEMENT)?),
            ("timeline" | "retro" | "compare" | "local", _) => return Err(unsupported(before.place(), name)),
            _ if names_input => return Err(before.expected("`;`, `->`, or a statement that reads a set, such as out")),
            _ => return Err(before.expected("a statement, such as node, way, rel, nwr, area or out")),
        })
    }

    /// What follows `(`: a union or a difference.
    fn union(&mut self) -> Result<Operation> {
        let mut parts = Vec::new();
        while !self.text.take(")") {
            if parts.len() == 1 && self.text.take("-") {
                let subtracted = self.part_of_union()?;
                self.text.expect(")")?;
                return Ok(Operation::Difference(Box::new([parts.remove(0), subtracted])));
            }
            parts.push(self.part_of_union()?);
        }
        Ok(Operation::Union(parts))
    }

    fn part_of_union(&mut self) -> Result<Statement> {
        if self.text.rest().is_empty() {
            return Err(self.text.expected("`)`"));
        }
        let part = self.statement()?;
        if matches!(part.action, Operation::Out(_)) {
            return Err(part.place.error("expected a statement that gives a set, found `out`"));
        }
        Ok(part)
    }

    fn block_statement(&mut self) -> Result<Statement> {
        let place = self.text.place();
        let name = self.text.word().unwrap_or_default();
        let mut most_rounds = if name == "complete" { self.rounds()? } else { None };
        let input = self.input()?;
        let output = self.output()?;
        let action = match name {
            "foreach" => Operation::Foreach(self.block()?),
            "for" => Operation::For(self.in_parentheses(Context::ELEMENT)?, self.block()?),
            "if" => {
                let condition = self.in_parentheses(Context::SETS)?;
                let then = self.block()?;
                let otherwise = if self.text.take_word("else") { self.else_block()? } else { Vec::new() };
                Operation::If { condition, then, otherwise }
            }
            _ => {
                most_rounds = most_rounds.or(self.rounds()?);
                Operation::Complete { most_rounds: most_rounds.unwrap_or(MOST_ROUNDS), body: self.block()? }
            }
        };
        self.text.take(";");
        Ok(Statement { place, input, output, action })
    }

    /// `(10)`, which a block in parentheses cannot start with.
    fn rounds(&mut self) -> Result<Option<u64>> {
        let mut ahead = self.text.clone();
        if !(ahead.take("(") && ahead.rest().starts_with(|next: char| next.is_ascii_digit())) {
            return Ok(None);
        }
        self.text = ahead;
        let rounds = self.text.number("a number of rounds")?;
        self.text.expect(")")?;
        Ok(Some(rounds))
    }

    fn else_block(&mut self) -> Result<Vec<Statement>> {
        if self.text.next_word() == Some("if") { Ok(vec![self.statement()?]) } else { self.block() }
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        let brackets = [("{", "}"), ("(", ")")].into_iter().find(|(opening, _)| self.text.take(opening));
        let (_, closing) = brackets.ok_or_else(|| self.text.expected("`{`"))?;
        let mut body = Vec::new();
        while !self.text.take(closing) {
            if self.text.rest().is_empty() {
                return Err(self.text.expected(format_args!("`{closing}`")));
            }
            body.push(self.statement()?);
        }
        Ok(body)
    }

    fn out(&mut self) -> Result<Out> {
        let mut out = Out::default();
        while !self.text.is_at(";") {
            if self.text.is_at_number() {
                out.limit = Some(self.text.number("a number of elements")?);
                continue;
            }
            if self.text.take("(") {
                out.clip = Some(self.bounding_box()?);
                self.text.expect(")")?;
                continue;
            }
            let before = self.text.clone();
            match self.text.word().unwrap_or_default() {
                "ids" => out.detail = Verbosity::Ids,
                "skel" => out.detail = Verbosity::Skeleton,
                "body" => out.detail = Verbosity::Body,
                "tags" => out.detail = Verbosity::Tags,
                "meta" => out.detail = Verbosity::Meta,
                "count" => out.detail = Verbosity::Count,
                "noids" => out.hides_ids = true,
                "geom" => out.geometry = GeometryDetail::Full,
                "bb" => out.geometry = GeometryDetail::Bounds,
                "center" => out.geometry = GeometryDetail::Center,
                // `qt` asks for the order that is cheapest, which here is that of the ids.
                "asc" | "qt" => {}
                _ => {
                    let words = "ids, skel, body, tags, meta, noids, count, geom, bb, center, asc, qt";
                    return Err(before.expected(format_args!("`;`, a number, or one of {words}")));
                }
            }
        }
        Ok(out)
    }

    fn template(&mut self, scope: Context) -> Result<Template> {
        let before = self.text.clone();
        let type_name = self.text.text("a name for the type")?;
        // It becomes the name of an XML element.
        let is_name = type_name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && type_name.chars().all(|next| next.is_ascii_alphanumeric() || matches!(next, '_' | '-'));
        if !is_name {
            return Err(before.expected("a name of letters, digits and `_` for the type"));
        }
        let has_fields = !self.text.is_at(";") && !self.text.is_at("->");
        let fields = if has_fields { self.list(|this| this.field(scope))? } else { Vec::new() };
        Ok(Template { type_name, fields })
    }

    fn field(&mut self, scope: Context) -> Result<Field> {
        self.count_part()?;
        if self.text.take("!") {
            return self.text.text("a key").map(Field::Without);
        }
        let mut ahead = self.text.clone();
        let has_dot = ahead.take(".");
        let mut keys_from = None;
        if ahead.word().is_some() && (ahead.is_at("::") || (!has_dot && ahead.take(".") && ahead.is_at("::"))) {
            self.text.take(".");
            keys_from = Some(self.set_name()?);
            self.text.take(".");
        }
        if !self.text.take("::") {
            let key = self.text.text("a key, `::id`, `::geom` or `::`")?;
            self.text.expect("=")?;
            return Ok(Field::Tag(key, self.expression(scope)?));
        }
        if self.text.take("=") {
            return Ok(Field::OtherTags(keys_from, self.expression(scope.with_key())?));
        }
        let field = [("id", Field::Id as fn(_) -> _), ("geom", Field::Geometry)]
            .into_iter()
            .find(|(name, _)| self.text.take_word(name));
        let (_, field) = field.ok_or_else(|| self.text.expected("id, geom or `=`"))?;
        self.text.expect("=")?;
        Ok(field(self.expression(scope)?))
    }
}
