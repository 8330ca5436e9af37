//! A Lua table of options, read key by key.

use std::cell::RefCell;
use std::fmt::Display;

use mlua::{Table, Value};
use osmtide_model::spelling::nearest;

use super::{Shared, refuse};

/// PostgreSQL cuts a longer name short.
const LONGEST_NAME: usize = 63;

pub(super) struct Options {
    table: Table,
    /// What they are the options of.
    pub(super) subject: String,
    asked: RefCell<Vec<&'static str>>,
}

impl Options {
    pub(super) fn new(value: Value, subject: impl Display) -> mlua::Result<Self> {
        match value {
            Value::Table(table) => Ok(Self { table, subject: subject.to_string(), asked: RefCell::default() }),
            other => refuse(format_args!("{subject} is defined by a Lua table, not by {}", other.type_name())),
        }
    }

    pub(super) fn refuse<T>(&self, problem: impl Display) -> mlua::Result<T> {
        refuse(format_args!("{}: {problem}", self.subject))
    }

    pub(super) fn value(&self, key: &'static str) -> mlua::Result<Value> {
        self.asked.borrow_mut().push(key);
        self.table.get(key)
    }

    fn get<T>(
        &self,
        key: &'static str,
        wanted: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> mlua::Result<Option<T>> {
        match self.value(key)? {
            Value::Nil => Ok(None),
            value => read(&value)
                .map_or_else(|| self.refuse(format_args!("`{key}` must be {wanted}")), |read| Ok(Some(read))),
        }
    }

    /// An empty text counts as none.
    pub(super) fn text(&self, key: &'static str) -> mlua::Result<Option<String>> {
        Ok(self.get(key, "a string", text)?.filter(|text| !text.is_empty()))
    }

    /// The name of something in the database.
    pub(super) fn name(&self, key: &'static str) -> mlua::Result<Option<String>> {
        let name = self.text(key)?;
        match &name {
            Some(name)
                if name.len() > LONGEST_NAME || name.contains(|letter: char| letter.is_control() || letter == '"') =>
            {
                self.refuse(format_args!(
                    "`{key}` is {name:?}, but a name has at most {LONGEST_NAME} bytes and no quotes"
                ))
            }
            _ => Ok(name),
        }
    }

    /// The value of `read` for a key that must be there.
    pub(super) fn required<T>(
        &self,
        key: &'static str,
        read: impl FnOnce(&Self, &'static str) -> mlua::Result<Option<T>>,
    ) -> mlua::Result<T> {
        read(self, key)?.map_or_else(|| self.refuse(format_args!("`{key}` is missing")), Ok)
    }

    pub(super) fn flag(&self, key: &'static str) -> mlua::Result<bool> {
        Ok(self.get(key, "true or false", Value::as_boolean)?.unwrap_or(false))
    }

    /// A number that is not negative.
    pub(super) fn amount(&self, key: &'static str) -> mlua::Result<Option<f64>> {
        self.get(key, "a number that is not negative", |value| number(value).filter(|&number| number >= 0.0))
    }

    pub(super) fn count(&self, key: &'static str, least: u64, most: u64) -> mlua::Result<Option<u64>> {
        self.get(key, &format!("a whole number from {least} to {most}"), |value| {
            let number = number(value).filter(|number| number.fract() == 0.0)?;
            (least as f64..=most as f64).contains(&number).then_some(number as u64)
        })
    }

    /// What the word there stands for.
    pub(super) fn choice<T: Copy>(&self, key: &'static str, choices: &[(&str, T)]) -> mlua::Result<Option<T>> {
        let Some(word) = self.text(key)? else { return Ok(None) };
        if let Some(&(_, chosen)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)) {
            return Ok(Some(chosen));
        }
        let names = Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
        self.refuse(format_args!("`{key}` is {word:?}, but must be one of {names}"))
    }

    pub(super) fn list(&self, key: &'static str) -> mlua::Result<Option<Vec<Value>>> {
        self.get(key, "a list", list)
    }

    /// A string, or a list of them.
    pub(super) fn texts(&self, key: &'static str) -> mlua::Result<Vec<String>> {
        let read = |value: &Value| list(value).unwrap_or_else(|| vec![value.clone()]).iter().map(text).collect();
        Ok(self.get(key, "a string or a list of strings", read)?.unwrap_or_default())
    }

    /// Names the keys that were not asked for. Styles keep data of their own in definitions, so only one that looks
    /// like a slip is worth a warning.
    pub(super) fn finish(self, shared: &Shared) -> mlua::Result<()> {
        let asked = self.asked.take();
        self.table.for_each(|key: Value, _: Value| {
            let key = key.to_string()?;
            let unset = asked.iter().copied().filter(|&known| !self.table.contains_key(known).unwrap_or(true));
            match nearest(&key, unset) {
                _ if asked.contains(&key.as_str()) => {}
                Some(right) => {
                    let remark = format!("{}: `{key}` has no effect; did you mean `{right}`?", self.subject);
                    shared.remarks.borrow_mut().push(remark);
                }
                None => tracing::info!("{}: `{key}` has no effect", self.subject),
            }
            Ok(())
        })
    }
}

fn text(value: &Value) -> Option<String> {
    Some(value.as_string()?.to_str().ok()?.to_owned())
}

pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_number().or_else(|| Some(value.as_integer()? as f64))
}

fn list(value: &Value) -> Option<Vec<Value>> {
    let table = value.as_table()?;
    let items: Vec<Value> = table.sequence_values().collect::<mlua::Result<_>>().ok()?;
    (items.len() == table.pairs::<Value, Value>().count()).then_some(items)
}
