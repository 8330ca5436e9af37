//! An error about one option, which a config can put on its line.

use osmtide_model::Error;

/// The result of checking options against each other, or against the files that they name.
pub type Checked<T> = Result<T, Mistake>;

/// An error, and the key of the option that it is about. Its text names options as flags.
#[derive(Debug)]
pub struct Mistake {
    pub(crate) key: &'static str,
    pub(crate) error: Error,
}

impl Mistake {
    pub(crate) fn new(key: &'static str, error: Error) -> Self {
        Self { key, error }
    }

    /// For `map_err`.
    pub(crate) fn of(key: &'static str) -> impl Fn(Error) -> Self {
        move |error| Self { key, error }
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        mistake.error
    }
}

/// The text with each flag written as its key. Commands, which stand in backticks, keep their flags.
pub(crate) fn as_keys(text: &str) -> String {
    let as_key = |word: &str| {
        let Some(rest) = word.strip_prefix("--") else { return word.to_owned() };
        let end = rest.find(|letter: char| !letter.is_ascii_lowercase() && letter != '-').unwrap_or(rest.len());
        format!("`{}`{}", rest[..end].replace('-', "_"), &rest[end..])
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split_inclusive(' ').map(as_key).collect(),
        _ => part.to_owned(),
    };
    Vec::from_iter(text.split('`').enumerate().map(part)).join("`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_become_keys_outside_commands() {
        assert_eq!(as_keys("give --catch-up, or `a --from b` --strict"), "give `catch_up`, or `a --from b` `strict`");
    }
}
