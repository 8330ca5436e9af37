//! `${VARIABLE}` in the strings of a config.

use osmtide_model::{Error, Result};

/// The text with the value of each `${NAME}`, or of `${NAME:-default}` where that is unset or empty. `$${` is `${`.
pub(super) fn expand(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let variable = after.split_once('}').map(|(inside, later)| {
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            (name, default, later)
        });
        expanded += before;
        match variable.filter(|(name, ..)| is_name(name)) {
            _ if before.ends_with('$') => {
                expanded.push('{');
                rest = after;
            }
            None => {
                expanded += "${";
                rest = after;
            }
            Some((name, default, later)) => {
                let value = value_of(name).filter(|value| !value.is_empty() || default.is_none());
                let unset = || Error::usage(format_args!("the variable {name} is not set; write $${{ for a plain ${{"));
                expanded += value.as_deref().or(default).ok_or_else(unset)?;
                rest = later;
            }
        }
    }
    Ok(expanded + rest)
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit())
        && word.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_put_in_once_and_the_rest_stays() {
        let value_of = |name: &str| (name == "A").then(|| "${B}".to_owned());
        let expanded = expand("${A} ${B:-b} $${A} $A ${1} ${} ${A", value_of).unwrap();
        assert_eq!(expanded, "${B} b ${A} $A ${1} ${} ${A");
        assert!(expand("x${B}", value_of).unwrap_err().to_string().contains("B is not set"));
    }
}
