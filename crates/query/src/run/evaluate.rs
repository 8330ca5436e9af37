//! The values of expressions.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use foldhash::HashMap;
use osmtide_model::{Bounds, Location, Meta, ObjectId, ObjectRef, ObjectType, Result};

use super::Execution;
use crate::meter::{Charge, MeteredList};
use crate::set::{Element, is_closed, members};
use crate::shape::{metres, segments};
use crate::syntax::{Aggregator, Expression, Function, OfElement, OfMember, Operator};
use crate::value::{Extreme, Figure, Value, center_of};

/// The aggregates of the statement in hand, by their place in memory. A filter would work them out for each element.
pub(super) type Aggregates = HashMap<*const Expression, (Value<'static>, Charge)>;

/// What an expression is about.
#[derive(Clone, Copy, Default)]
pub(super) struct Focus<'a> {
    element: Option<&'a Element>,
    member: Option<MemberInScope<'a>>,
    key: Option<&'a str>,
}

#[derive(Clone, Copy)]
struct MemberInScope<'a> {
    id: ObjectId,
    role: &'a str,
    index: usize,
    /// For a way's node, the points of the way.
    line: &'a [Option<Location>],
}

impl<'a> Focus<'a> {
    pub fn on(element: &'a Element) -> Self {
        Self { element: Some(element), ..Self::default() }
    }

    pub fn with_key(self, key: &'a str) -> Self {
        Self { key: Some(key), ..self }
    }
}

