//! Evaluators: operators, functions and aggregators.

use std::ops::RangeInclusive;

use osmtide_model::Result;

use super::{Aggregator, Expression, Function, OfElement, OfMember, Operator, Parser, Pure, SetName, TextOffset};
use crate::set::Class;

/// From the weakest to the strongest. A sign comes before any that it starts with.
const OPERATORS: [&[(&str, Operator)]; 6] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[("==", Operator::Equal), ("!=", Operator::Unequal)],
    &[("<=", Operator::LessOrEqual), ("<", Operator::Less), (">=", Operator::GreaterOrEqual), (">", Operator::Greater)],
    &[("+", Operator::Plus), ("-", Operator::Minus)],
    &[("*", Operator::Times), ("/", Operator::Divide)],
];

/// What an expression can refer to where it stands.
#[derive(Clone, Copy)]
pub(super) struct Context {
    element: bool,
    member: bool,
    key: bool,
}

impl Context {
    pub const SETS: Self = Self { element: false, member: false, key: false };
    pub const ELEMENT: Self = Self { element: true, ..Self::SETS };

    pub fn with_key(self) -> Self {
        Self { key: true, ..self }
    }
}

impl Parser<'_> {
    pub(super) fn in_parentheses(&mut self, scope: Context) -> Result<Expression> {
        self.text.expect("(")?;
        let expression = self.expression(scope)?;
        self.text.expect(")")?;
        Ok(expression)
    }

    pub(super) fn expression(&mut self, scope: Context) -> Result<Expression> {
        let condition = self.chain(0, scope)?;
        if !self.text.take("?") {
            return Ok(condition);
        }
        self.nested(|this| {
            let then = this.expression(scope)?;
            this.text.expect(":")?;
            Ok(Expression::Choice(Box::new([condition, then, this.expression(scope)?])))
        })
    }

    fn chain(&mut self, level: usize, scope: Context) -> Result<Expression> {
        let Some(signs) = OPERATORS.get(level) else { return self.nested(|this| this.operand(scope)) };
        let first = self.chain(level + 1, scope)?;
        let mut others = Vec::new();
        while !self.text.is_at("->")
            && let Some(&(_, operator)) = signs.iter().find(|(sign, _)| self.text.take(sign))
        {
            others.push((operator, self.chain(level + 1, scope)?));
        }
        Ok(if others.is_empty() { first } else { Expression::Chain(Box::new(first), others) })
    }

    fn operand(&mut self, scope: Context) -> Result<Expression> {
        let place = self.text.place();
        if self.text.is_at("(") {
            self.in_parentheses(scope)
        } else if self.text.take("!") {
            Ok(Expression::Not(Box::new(self.nested(|this| this.operand(scope))?)))
        } else if self.text.take("-") {
            Ok(Expression::Negative(Box::new(self.nested(|this| this.operand(scope))?)))
        } else if self.text.is_at_string() {
            self.text.string().map(Expression::Literal)
        } else if let Some(number) = self.text.number_text() {
            Ok(Expression::Literal(number.to_owned()))
        } else if self.text.take("::") {
            if !scope.key {
                return Err(place.error("`::` has a value only after `::=`"));
            }
            needs_element(place, "::", scope).map(|()| Expression::ValueOfKey)
        } else {
            self.named(scope)
        }
    }

    fn named(&mut self, scope: Context) -> Result<Expression> {
        let mut ahead = self.text.clone();
        let names_set = ahead.word().is_some() && ahead.is_at(".");
        let set = if names_set { self.set_name()? } else { SetName::DEFAULT };
        if names_set {
            self.text.expect(".")?;
        }
        let before = self.text.clone();
        let name = self.text.word().unwrap_or_default();
        if let Some(aggregator) = aggregator(name) {
            let argument = self.in_parentheses(Context { element: true, member: false, ..scope })?;
            return Ok(Expression::Aggregate(aggregator, set, Box::new(argument)));
        }
        match (name, function(name)) {
            ("count", _) => self.count(set),
            ("val", _) if names_set => Ok(Expression::LoopValue(set)),
            _ if names_set => Err(before.expected("val, count, or an aggregator: u, set, min, max, sum or gcat")),
            ("t", _) => {
                needs_element(before.place(), "t[…]", scope)?;
                self.text.expect("[")?;
                let key = self.key(scope, "]")?;
                self.text.expect("]")?;
                Ok(Expression::Call(Function::OfElement(OfElement::Tag), vec![key]))
            }
            (_, Some((function, counts))) => self.call(before.place(), name, function, counts, scope),
            _ => Err(before.expected("a number, a string in quotes, t[…] or a function")),
        }
    }

    /// An expression, or a word alone that stands for itself.
    fn key(&mut self, scope: Context, closing: &str) -> Result<Expression> {
        let mut ahead = self.text.clone();
        if let Some(word) = ahead.word().filter(|_| ahead.is_at(closing)) {
            self.text = ahead;
            return Ok(Expression::Literal(word.to_owned()));
        }
        self.expression(scope)
    }

    fn count(&mut self, set: SetName) -> Result<Expression> {
        self.text.expect("(")?;
        let before = self.text.clone();
        let classes = match self.text.word().unwrap_or_default() {
            name @ ("nodes" | "ways" | "relations" | "deriveds") => Class::named(name.trim_end_matches('s')),
            name @ ("nwr" | "nw" | "wr" | "nr") => Class::named(name),
            _ => None,
        };
        let classes = classes.ok_or_else(|| before.expected("nodes, ways, relations, deriveds, nwr, nw, wr or nr"))?;
        self.text.expect(")")?;
        Ok(Expression::Count(set, classes))
    }

    fn call(
        &mut self,
        place: TextOffset,
        name: &str,
        function: Function,
        counts: RangeInclusive<usize>,
        mut scope: Context,
    ) -> Result<Expression> {
        match function {
            Function::Pure(_) => {}
            Function::OfMember(_) if scope.member => {}
            Function::OfMember(_) => {
                return Err(place.error(format_args!("`{name}` has a value only within per_member or per_vertex")));
            }
            _ => needs_element(place, name, scope)?,
        }
        scope.member |= matches!(function, Function::PerMember | Function::PerVertex);
        if matches!(function, Function::OfElement(OfElement::User | OfElement::Uid)) {
            self.first_use_of_users.get_or_insert(place);
        }
        self.text.expect("(")?;
        let arguments = match function {
            _ if self.text.is_at(")") => Vec::new(),
            Function::OfElement(_) => self.list(|this| this.key(scope, ")"))?,
            _ => self.list(|this| this.expression(scope))?,
        };
        self.text.expect(")")?;
        if !counts.contains(&arguments.len()) {
            let expected = ["no argument", "one argument", "two arguments"][*counts.start()];
            return Err(place.error(format_args!("expected {expected} for `{name}`, found {}", arguments.len())));
        }
        Ok(Expression::Call(function, arguments))
    }
}

