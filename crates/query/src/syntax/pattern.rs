//! POSIX extended regular expressions, put into the syntax of an engine that takes linear time.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::Arc;

use osmtide_model::Result;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::Parser;

const MOST_BYTES: usize = 2 << 20;
const MOST_BYTES_OF_ALL: usize = 32 << 20;
/// What the engine may add to a pattern while it searches.
const CACHE_BYTES: usize = 128 << 10;

#[derive(Debug)]
pub struct RegexPattern(Regex);

impl RegexPattern {
    fn new(posix: &str, ignores_case: bool) -> Result<Self, String> {
        let config = Regex::config().nfa_size_limit(Some(MOST_BYTES)).hybrid_cache_capacity(CACHE_BYTES);
        let syntax = syntax::Config::new().case_insensitive(ignores_case).dot_matches_new_line(true);
        let built = Regex::builder().configure(config).syntax(syntax).build(&translate(posix)?);
        built.map(Self).map_err(|error| match error.syntax_error() {
            Some(cause) => cause.to_string().rsplit("error: ").next().unwrap_or_default().to_owned(),
            None => "it is too large".to_owned(),
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl Parser<'_> {
    pub(super) fn pattern(
        &mut self,
        place: super::TextOffset,
        posix: String,
        ignores_case: bool,
    ) -> Result<Arc<RegexPattern>> {
        let key = (posix, ignores_case);
        if let Some(pattern) = self.patterns.get(&key) {
            return Ok(Arc::clone(pattern));
        }
        let pattern = RegexPattern::new(&key.0, ignores_case)
            .map_err(|cause| place.error(format_args!("expected a POSIX regular expression, but {cause}")))?;
        self.pattern_memory += pattern.0.memory_usage() + CACHE_BYTES;
        if self.pattern_memory > MOST_BYTES_OF_ALL {
            return Err(self.past_limit("has too many regular expressions, or too large ones"));
        }
        Ok(Arc::clone(self.patterns.entry(key).or_insert(Arc::new(pattern))))
    }
}

fn translate(posix: &str) -> Result<String, String> {
    if posix.len() > 64 << 10 {
        return Err("it is too large".to_owned());
    }
    let mut out = String::new();
    let mut characters = posix.chars().peekable();
    let mut open_groups = 0;
    while let Some(character) = characters.next() {
        match character {
            '[' => bracket(&mut characters, &mut out)?,
            '(' if characters.peek() == Some(&'?') => return Err("POSIX has no `(?`".to_owned()),
            '(' => {
                open_groups += 1;
                out.push_str("(?:");
            }
            ')' if open_groups == 0 => literal(')', &mut out),
            ')' => {
                open_groups -= 1;
                out.push(')');
            }
            '{' if characters.peek() == Some(&',') => out.push_str("{0"),
            '\\' => match characters.next().ok_or("it ends in a backslash")? {
                '1'..='9' => return Err("back-references are not supported".to_owned()),
                class @ ('w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>') => out.extend(['\\', class]),
                '`' => out.push('^'),
                '\'' => out.push('$'),
                other => literal(other, &mut out),
            },
            other => out.push(other),
        }
    }
    Ok(out)
}

fn literal(character: char, out: &mut String) {
    out.push_str(&format!("\\x{{{:x}}}", u32::from(character)));
}

/// What follows `[`. There a backslash is itself, and so is `]` at the start.
fn bracket(characters: &mut Peekable<Chars<'_>>, out: &mut String) -> Result<(), String> {
    out.push('[');
    out.extend(characters.next_if_eq(&'^'));
    let start = out.len();
    loop {
        let is_first = out.len() == start;
        match characters.next().ok_or("a `[` is never closed")? {
            ']' if !is_first => break,
            '-' if !is_first && !out.ends_with('-') && characters.peek() != Some(&']') => out.push('-'),
            '[' if matches!(characters.peek(), Some(':' | '.' | '=')) => {
                let kind = characters.next();
                let name: String = characters.by_ref().take_while(|&next| Some(next) != kind).collect();
                characters.next_if_eq(&']').ok_or("a `[` is never closed")?;
                match kind {
                    Some(':') => out.push_str(class(&name).ok_or_else(|| format!("there is no class `{name:.40}`"))?),
                    _ => name.chars().for_each(|character| literal(character, out)),
                }
            }
            other => literal(other, out),
        }
    }
    out.push(']');
    Ok(())
}

/// A class as a UTF-8 locale has it.
fn class(name: &str) -> Option<&'static str> {
    Some(match name {
        "alpha" => r"\p{Alphabetic}",
        "alnum" => r"\p{Alphabetic}\d",
        "upper" => r"\p{Uppercase}",
        "lower" => r"\p{Lowercase}",
        "space" => r"\s",
        "digit" => "[:digit:]",
        "xdigit" => "[:xdigit:]",
        "blank" => "[:blank:]",
        "cntrl" => "[:cntrl:]",
        "punct" => r"[^\p{Alphabetic}\d\s[:cntrl:]]",
        "graph" => r"[^\s[:cntrl:]]",
        "print" => "[^[:cntrl:]]",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_posix() {
        let cases = [
            (r"^[\d]$", "\\", "1"),
            (r"^\d$", "d", "1"),
            ("^[]a]+$", "]a", "b"),
            ("^[^]a]$", "b", "]"),
            ("^[a&&b~~-]+$", "&-~", "c"),
            ("^[[:upper:]][[:alpha:]]+$", "Élysée", "élysée"),
            ("^a{,2}$", "aa", "aaa"),
            ("^a)$", "a)", "a"),
            (r"\<rue\>", "la rue x", "ruelle"),
            ("^a.b$", "a\nb", "ab"),
            ("^(|x)$", "", "y"),
        ];
        for (posix, matching, other) in cases {
            let pattern = RegexPattern::new(posix, false).unwrap();
            assert!(pattern.matches(matching) && !pattern.matches(other), "{posix}");
        }
    }

    #[test]
    fn a_pattern_that_would_make_an_engine_backtrack_ends() {
        assert!(!RegexPattern::new("^(a+)+$", false).unwrap().matches(&format!("{}b", "a".repeat(10_000))));
    }
}
