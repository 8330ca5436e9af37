//! Keeping credentials out of text that reaches a terminal, a log, the page or a webhook.

use std::ops::Range;

/// How the name of a setting that holds a credential ends, as in `PGPASSWORD`, `access_token` or `X-Amz-Signature`.
const SECRET_NAMES: [&str; 10] =
    ["password", "passwd", "token", "secret", "signature", "api_key", "apikey", "access_key", "?key", "&key"];

/// The text without any address's `user:password@`, and without the value of a setting like `password=` or of a header
/// like `Authorization:`.
///
/// It errs towards hiding, since a password that was not percent-encoded can hold a slash, an `@` or a space.
pub fn redact(text: &str) -> String {
    let clean: String = text.split_inclusive('\n').map(without_logins).collect();
    let clean: String = clean.split_inclusive(char::is_whitespace).map(without_bare_login).collect();
    let clean = SECRET_NAMES.iter().fold(clean, |clean, name| hide_values(&clean, name, setting));
    let clean = hide_values(&clean, "authorization:", header);
    hide_values(&clean, "cookie:", cookie)
}

/// Whether what follows a URL's `://` starts with `user:password`, and not with `host:port`.
pub(crate) fn starts_with_password(rest: &str) -> bool {
    let authority = rest.split(|next: char| next == '/' || next.is_whitespace()).next().unwrap_or_default();
    let Some((_, after_colon)) = authority.split_once(':').filter(|_| !authority.starts_with('[')) else {
        return false;
    };
    let port = after_colon.trim_end_matches(|last: char| last.is_ascii_punctuation());
    !port.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_logins(line: &str) -> String {
    let mut parts = line.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for rest in parts {
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        let end = word.rfind('@').or_else(|| rest.find('@').filter(|_| starts_with_password(rest)));
        let is_login = |&end: &usize| rest[..end].contains(':') || !rest[..end].contains('/');
        clean.extend(["://", &rest[end.filter(is_login).map_or(0, |end| end + 1)..]]);
    }
    clean
}

/// For `me:secret@host`, an address without its scheme. A tag like `contact:email=me@example.org` is none.
fn without_bare_login(word: &str) -> String {
    let at_host = word.rsplit_once('@').filter(|(_, host)| !host.trim().is_empty());
    let login = at_host.and_then(|(login, host)| Some((login.split_once(':')?, host)));
    match login {
        Some(((user, password), host)) if !word.contains("://") && !user.contains('=') && !password.contains('=') => {
            format!("{user}:***@{host}")
        }
        _ => word.to_owned(),
    }
}

/// `value_in` is given the text after each `name`, and tells where a value stands in it.
fn hide_values(text: &str, name: &str, value_in: fn(&str) -> Option<Range<usize>>) -> String {
    let lower = text.to_ascii_lowercase();
    let mut clean = String::new();
    let mut done = 0;
    for (found, _) in lower.match_indices(name) {
        let after = found + name.len();
        if found >= done
            && let Some(value) = value_in(&text[after..])
        {
            clean.extend([&text[done..after + value.start], "***"]);
            done = after + value.end;
        }
    }
    clean + &text[done..]
}

/// `=value`, or `": "value"` as in JSON.
fn setting(rest: &str) -> Option<Range<usize>> {
    let in_json = || rest.strip_prefix("\":").filter(|value| value.trim_start_matches(' ').starts_with('"'));
    let value = rest.trim_start_matches(' ').strip_prefix('=').or_else(in_json)?.trim_start_matches(' ');
    let start = rest.len() - value.len();
    Some(start..start + value_length(value))
}

/// The rest of the line.
fn header(rest: &str) -> Option<Range<usize>> {
    let line = rest.split(['\n', '\r']).next()?;
    Some(line.find(|first| first != ' ')?..line.len())
}

/// A header that starts with `name=`, unlike the words after a file named `geofabrik.cookie`.
fn cookie(rest: &str) -> Option<Range<usize>> {
    header(rest).filter(|value| rest[value.clone()].split(' ').next().is_some_and(|word| word.contains('=')))
}

/// A value ends at its closing quote, or else at a space or `&`. A backslash takes the next character in.
fn value_length(value: &str) -> usize {
    let mut characters = value.char_indices().peekable();
    let quote = characters.next_if(|(_, first)| matches!(first, '\'' | '"')).map(|(_, quote)| quote);
    while let Some((at, character)) = characters.next() {
        match quote {
            _ if character == '\\' => drop(characters.next()),
            Some(quote) if character == quote => return at + 1,
            None if character.is_whitespace() || character == '&' => return at,
            _ => {}
        }
    }
    value.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_the_rest_stays() {
        assert_eq!(redact("cannot reach postgres://me:p@s/s@db/osm now"), "cannot reach postgres://db/osm now");
        assert_eq!(redact("host=db PASSWORD='a b' user=é"), "host=db PASSWORD=*** user=é");
        assert_eq!(redact("postgres://db/?password=x&port=1"), "postgres://db/?password=***&port=1");
        assert_eq!(redact("http://me:se cret@host/ or ftp://token@b/"), "http://host/ or ftp://b/");
        assert_eq!(redact("no folder me:secret@host/x"), "no folder me:***@host/x");
        assert_eq!(redact(r"password = 'a\' b' port=1"), "password = *** port=1");
    }

    #[test]
    fn what_a_verbose_client_prints_loses_its_tokens() {
        for (text, clean) in [
            ("> Authorization: Bearer a.b\r\n> Accept: */*", "> Authorization: ***\r\n> Accept: */*"),
            ("< set-cookie: login=a; Path=/\nfailed", "< set-cookie: ***\nfailed"),
            ("POST /v1?key=a&token=b&thread=1 failed", "POST /v1?key=***&token=***&thread=1 failed"),
            ("+ AWS_SECRET_ACCESS_KEY=a aws s3 cp", "+ AWS_SECRET_ACCESS_KEY=*** aws s3 cp"),
            (r#"{"client_secret": "a b", "id": 1}"#, r#"{"client_secret": ***, "id": 1}"#),
        ] {
            assert_eq!(redact(text), clean);
            assert_eq!(redact(clean), clean);
        }
    }

    #[test]
    fn text_without_credentials_stays_whole() {
        for text in [
            "write to me@example.org",
            "https://example.org/@me/a",
            "http://host:80: refused, so write to me@example.org",
            "contact:email=me@example.org n1@role:a",
            "the password is wrong; put user:password@ in the URL",
            "geofabrik.cookie: No such file or directory",
            "neither a URL nor key=value words",
            r#"unknown key "token": remove it"#,
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