fn needs_element(place: TextOffset, name: &str, scope: Context) -> Result<()> {
    if scope.element {
        return Ok(());
    }
    Err(place
        .error(format_args!("`{name}` needs an element: expected an aggregator around it, such as u(…) or set(…)")))
}

fn aggregator(name: &str) -> Option<Aggregator> {
    Some(match name {
        "u" => Aggregator::Unique,
        "set" => Aggregator::Set,
        "min" => Aggregator::Min,
        "max" => Aggregator::Max,
        "sum" => Aggregator::Sum,
        "gcat" => Aggregator::Geometries,
        _ => return None,
    })
}

/// A function and the numbers of arguments that it takes.
fn function(name: &str) -> Option<(Function, RangeInclusive<usize>)> {
    let pure = |function, counts| Some((Function::Pure(function), counts));
    let of_element = |function, counts| Some((Function::OfElement(function), counts));
    let of_member = |function| Some((Function::OfMember(function), 0..=0));
    match name {
        "number" => pure(Pure::Number, 1..=1),
        "is_number" => pure(Pure::IsNumber, 1..=1),
        "suffix" => pure(Pure::Suffix, 1..=1),
        "abs" => pure(Pure::Abs, 1..=1),
        "date" => pure(Pure::Date, 1..=1),
        "is_date" => pure(Pure::IsDate, 1..=1),
        "lrs_in" => pure(Pure::ListHas, 2..=2),
        "lrs_isect" => pure(Pure::ListIntersection, 2..=2),
        "lrs_union" => pure(Pure::ListUnion, 2..=2),
        "lrs_min" => pure(Pure::ListMin, 1..=1),
        "lrs_max" => pure(Pure::ListMax, 1..=1),
        "pt" => pure(Pure::Point, 2..=2),
        "lstr" => pure(Pure::Line, 0..=usize::MAX),
        "poly" => pure(Pure::Polygon, 0..=usize::MAX),
        "center" => pure(Pure::Center, 1..=1),
        "trace" => pure(Pure::Trace, 1..=1),
        "hull" => pure(Pure::Hull, 1..=1),
        "id" => of_element(OfElement::Id, 0..=0),
        "type" => of_element(OfElement::Type, 0..=0),
        "is_tag" => of_element(OfElement::IsTag, 1..=1),
        "keys" => of_element(OfElement::Keys, 0..=0),
        "version" => of_element(OfElement::Version, 0..=0),
        "timestamp" => of_element(OfElement::Timestamp, 0..=0),
        "changeset" => of_element(OfElement::Changeset, 0..=0),
        "uid" => of_element(OfElement::Uid, 0..=0),
        "user" => of_element(OfElement::User, 0..=0),
        "count_tags" => of_element(OfElement::CountTags, 0..=0),
        "count_members" => of_element(OfElement::CountMembers, 0..=0),
        "count_distinct_members" => of_element(OfElement::CountDistinctMembers, 0..=0),
        "count_by_role" => of_element(OfElement::CountByRole, 1..=2),
        "count_distinct_by_role" => of_element(OfElement::CountDistinctByRole, 1..=2),
        "is_closed" => of_element(OfElement::IsClosed, 0..=0),
        "lat" => of_element(OfElement::Lat, 0..=0),
        "lon" => of_element(OfElement::Lon, 0..=0),
        "length" => of_element(OfElement::Length, 0..=0),
        "geom" => of_element(OfElement::Geometry, 0..=0),
        "per_member" => Some((Function::PerMember, 1..=1)),
        "per_vertex" => Some((Function::PerVertex, 1..=1)),
        "pos" => of_member(OfMember::Position),
        "mtype" => of_member(OfMember::Type),
        "ref" => of_member(OfMember::Ref),
        "role" => of_member(OfMember::Role),
        "angle" => of_member(OfMember::Angle),
        _ => None,
    }
}
