//! Finding the word that a misspelt one stands for.

use crate::Error;

/// How alike two words must be for one to count as a misspelling of the other.
const LIKENESS: f64 = 0.85;

/// The known word that `word` most likely stands for, if any is close. Case, `_` and `-` do not count.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = letters(word);
    let scored = known.into_iter().map(|candidate| (likeness(&word, &letters(candidate)), candidate));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|&(score, _)| score > LIKENESS).map(|(_, candidate)| candidate)
}

/// The hint for an unknown key: the nearest right one, or else all of them, each once.
pub fn key_hint<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut keys: Vec<&str> = Vec::new();
    for candidate in known {
        if !keys.contains(&candidate) {
            keys.push(candidate);
        }
    }
    match nearest(key, keys.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the keys here are {}", keys.join(", ")),
    }
}

/// The error for a message of serde. Where that lists the keys or values that are known, the hint names the nearest.
pub fn explain_unknown(message: &str) -> Error {
    let Some((what, known)) = message.rsplit_once("`, expected ").filter(|_| message.starts_with("unknown ")) else {
        return Error::input(message);
    };
    let word = what.split_once('`').map_or("", |(_, word)| word);
    let known = Vec::from_iter(known.split('`').skip(1).step_by(2));
    let hint = match nearest(word, known.iter().copied()) {
        None if what.starts_with("unknown variant") => format!("give one of {}", known.join(", ")),
        _ => key_hint(word, known),
    };
    Error::input(format_args!("{what}`")).with_hint(hint)
}

fn letters(word: &str) -> String {
    word.to_lowercase().replace(['_', '-', ' '], "")
}

/// Jaro-Winkler misses a slip in a short word, and a word that lacks its first part.
fn likeness(word: &str, known: &str) -> f64 {
    let one_slip = word.len() >= 3 && strsim::osa_distance(word, known) == 1;
    let is_ending = word.len().min(known.len()) >= 4 && (known.ends_with(word) || word.ends_with(known));
    let floor = match (one_slip, is_ending) {
        (true, _) => 0.95,
        (false, true) => 0.9,
        (false, false) => 0.0,
    };
    strsim::jaro_winkler(word, known).max(floor)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [&str; 6] = ["maxheight", "maxweight", "kind", "max_lag", "interval", "kind"];

    #[test]
    fn a_slip_finds_its_key() {
        for (typed, meant) in [
            ("max_height", "maxheight"),
            ("height", "maxheight"),
            ("weight", "maxweight"),
            ("iknd", "kind"),
            ("Max-Lag", "max_lag"),
            ("intervall", "interval"),
        ] {
            assert_eq!(key_hint(typed, KEYS), format!("did you mean `{meant}`?"));
        }
    }

    #[test]
    fn a_strange_key_gets_each_right_one_once() {
        assert_eq!(key_hint("colour", KEYS), "the keys here are maxheight, maxweight, kind, max_lag, interval");
    }
}
