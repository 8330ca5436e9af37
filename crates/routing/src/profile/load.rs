//! Reading a profile: a built-in one, or a file that may extend one.

use std::path::Path;

use osmtide_formats::text_file;
use osmtide_model::spelling::explain_unknown;
use osmtide_model::{Error, Result};
use serde_json::Value;

use super::rules::{self, Rules};
use super::spelling;
use super::verdicts::Profile;

const BUILT_IN: [(&str, &str); 9] = [
    ("car", include_str!("../../profiles/car.toml")),
    ("truck", include_str!("../../profiles/truck.toml")),
    ("bicycle", include_str!("../../profiles/bicycle.toml")),
    ("foot", include_str!("../../profiles/foot.toml")),
    ("any", include_str!("../../profiles/any.toml")),
    ("osrm-car", include_str!("../../profiles/osrm-car.toml")),
    ("osrm-bicycle", include_str!("../../profiles/osrm-bicycle.toml")),
    ("osrm-foot", include_str!("../../profiles/osrm-foot.toml")),
    ("valhalla", include_str!("../../profiles/valhalla.toml")),
];

impl Profile {
    /// The name of the profile that is used unless another is given.
    pub const DEFAULT: &str = "car";

    /// The built-in profile of this name, or else the TOML file at this path, which is relative to `folder`.
    pub fn load(name: &Path, folder: &Path) -> Result<Self> {
        let path = folder.join(name);
        let built_in = name.to_str().and_then(built_in);
        let text = match built_in {
            Some(text) => text.to_owned(),
            None if path.exists() => text_file::read(&path, 1)?,
            None => return Err(unknown(&name.display().to_string()).with_hint(names() + ", or give a TOML file")),
        };
        let rules = resolve(&text).and_then(|rules| serde_json::from_value(rules).map_err(Error::input));
        rules.and_then(|rules| Self::new(rules, built_in.is_some())).map_err(|error| error.at(path.display()))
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
    let unreadable = |error: toml::de::Error| {
        let line = text_file::line_at(text, error.span().map_or(0, |span| span.start));
        explain_unknown(error.message()).at(format_args!("line {line}"))
    };
    let own: Value = toml::from_str(text).map_err(unreadable)?;
    if let Some(format) = own["format"].as_u64().filter(|&format| format > 0) {
        osmtide_formats::check_format("the profile", format, rules::FORMAT)?;
    }
    // Read as rules too, for errors that show their line.
    let rules: Rules = toml::from_str(text).map_err(unreadable)?;
    rules.check_numbers()?;
    if !BUILT_IN.iter().any(|(_, known)| *known == text) {
        let models = BUILT_IN.map(|(_, text)| toml::from_str(text).expect("a valid built-in profile"));
        spelling::check(&rules, &models)?;
    }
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
