//! Reading a TOML table as if its keys were flags, so that each mistake names its key and line.

use std::any::TypeId;
use std::error::Error as _;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::ContextKind;
use clap::{Arg, ArgAction, Args, Command, ValueHint};
use osmtide_model::spelling::{key_hint, nearest};
use osmtide_model::{Error, Result, redact};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::mistake::{Checked, Mistake, as_keys};
use super::variables::expand;

/// One table of a config file. Each reader takes its keys, and any that nobody asked for is a mistake.
pub(crate) struct Table<'a> {
    file: &'a Path,
    text: &'a str,
    /// Where the table starts in `text`.
    offset: usize,
    entries: DeTable<'a>,
    asked: Vec<String>,
}

impl<'a> Table<'a> {
    pub(crate) fn parse(file: &'a Path, text: &'a str) -> Result<Self> {
        let mut table = Self { file, text, offset: 0, entries: DeTable::new(), asked: Vec::new() };
        table.entries = DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
            // The library's own text would quote the line, and with it any password.
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(table.line(offset) - 1).unwrap_or_default();
            let is_key = |key: &&str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            match line.split_once('=').map(|(key, _)| key.trim()).filter(is_key) {
                Some(key) => table.mistake_at(offset, format_args!("`{key}`: {}", error.message())),
                None => table.mistake_at(offset, error.message()),
            }
        })?;
        Ok(table)
    }

    /// A key that is no option, such as the file's format.
    pub(crate) fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        self.asked.push(key.to_owned());
        let read = |value: &Spanned<DeValue>| T::deserialize(ValueDeserializer::from(value.clone()));
        self.entries.get(key).map(read).transpose().map_err(|error| self.mistake(key, error.message()))
    }

    /// The tables that `[[key]]` lines open.
    pub(crate) fn tables(&mut self, key: &str) -> Result<Vec<Self>> {
        self.asked.push(key.to_owned());
        let Some(value) = self.entries.get(key) else { return Ok(Vec::new()) };
        let tables = value.get_ref().as_array().and_then(|items| items.iter().map(|item| self.inner(item)).collect());
        tables.ok_or_else(|| self.mistake(key, format_args!("start each with the line [[{key}]]")))
    }

    /// The table that a `[key]` line opens.
    pub(crate) fn table(&mut self, key: &str) -> Result<Option<Self>> {
        self.asked.push(key.to_owned());
        let refusal = || self.mistake(key, format_args!("start it with the line [{key}]"));
        self.entries.get(key).map(|value| self.inner(value).ok_or_else(refusal)).transpose()
    }

    fn inner(&self, value: &Spanned<DeValue<'a>>) -> Option<Self> {
        let entries = value.get_ref().as_table()?.clone();
        Some(Self { file: self.file, text: self.text, offset: value.span().start, entries, asked: Vec::new() })
    }

    /// Takes the keys of these options. Paths come out absolute.
    pub(crate) fn arguments<T: Args>(&mut self) -> Result<T> {
        let mut command = T::augment_args(Command::new("").no_binary_name(true).disable_help_flag(true));
        command.build();
        self.asked.extend(command.get_arguments().map(key_of));
        let mut given = Vec::new();
        let mut words = Vec::new();
        for option in command.get_arguments() {
            let key = key_of(option);
            match self.entries.get(&*key) {
                None if option.is_required_set() => return Err(self.missing(&key)),
                None => {}
                Some(value) => {
                    let own = self.words(option, value.get_ref()).map_err(|error| self.mistake(&key, error))?;
                    given.extend((!own.is_empty()).then_some(option));
                    words.extend(own);
                }
            }
        }
        for option in &given {
            if let Some(other) = command.get_arg_conflicts_with(option).into_iter().find(|it| given.contains(it)) {
                return Err(self.mistake(&key_of(option), format_args!("it contradicts `{}`", key_of(other))));
            }
        }
        let parsed = command.try_get_matches_from(words).and_then(|matches| T::from_arg_matches(&matches));
        parsed.map_err(|error| {
            let concerned = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
            self.mistake_at(self.offset, format_args!("{}: {}", error.kind(), as_keys(&concerned)))
        })
    }

    /// Takes the table's last keys, refuses any that are left, and makes something of the options and the file's folder.
    pub(crate) fn read<T: Args, U>(&mut self, make: impl FnOnce(T, &Path) -> Checked<U>) -> Result<U> {
        let arguments = self.arguments()?;
        if let Some((key, offset)) = self.unasked().min_by_key(|(_, offset)| *offset) {
            return Err(self.unknown(key, offset));
        }
        make(arguments, &self.resolve(Path::new(""))).map_err(|mistake| self.place(mistake))
    }

    /// The mistake with its key and line, and with keys where it names flags.
    pub(crate) fn place(&self, Mistake { key, error }: Mistake) -> Error {
        let placed = self.mistake(key, as_keys(&error.to_string()));
        error.command_hint().into_iter().fold(placed, |placed, hint| placed.with_hint(as_keys(hint)))
    }

    /// An error about this key's value.
    pub(crate) fn mistake(&self, key: &str, what: impl Display) -> Error {
        let offset = self.entries.get(key).map_or(self.offset, |value| value.span().start);
        self.mistake_at(offset, format_args!("`{key}`: {what}"))
    }

    /// What one would type for this value of an option.
    fn words(&self, option: &Arg, value: &DeValue<'_>) -> Result<Vec<OsString>> {
        let flag = format!("--{}", option.get_long().unwrap_or_default());
        let word = |value: &DeValue<'_>| {
            let text = self.text_of(option, value)?;
            check_value(option, &text)?;
            let mut word = OsString::from(format!("{flag}="));
            word.push(text);
            Ok(word)
        };
        match (option.get_action(), value) {
            (ArgAction::SetTrue, DeValue::Boolean(is_set)) => Ok(Vec::from_iter(is_set.then(|| flag.clone().into()))),
            (ArgAction::SetTrue, _) => Err(Error::usage("it must be true or false, without quotes")),
            (ArgAction::Append, DeValue::Array(items)) => items.iter().map(|item| word(item.get_ref())).collect(),
            _ => Ok(vec![word(value)?]),
        }
    }

    fn text_of(&self, option: &Arg, value: &DeValue<'_>) -> Result<OsString> {
        let wanted = option.get_value_parser().type_id();
        let is_command = option.get_value_names().is_some_and(|names| names.iter().any(|name| name == "COMMAND"));
        let text = match value {
            // The shell puts in its own variables, and some are only set when the command runs.
            DeValue::String(text) if is_command => text.to_string(),
            DeValue::String(text) => expand(text, |name| std::env::var(name).ok())?,
            _ if wanted == TypeId::of::<Duration>() => {
                return Err(Error::usage(r#"a duration is a string with a unit, like "90s", "10m" or "7d""#));
            }
            _ if wanted == TypeId::of::<String>() || wanted == TypeId::of::<PathBuf>() => {
                return Err(Error::usage(format_args!("it must be a string, not a TOML {}", value.type_str())));
            }
            DeValue::Integer(number) => {
                i128::from_str_radix(number.as_str(), number.radix()).map_err(Error::usage)?.to_string()
            }
            DeValue::Float(number) => number.as_str().to_owned(),
            DeValue::Datetime(time) => time.to_string(),
            _ => return Err(Error::usage(format_args!("it cannot be a TOML {}", value.type_str()))),
        };
        let is_folder = option.get_value_hint() == ValueHint::Url && !text.contains("://");
        if wanted == TypeId::of::<PathBuf>() || is_folder {
            return Ok(self.resolve(&from_home(&text)?).into());
        }
        // A name or a file, which its reader tells apart.
        if option.get_value_hint() == ValueHint::FilePath { Ok(from_home(&text)?.into()) } else { Ok(text.into()) }
    }

    /// The absolute form of a path that the file gives.
    fn resolve(&self, path: &Path) -> PathBuf {
        let path = self.file.parent().unwrap_or(self.file).join(path);
        std::path::absolute(Path::new(".").join(&path)).unwrap_or(path)
    }

    fn missing(&self, key: &str) -> Error {
        match self.unasked().find(|(other, _)| nearest(other, self.asked.iter().map(String::as_str)) == Some(key)) {
            Some((other, offset)) => self.unknown(other, offset),
            None => self.mistake_at(self.offset, format_args!("the key `{key}` is missing")),
        }
    }

    fn unasked(&self) -> impl Iterator<Item = (&str, usize)> {
        let keys = self.entries.keys().map(|key| (key.get_ref().as_ref(), key.span().start));
        keys.filter(|(key, _)| !self.asked.iter().any(|asked| asked == key))
    }

    fn unknown(&self, key: &str, offset: usize) -> Error {
        let hint = key_hint(key, self.asked.iter().map(String::as_str));
        self.mistake_at(offset, format_args!("unknown key `{key}`")).with_hint(hint)
    }

    fn mistake_at(&self, offset: usize, what: impl Display) -> Error {
        Error::input(redact(&what.to_string())).at(format_args!("{}, line {}", self.file.display(), self.line(offset)))
    }

    fn line(&self, offset: usize) -> usize {
        osmtide_formats::text_file::line_at(self.text, offset)
    }
}

fn key_of(option: &Arg) -> String {
    option.get_long().unwrap_or_default().replace('-', "_")
}

/// Has the option's parser read one value. clap's own message would name the flag, and repeat a secret.
fn check_value(option: &Arg, text: &OsString) -> Result<()> {
    let alone = Command::new("").arg(Arg::new("value").value_parser(option.get_value_parser().clone()));
    let Err(error) = alone.try_get_matches_from(["".into(), "--".into(), text.clone()]) else { return Ok(()) };
    Err(match (error.source(), error.get(ContextKind::ValidValue)) {
        (Some(cause), _) => Error::usage(cause),
        (None, Some(choices)) => Error::usage(format_args!("it must be one of {choices}")),
        (None, None) => Error::usage(error.kind()),
    })
}

fn from_home(text: &str) -> Result<PathBuf> {
    if text.is_empty() {
        return Err(Error::usage("the path is empty"));
    }
    osmtide_formats::text_file::from_home(Path::new(text))
}
