//! A Netscape cookie jar, as curl and pyosmium keep it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use osmtide_formats::{Draft, RealDisk, text_file};
use osmtide_model::{Error, Result, warn_once};
use url::Url;

const MEBIBYTES: u64 = 16;

/// A jar that another program may renew at any time. So it is read for each request, and that program's word counts.
pub(super) struct Jar {
    path: PathBuf,
    contents: Mutex<JarContents>,
}

struct JarContents {
    /// The file as it was last read or written.
    on_disk: String,
    /// Its lines, kept as they are so that saving a renewed cookie changes nothing else.
    lines: Vec<String>,
}

struct Cookie<'a> {
    domain: &'a str,
    subdomains: bool,
    path: &'a str,
    secure: bool,
    name: &'a str,
    value: &'a str,
}

impl<'a> Cookie<'a> {
    /// The expiry is left to the server, whose answer names the cause better than a missing cookie would.
    fn parse(line: &'a str) -> Option<Self> {
        let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
        let [domain, subdomains, path, secure, _expiry, name, value] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [subdomains, secure] = [subdomains, secure].map(|flag| flag.eq_ignore_ascii_case("TRUE"));
        let can_be_sent = [name, value].concat().bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        (can_be_sent && !domain.starts_with('#')).then_some(Self { domain, subdomains, path, secure, name, value })
    }

    fn pair(&self) -> String {
        format!("{}={}", self.name, self.value)
    }

    fn is_for_host(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let domain = self.domain.to_ascii_lowercase();
        // Python's jar adds `.local` to a host without dots.
        let is = |domain: &str| host == domain || (self.subdomains && host.ends_with(&format!(".{domain}")));
        is(domain.trim_start_matches('.')) || domain.strip_suffix(".local") == Some(host)
    }

    fn is_for(&self, url: &Url) -> bool {
        self.is_for_host(url) && url.path().starts_with(self.path) && (!self.secure || url.scheme() == "https")
    }
}

impl JarContents {
    fn read(path: &Path) -> Result<Self> {
        let on_disk = text_file::read(path, MEBIBYTES)?;
        let lines: Vec<String> = on_disk.lines().map(str::to_owned).collect();
        let is_bad = |line: &String| !line.trim().is_empty() && !line.starts_with('#') && Cookie::parse(line).is_none();
        if let Some(at) = lines.iter().position(is_bad) {
            let message = format!("{}: line {} is not a cookie in Netscape format", path.display(), at + 1);
            return Err(Error::input(message).with_hint("a cookie has seven fields of ASCII with tabs between them"));
        }
        Ok(Self { on_disk, lines })
    }

    fn cookies(&self) -> impl Iterator<Item = Cookie<'_>> {
        self.lines.iter().filter_map(|line| Cookie::parse(line))
    }
}

impl Jar {
    pub(super) fn open(path: &Path, server: &Url) -> Result<Self> {
        let contents = JarContents::read(path)?;
        if !contents.cookies().any(|cookie| cookie.is_for_host(server)) {
            tracing::warn!("{} has no cookie for {}", path.display(), server.host_str().unwrap_or_default());
        }
        Ok(Self { path: path.to_owned(), contents: Mutex::new(contents) })
    }

    /// The newest contents. A file that is gone, bad or without cookies is being rewritten, so the last ones stay.
    fn current(&self) -> MutexGuard<'_, JarContents> {
        let mut contents = self.contents.lock().unwrap_or_else(PoisonError::into_inner);
        // A pipe, as from a password manager, gives its content only once.
        let fresh = self.path.is_file().then(|| JarContents::read(&self.path).ok()).flatten();
        if let Some(fresh) = fresh.filter(|it| it.on_disk != contents.on_disk && it.cookies().next().is_some()) {
            *contents = fresh;
        }
        contents
    }

    /// The `Cookie` header for a request.
    pub(super) fn header(&self, url: &Url) -> Option<String> {
        let contents = self.current();
        let cookies = contents.cookies().filter(|cookie| cookie.is_for(url));
        cookies.map(|cookie| cookie.pair()).reduce(|all, next| all + "; " + &next)
    }

    /// Takes a server's new value for a cookie, and saves it, unless the jar no longer has the one that was `sent`.
    pub(super) fn renew(&self, url: &Url, sent: &str, set_cookie: &str) {
        let pair = set_cookie.split(';').next().and_then(|pair| pair.trim().split_once('='));
        let Some((name, value)) = pair.filter(|(_, value)| !value.is_empty() && !value.contains('\t')) else { return };
        let mut contents = self.current();
        let is_stale = |cookie: Cookie<'_>| {
            let was_sent = sent.split("; ").any(|pair| pair == cookie.pair());
            was_sent && cookie.is_for(url) && cookie.name == name && cookie.value != value
        };
        let stale = contents.lines.iter_mut().find(|line| Cookie::parse(line).is_some_and(is_stale));
        let Some(line) = stale else { return };
        line.replace_range(line.rfind('\t').unwrap_or_default() + 1.., value);
        if let Err(error) = self.save(&mut contents) {
            warn_once(format!("the server renewed its cookie, which is not saved: {error}"));
        }
    }

    fn save(&self, contents: &mut JarContents) -> Result<()> {
        if !self.path.is_file() {
            return Ok(());
        }
        let text = contents.lines.join("\n") + "\n";
        let mut draft = Draft::create(Arc::new(RealDisk), &self.path)?;
        draft.write_all(text.as_bytes())?;
        // Other programs take no lock, so the last look comes after the slow step.
        draft.sync()?;
        if text_file::read(&self.path, MEBIBYTES).is_ok_and(|now| now == contents.on_disk) {
            draft.publish()?;
            contents.on_disk = text;
        }
        Ok(())
    }
}
