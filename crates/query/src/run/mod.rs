//! Running statements.

mod areas;
mod derive;
mod evaluate;
mod plan;
mod recurse;
mod select;
mod spatial;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use osmtide_model::Result;
use osmtide_store::Store;

use self::areas::PolygonCache;
use self::evaluate::{Aggregates, Focus};
pub use self::plan::PlanStep;
use crate::data::Data;
use crate::meter::{Charge, Meter, MeteredList};
use crate::set::{Element, Set};
use crate::syntax::{Expression, Function, OfElement, Operation, Out, Script, SetName, Statement, TextOffset};

/// Takes what `out` gives.
pub(crate) trait Receiver {
    fn receive(&mut self, data: Data<'_>, place: TextOffset, out: &Out, set: &Set) -> Result<()>;
}

pub(crate) struct Execution<'a> {
    script: &'a Script,
    store: &'a Store,
    data: Data<'a>,
    meter: &'a Rc<Meter>,
    sets: Vec<Set>,
    polygons: RefCell<PolygonCache>,
    aggregates: RefCell<Aggregates>,
    /// The derived elements so far, and those of them that were given an id.
    made: Cell<i64>,
    numbered: Cell<i64>,
    plan: Option<RefCell<plan::Plan>>,
}

impl<'a> Execution<'a> {
    pub fn new(script: &'a Script, store: &'a Store, data: Data<'a>) -> Self {
        Self {
            script,
            store,
            data,
            meter: data.meter,
            sets: vec![Set::empty(data.meter); script.set_count],
            polygons: RefCell::default(),
            aggregates: RefCell::default(),
            made: Cell::new(0),
            numbered: Cell::new(0),
            plan: None,
        }
    }

    pub fn block(&mut self, statements: &[Statement], receiver: &mut dyn Receiver) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement, receiver))
    }

    fn set(&self, name: SetName) -> &Set {
        &self.sets[name.0]
    }

    fn statement(&mut self, statement: &Statement, receiver: &mut dyn Receiver) -> Result<()> {
        let Statement { place, input, output, action } = statement;
        self.meter.enter(action.name(), place.line)?;
        self.aggregates.get_mut().clear();
        let input = self.set(*input);
        self.sets[output.0] = match action {
            Operation::Select(selection) => self.select(*place, selection)?,
            Operation::Copy => input.clone(),
            Operation::Union(parts) => self.union(parts, receiver)?,
            Operation::Difference(parts) => {
                let whole = self.result(&parts[0], receiver)?;
                whole.without(&self.result(&parts[1], receiver)?, self.meter)?
            }
            Operation::Recurse(direction) => Set::new(self.data.elements(&self.reached(*direction, input)?)?),
            Operation::IsIn(point) => self.areas_around(*point, input)?,
            Operation::MapToArea => self.areas_of(input.elements())?,
            Operation::Complete { most_rounds, body } => self.complete(statement, *most_rounds, body, receiver)?,
            Operation::Make(template) => Set::collect(self.meter, [self.derive(template, None)?])?,
            Operation::Convert(template) => self.convert(template, input)?,
            Operation::Out(out) => return receiver.receive(self.data, *place, out, input),
            Operation::Foreach(body) => return self.foreach(statement, body, receiver),
            Operation::For(expression, body) => return self.for_groups(statement, expression, body, receiver),
            Operation::If { condition, then, otherwise } => {
                let holds = self.evaluate(condition, Focus::default())?.is_true();
                return self.block(if holds { then } else { otherwise }, receiver);
            }
        };
        Ok(())
    }

    fn result(&mut self, statement: &Statement, receiver: &mut dyn Receiver) -> Result<Set> {
        self.statement(statement, receiver)?;
        let has_result = statement.action.has_result();
        Ok(if has_result { self.set(statement.output).clone() } else { Set::empty(self.meter) })
    }

    fn union(&mut self, parts: &[Statement], receiver: &mut dyn Receiver) -> Result<Set> {
        let mut all = Set::empty(self.meter);
        for part in parts {
            all = all.union(&self.result(part, receiver)?, self.meter)?;
        }
        Ok(all)
    }

    fn foreach(&mut self, statement: &Statement, body: &[Statement], receiver: &mut dyn Receiver) -> Result<()> {
        let input = self.set(statement.input).clone();
        for element in input.elements() {
            self.sets[statement.output.0] = Set::collect(self.meter, [element.clone()])?;
            self.block(body, receiver)?;
        }
        Ok(())
    }

    fn for_groups(
        &mut self,
        statement: &Statement,
        expression: &Expression,
        body: &[Statement],
        receiver: &mut dyn Receiver,
    ) -> Result<()> {
        let mut groups: BTreeMap<Rc<str>, MeteredList<Element>> = BTreeMap::new();
        let mut charge = Charge::none(self.meter);
        let mut add = |value: &str, element: &Element| {
            if !groups.contains_key(value) {
                charge.add(value.len() + 128)?;
            }
            groups.entry(value.into()).or_insert_with(|| MeteredList::new(self.meter)).push(element.clone())
        };
        for element in self.set(statement.input).elements() {
            if matches!(expression, Expression::Call(Function::OfElement(OfElement::Keys), _)) {
                element.tags().try_for_each(|(key, _)| add(key, element))?;
            } else {
                add(self.evaluate(expression, Focus::on(element))?.text(), element)?;
            }
        }
        for (value, elements) in groups {
            let mut group = Set::new(elements);
            group.value = Some(value);
            self.sets[statement.output.0] = group;
            self.block(body, receiver)?;
        }
        Ok(())
    }

    /// Each round starts with all that was found in the output set, and leaves what it finds in the input set.
    fn complete(
        &mut self,
        statement: &Statement,
        most_rounds: u64,
        body: &[Statement],
        receiver: &mut dyn Receiver,
    ) -> Result<Set> {
        let mut all = self.set(statement.input).clone();
        for _ in 0..most_rounds {
            self.sets[statement.output.0] = all.clone();
            self.block(body, receiver)?;
            let before = all.elements().len();
            all = all.union(self.set(statement.input), self.meter)?;
            if all.elements().len() == before {
                break;
            }
        }
        Ok(all)
    }
}
