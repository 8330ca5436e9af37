//! Profiles: which ways are roads for one kind of traveller, which keys matter, and what their values mean.
//!
//! Every verdict is drawn from an object's [`Tags`], which hold only the keys that matter. So an edit that leaves
//! them alone cannot change a graph.

mod keys;
mod rules;
mod values;
mod verdicts;

use std::path::Path;

use osmtide_formats::Digest;
use osmtide_formats::text_file;
use osmtide_model::{Error, Result};
use serde_json::Value;

use self::keys::Keys;
pub(crate) use self::keys::Tags;
pub(crate) use self::rules::Rules;
pub(crate) use self::verdicts::{Control, Direction, Road};

const BUILT_IN: [(&str, &str); 5] = [
    ("car", include_str!("../../profiles/car.toml")),
    ("truck", include_str!("../../profiles/truck.toml")),
    ("bicycle", include_str!("../../profiles/bicycle.toml")),
    ("foot", include_str!("../../profiles/foot.toml")),
    ("any", include_str!("../../profiles/any.toml")),
];

/// The rules for one kind of traveller.
#[derive(Clone, Debug)]
pub struct Profile {
    rules: Rules,
    keys: Keys,
    digest: Digest,
}

impl Profile {
    /// The name of the profile that is used unless another is given.
    pub const DEFAULT: &str = "car";

    /// The built-in profile of this name, or else the TOML file at this path, which is relative to `folder`.
    pub fn load(name: &Path, folder: &Path) -> Result<Self> {
        let path = folder.join(name);
        let text = match name.to_str().and_then(built_in) {
            Some(text) => text.to_owned(),
            None if path.exists() => text_file::read(&path, 1)?,
            None => return Err(unknown(&name.display().to_string()).with_hint(names() + ", or give a TOML file")),
        };
        let rules = resolve(&text).and_then(|rules| serde_json::from_value(rules).map_err(Error::input));
        rules.and_then(Self::new).map_err(|error| error.at(path.display()))
    }

    pub(crate) fn new(rules: Rules) -> Result<Self> {
        rules.check_numbers()?;
        if rules.speeds.values().all(|speeds| speeds.is_empty()) {
            return Err(Error::input("no way is a road in this profile")
                .with_hint("list some under [speeds.highway], or start with extends = \"car\""));
        }
        let digest = Digest(blake3::hash(&serde_json::to_vec(&rules).map_err(Error::input)?).into());
        Ok(Self { keys: Keys::new(&rules), rules, digest })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.rules.name
    }

    /// The hash of its rules, which comments and layout do not change.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn rules(&self) -> &Rules {
        &self.rules
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self::load(Path::new(Self::DEFAULT), Path::new("")).expect("a valid built-in profile")
    }
}

fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

fn names() -> String {
    format!("the built-in profiles are {}", BUILT_IN.map(|(name, _)| name).join(", "))
}

fn unknown(name: &str) -> Error {
    Error::usage(format_args!("there is no profile {name:?}")).with_hint(names())
}

/// The text's settings, laid over those of the profile that it extends.
fn resolve(text: &str) -> Result<Value> {
    let unreadable = |error: toml::de::Error| Error::input(error.to_string().trim_end());
    let own: Value = toml::from_str(text).map_err(unreadable)?;
    if let Some(format) = own["format"].as_u64().filter(|&format| format > 0) {
        osmtide_formats::check_format("the profile", format, rules::FORMAT)?;
    }
    // Read as rules too, for errors that show their line.
    let rules: Rules = toml::from_str(text).map_err(unreadable)?;
    rules.check_numbers()?;
    let Some(parent) = rules.extends else { return Ok(own) };
    let mut all = resolve(built_in(&parent).ok_or_else(|| unknown(&parent))?)?;
    all["name"] = rules.name.into();
    overlay(&mut all, own);
    Ok(all)
}

fn overlay(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| overlay(under.entry(key).or_insert(Value::Null), value));
        }
        (under, over) => *under = over,
    }
}