impl Execution<'_> {
    pub(super) fn evaluate<'a>(&'a self, expression: &'a Expression, focus: Focus<'a>) -> Result<Value<'a>> {
        let value = match expression {
            Expression::Literal(text) => text.as_str().into(),
            Expression::Not(operand) => (!self.evaluate(operand, focus)?.is_true()).into(),
            Expression::Negative(operand) => self.evaluate(operand, focus)?.negative(),
            Expression::Chain(first, others) => self.chain(first, others, focus)?,
            Expression::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                self.evaluate(if self.evaluate(condition, focus)?.is_true() { then } else { otherwise }, focus)?
            }
            Expression::Call(function, arguments) => self.call(*function, arguments, focus)?,
            Expression::Aggregate(aggregator, set, argument) => {
                if let Some((value, _)) = self.aggregates.borrow().get(&std::ptr::from_ref(expression)) {
                    self.meter.steps(value.bytes() / 64)?;
                    return Ok(value.clone());
                }
                let value = self.aggregate(*aggregator, self.set(*set).elements(), argument, focus.key)?;
                if focus.key.is_none() {
                    let charge = Charge::new(self.meter, value.bytes())?;
                    self.aggregates.borrow_mut().insert(expression, (value.clone(), charge));
                }
                value
            }
            Expression::Count(set, classes) => {
                Value::whole(classes.iter().map(|&class| self.set(*set).of(class).len()).sum::<usize>())
            }
            Expression::LoopValue(set) => self.set(*set).value.as_deref().unwrap_or_default().into(),
            Expression::ValueOfKey => {
                focus.element.zip(focus.key).and_then(|(element, key)| element.tag(key)).unwrap_or_default().into()
            }
        };
        self.meter.steps(1 + value.bytes() / 64)?;
        Ok(value)
    }

    fn chain<'a>(
        &'a self,
        first: &'a Expression,
        others: &'a [(Operator, Expression)],
        focus: Focus<'a>,
    ) -> Result<Value<'a>> {
        let mut value = self.evaluate(first, focus)?;
        for (operator, operand) in others {
            value = match operator {
                Operator::Or if value.is_true() => return Ok(true.into()),
                Operator::And if !value.is_true() => return Ok(false.into()),
                _ => {
                    let _held = Charge::new(self.meter, 2 * value.bytes())?;
                    let other = self.evaluate(operand, focus)?;
                    self.meter.afford(2 * other.bytes())?;
                    value.combine(*operator, &other)
                }
            };
        }
        Ok(value)
    }

    fn call<'a>(&'a self, function: Function, arguments: &'a [Expression], focus: Focus<'a>) -> Result<Value<'a>> {
        if matches!(function, Function::PerMember | Function::PerVertex) {
            return self.per_member(&arguments[0], function == Function::PerVertex, focus);
        }
        let mut values = Vec::new();
        let mut held = Charge::none(self.meter);
        for argument in arguments {
            let value = self.evaluate(argument, focus)?;
            // A function that splits a list or sorts points needs several times their room.
            held.add(8 * value.bytes())?;
            values.push(value);
        }
        Ok(match (function, focus.element, focus.member) {
            (Function::Pure(function), ..) => Value::apply(function, &values),
            (Function::OfElement(function), Some(element), _) => self.of_element(function, &values, element)?,
            (Function::OfMember(function), _, Some(member)) => of_member(function, member),
            _ => unreachable!("the parser has checked the scope"),
        })
    }

    fn aggregate(
        &self,
        aggregator: Aggregator,
        elements: &[Element],
        argument: &Expression,
        key: Option<&str>,
    ) -> Result<Value<'static>> {
        let mut values = elements.iter().map(|element| self.evaluate(argument, Focus { key, ..Focus::on(element) }));
        let mut held = Charge::none(self.meter);
        Ok(match aggregator {
            Aggregator::Unique | Aggregator::Set => {
                let mut texts = BTreeSet::new();
                for value in values {
                    let text = value?.into_text();
                    if !text.is_empty() && !texts.contains(&text) {
                        held.add(2 * text.len() + 64)?;
                        texts.insert(text);
                    }
                    if aggregator == Aggregator::Unique && texts.len() > 1 {
                        return Ok("< multiple values found >".into());
                    }
                }
                Vec::from_iter(texts).join(";").into()
            }
            Aggregator::Min | Aggregator::Max => {
                let mut extreme =
                    Extreme::new(if aggregator == Aggregator::Min { Ordering::Less } else { Ordering::Greater });
                values.try_for_each(|value| value.map(|value| extreme.add(value.text())))?;
                extreme.finish()
            }
            Aggregator::Sum => {
                let mut sum = crate::value::Sum::default();
                values.try_for_each(|value| value.map(|value| sum.add(value.text())))?;
                sum.finish()
            }
            Aggregator::Geometries => {
                let mut parts = Vec::new();
                for value in values {
                    let value = value?;
                    held.add(value.bytes())?;
                    parts.extend_from_slice(value.figure().map_or(&[], |figure| figure.parts()));
                }
                Figure::Group(parts).into()
            }
        })
    }

    fn per_member(&self, argument: &Expression, only_vertices: bool, focus: Focus<'_>) -> Result<Value<'static>> {
        let Some(object) = focus.element.and_then(Element::object) else { return Ok("".into()) };
        let outlines = self.data.outlines(Some(object).filter(|object| object.id().kind == ObjectType::Way))?;
        let line = outlines.line(object.id());
        // The first node of a closed way is its last vertex.
        let vertices = 1..line.len().saturating_sub(usize::from(!is_closed(object)));
        let mut texts = Vec::new();
        let mut held = Charge::none(self.meter);
        for (index, (id, role)) in members(object).enumerate() {
            if !only_vertices || vertices.contains(&index) {
                let value =
                    self.evaluate(argument, Focus { member: Some(MemberInScope { id, role, index, line }), ..focus })?;
                held.add(2 * value.bytes() + 64)?;
                texts.push(value.into_text());
            }
        }
        Ok(texts.join(";").into())
    }

    fn of_element<'a>(&self, function: OfElement, arguments: &[Value<'_>], element: &'a Element) -> Result<Value<'a>> {
        let text = |index: usize| arguments.get(index).map(Value::text);
        let object = element.object();
        let number = |field: fn(&Meta) -> u32| object.map_or("".into(), |object| Value::whole(field(object.meta())));
        let fits = |&(id, role): &(ObjectId, &str)| {
            text(0).is_none_or(|wanted| id.kind.name() == text(1).unwrap_or(id.kind.name()) && role == wanted)
        };
        let chosen = || object.into_iter().flat_map(members).filter(fits).map(|(id, _)| id);
        let is_relation = object.is_some_and(|object| object.id().kind == ObjectType::Relation);
        Ok(match function {
            OfElement::Id => Value::whole(element.id()),
            OfElement::Type => element.type_name().into(),
            OfElement::Tag => text(0).and_then(|key| element.tag(key)).unwrap_or_default().into(),
            OfElement::IsTag => text(0).and_then(|key| element.tag(key)).is_some().into(),
            OfElement::Keys => Vec::from_iter(element.ordered_tags().into_iter().map(|(key, _)| key)).join(";").into(),
            OfElement::Version => number(|meta| meta.version),
            OfElement::Changeset => number(|meta| meta.changeset),
            OfElement::Uid => number(|meta| meta.uid),
            OfElement::Timestamp => {
                object.and_then(|object| object.meta().timestamp).map(String::from).unwrap_or_default().into()
            }
            OfElement::User => object.map_or("", ObjectRef::user).into(),
            OfElement::CountTags => Value::whole(element.tags().count()),
            OfElement::CountByRole | OfElement::CountDistinctByRole if !is_relation => "0".into(),
            OfElement::CountMembers | OfElement::CountByRole => Value::whole(chosen().count()),
            OfElement::CountDistinctMembers | OfElement::CountDistinctByRole => {
                Value::whole(self.data.sorted(chosen())?.len())
            }
            OfElement::IsClosed => match object.filter(|object| object.id().kind == ObjectType::Way) {
                Some(way) => is_closed(way).into(),
                None => "NaW".into(),
            },
            OfElement::Lat => self.degrees(element, Location::lat)?,
            OfElement::Lon => self.degrees(element, Location::lon)?,
            OfElement::Length => self.length(object)?,
            OfElement::Geometry => self.figure(element)?.into(),
        })
    }

    fn degrees(&self, element: &Element, axis: fn(Location) -> f64) -> Result<Value<'static>> {
        let center = Bounds::around(self.figure(element)?.points()).map(center_of);
        Ok(center.map_or("NaN".into(), |center| format!("{:.7}", axis(center)).into()))
    }

    fn length(&self, object: Option<ObjectRef<'_>>) -> Result<Value<'static>> {
        let Some(object) = object.filter(|object| object.id().kind != ObjectType::Node) else { return Ok("0".into()) };
        let outlines = self.data.outlines([object])?;
        let length = outlines.lines(object).flat_map(segments).map(metres).fold(0.0, |sum, part| sum + part);
        Ok(format!("{length:.3}").into())
    }

    fn figure(&self, element: &Element) -> Result<Figure> {
        let Some(object) = element.object() else {
            return Ok(element
                .derived()
                .and_then(|derived| derived.figure.as_deref())
                .cloned()
                .unwrap_or(Figure::NOTHING));
        };
        if object.id().kind == ObjectType::Node {
            return Ok(object.location().map_or(Figure::NOTHING, Figure::Point));
        }
        let outlines = self.data.outlines([object])?;
        let part = |id: ObjectId| {
            let points = MeteredList::collect(self.meter, outlines.line(id).iter().flatten().copied())?;
            Ok(match points[..] {
                [] => None,
                [point] if id.kind == ObjectType::Node => Some(Figure::Point(point)),
                _ => Some(Figure::Line(points.to_vec())),
            })
        };
        if object.id().kind == ObjectType::Way {
            return Ok(part(object.id())?.unwrap_or(Figure::NOTHING));
        }
        self.meter.afford(outlines.lines(object).map(size_of_val).sum())?;
        object.members().filter_map(|(id, _)| part(id).transpose()).collect::<Result<_>>().map(Figure::Group)
    }
}

