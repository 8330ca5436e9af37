//! `make` and `convert`.

use std::collections::BTreeSet;

use osmtide_model::Result;

use super::Execution;
use super::evaluate::Focus;
use crate::meter::{Charge, MeteredList};
use crate::set::{DerivedElement, Element, Set};
use crate::syntax::{Field, SetName, Template};
use crate::value::{Value, whole};

/// What a tag takes besides its text.
const TAG_BYTES: usize = 128;

impl Execution<'_> {
    pub(super) fn convert(&self, template: &Template, input: &Set) -> Result<Set> {
        let mut elements = MeteredList::new(self.meter);
        for element in input.elements() {
            self.meter.step()?;
            elements.push(self.derive(template, Some(element))?)?;
        }
        Ok(Set::new(elements))
    }

    pub(super) fn derive(&self, template: &Template, element: Option<&Element>) -> Result<Element> {
        let focus = element.map(Focus::on).unwrap_or_default();
        let mut charge = Charge::new(self.meter, size_of::<DerivedElement>() + template.type_name.len() + TAG_BYTES)?;
        let mut id = None;
        let mut figure = None;
        let mut tags = Vec::new();
        let mut add = |key: &str, value: Value<'_>| {
            tags.push((key.to_owned(), value.text().to_owned()));
            charge.add(TAG_BYTES + key.len() + value.text().len())
        };
        for field in &template.fields {
            match field {
                Field::Id(expression) => id = whole(self.evaluate(expression, focus)?.text()),
                Field::Geometry(expression) => figure = self.evaluate(expression, focus)?.figure().cloned(),
                Field::Tag(key, expression) => add(key, self.evaluate(expression, focus)?)?,
                Field::OtherTags(set, expression) => {
                    for key in self.other_keys(template, *set, element) {
                        add(key, self.evaluate(expression, focus.with_key(key))?)?;
                    }
                }
                Field::Without(_) => {}
            }
        }
        charge.add(figure.as_ref().map_or(0, |figure| figure.bytes()))?;
        let id = id.unwrap_or_else(|| self.numbered.replace(self.numbered.get() + 1) + 1);
        let derived = DerivedElement { type_name: template.type_name.clone(), id, tags, figure, _charge: charge };
        Ok(Element::from_derived(derived, self.made.replace(self.made.get() + 1)))
    }

    /// The keys of the element or of a set, but for those that the template names.
    fn other_keys<'a>(
        &'a self,
        template: &Template,
        set: Option<SetName>,
        element: Option<&'a Element>,
    ) -> BTreeSet<&'a str> {
        let elements = match (set, element) {
            (None, Some(element)) => std::slice::from_ref(element),
            _ => self.set(set.unwrap_or(SetName::DEFAULT)).elements(),
        };
        let mut keys = BTreeSet::new();
        keys.extend(elements.iter().flat_map(Element::tags).map(|(key, _)| key));
        for field in &template.fields {
            if let Field::Tag(key, _) | Field::Without(key) = field {
                keys.remove(key.as_str());
            }
        }
        keys
    }
}