fn of_member(function: OfMember, member: MemberInScope<'_>) -> Value<'_> {
    match function {
        OfMember::Position => Value::whole(member.index + 1),
        OfMember::Type => member.id.kind.name().into(),
        OfMember::Ref => Value::whole(member.id.id),
        OfMember::Role => member.role.into(),
        OfMember::Angle => angle(member.line, member.index).map_or("NaN".into(), |angle| format!("{angle:.3}").into()),
    }
}

/// How far a way turns to the right at a node, in degrees.
fn angle(line: &[Option<Location>], index: usize) -> Option<f64> {
    let is_ring = line.len() > 2 && line.first() == line.last();
    let before = index.checked_sub(1).or_else(|| is_ring.then(|| line.len() - 2))?;
    let after = Some(index + 1).filter(|&after| after < line.len()).or(is_ring.then_some(1))?;
    let at = line[index]?;
    let bearing = |to: Location| {
        let lat = at.lat().to_radians();
        let to_lat = to.lat().to_radians();
        let east = (to.lon() - at.lon()).to_radians();
        let north = lat.cos() * to_lat.sin() - lat.sin() * to_lat.cos() * east.cos();
        (to != at).then(|| (east.sin() * to_lat.cos()).atan2(north).to_degrees())
    };
    Some((bearing(line[after]?)? - bearing(line[before]?)?).rem_euclid(360.0) - 180.0)
}
