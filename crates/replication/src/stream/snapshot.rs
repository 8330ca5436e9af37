//! Downloading a snapshot: resumed after a cut, never joined from two files, and checked against its published MD5.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use md5::{Digest as _, Md5};
use osmtide_formats::limits::{self, Limit};
use osmtide_formats::{Disk, RealDisk, StateFile, Stored, if_present, require_free_disk};
use osmtide_model::{Error, ErrorKind, Progress, Result, StreamUrl, redact};
use serde::{Deserialize, Serialize};
use ureq::Body;
use ureq::http::Response;
use url::Url;

use super::http::{Http, header};
use super::transport::read_within;
use super::{Fault, Stream, StreamOptions};
use crate::SystemClock;

/// A file behind an HTTP or HTTPS URL.
#[derive(Debug)]
pub struct RemoteFile {
    /// Without credentials.
    url: Url,
    http: Arc<Http>,
    /// Its folder, as something that knows how to try a file again.
    folder: Stream,
}

/// All that tells one day's file from the next one's behind the same URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Edition {
    /// The path after redirects. The host may be any mirror, and the query a signature.
    path: String,
    length: Option<u64>,
    etag: Option<String>,
    last_modified: Option<String>,
    md5: Option<String>,
}

impl Stored for Edition {
    const FORMAT: u32 = 1;
    const WHAT: &str = "the record of a download";
    const REMEDY: &str = "remove it, and the download starts again";
}

impl Edition {
    /// A name and a length are not enough to know a file by.
    fn can_be_resumed(&self) -> bool {
        self.etag.is_some() || self.last_modified.is_some() || self.md5.is_some()
    }
}

impl RemoteFile {
    /// Whether a person means a URL by this, and not a file.
    pub fn is_url(text: &str) -> bool {
        ["http://", "https://"]
            .iter()
            .any(|scheme| text.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme)))
    }

    /// The file at `address`. Nothing is requested yet.
    pub fn new(address: &str, options: &StreamOptions) -> Result<Self> {
        let refuse = |error| Error::usage(format_args!("{} is not a URL: {error}", redact(address)));
        let mut url = Url::parse(address).map_err(refuse)?;
        let http = Arc::new(Http::new(url.clone(), options)?);
        let _has_host = url.set_username("").and(url.set_password(None));
        let folder = StreamUrl::new(url.join(".").as_ref().unwrap_or(&url).as_str());
        let folder = Stream::new(folder, http.clone(), Arc::new(SystemClock), options);
        Ok(Self { url, http, folder })
    }

    /// Its URL without credentials.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        let last = self.url.path_segments().and_then(Iterator::last);
        last.filter(|name| !name.is_empty()).unwrap_or("download")
    }

    /// Its size, if the server tells.
    pub fn length(&self) -> Result<Option<u64>> {
        self.retrying(|| Ok(total_length(&self.open(&self.url, Some("bytes=0-0"))?.0)))
    }

    /// All of a small file.
    pub fn read(&self, limit: Limit) -> Result<Vec<u8>> {
        self.retrying(|| Ok(read_within(self.http.paced(self.open(&self.url, None)?.0), limit)?))
    }

    /// The bytes that an earlier download to `target` left, whole or not.
    pub fn bytes_at_hand(target: &Path) -> u64 {
        target.metadata().or_else(|_| part_of(target).metadata()).map_or(0, |file| file.len())
    }

    /// Downloads it to `target`, which appears whole or not at all. What an earlier call left of the same file is used.
    pub fn download(&self, target: &Path, progress: &Progress) -> Result<()> {
        let part = part_of(target);
        let record = StateFile::new(Arc::new(RealDisk), part.with_added_extension("json"));
        let mut most_so_far = 0;
        // Attempts are counted from the last one that got further, so a poor line takes long but gets there.
        while let Err(error) = self.retrying(|| self.fetch_rest(&part, &record, progress)) {
            let length = part.metadata().map_or(0, |file| file.len());
            let got_further = length > most_so_far && record.load()?.is_some_and(|edition| edition.can_be_resumed());
            if error.kind() != ErrorKind::Network || self.folder.options.retries == 0 || !got_further {
                return Err(error);
            }
            most_so_far = length;
        }
        let placed = RealDisk.rename(&part, target).and_then(|()| RealDisk.sync_folder_of(target));
        placed.map_err(|error| Error::io("write", target, error))?;
        if_present(fs::remove_file(record.path()), "remove", record.path()).map(drop)
    }

    fn fetch_rest(&self, part: &Path, record: &StateFile<Edition>, progress: &Progress) -> Result<(), Fault> {
        let earlier = record.load().ok().flatten().filter(Edition::can_be_resumed);
        let at_hand = earlier.as_ref().and_then(|_| part.metadata().ok()).map_or(0, |file| file.len());
        // The last byte is asked for again, so that the range is never empty.
        let mut start = at_hand.saturating_sub(1);
        let (mut response, mut edition) = self.open_edition(start)?;
        if start > 0 && (earlier.as_ref() != Some(&edition) || range_start(&response) != Some(start)) {
            tracing::warn!("{} has changed or cannot be resumed, so its download starts again", self.url);
            start = 0;
            if response.status() != 200 {
                (response, edition) = self.open_edition(start)?;
            }
        }
        require_free_disk(&part.with_file_name("."), edition.length.unwrap_or_default().saturating_sub(at_hand))?;

        let unwritable = |error| Error::io("write", part, error);
        let mut file = File::options().append(true).create(true).open(part).map_err(unwritable)?;
        // In this order, so that the record never vouches for another edition's bytes.
        file.set_len(start).and_then(|()| file.sync_all()).map_err(unwritable)?;
        record.save(&edition)?;
        let mut body = self.http.paced(response);
        let mut buffer = vec![0; 1 << 18];
        let mut done = start;
        loop {
            let count = body.read(&mut buffer).map_err(|error| Error::new(ErrorKind::Network, error))?;
            if count == 0 {
                break;
            }
            file.write_all(&buffer[..count]).map_err(unwritable)?;
            done += count as u64;
            progress.report("download", done, edition.length.unwrap_or_default());
        }
        file.sync_all().map_err(unwritable)?;
        if edition.length.is_some_and(|length| length != done) {
            return Err(Error::new(ErrorKind::Network, format_args!("the transfer ended after {done} bytes")).into());
        }
        self.check(part, &edition).inspect_err(|_| drop(fs::remove_file(part))).map_err(Fault::from)
    }

    fn check(&self, part: &Path, edition: &Edition) -> Result<()> {
        let Some(published) = &edition.md5 else {
            tracing::warn!("{} has no published MD5, so only its length was checked", self.url);
            return Ok(());
        };
        let found = md5_of(part).map_err(|error| Error::io("read", part, error))?;
        if found == *published {
            return Ok(());
        }
        let message = format!("its MD5 is {found}, and the published one is {published}, so it was thrown away");
        Err(Error::new(ErrorKind::Unreadable, message))
    }

    fn open_edition(&self, start: u64) -> Result<(Response<Body>, Edition), Fault> {
        let range = (start > 0).then(|| format!("bytes={start}-"));
        let (response, url) = match self.open(&self.url, range.as_deref()) {
            // Today's file is shorter than what there is of yesterday's.
            Err(fault) if start > 0 && fault.error.kind() == ErrorKind::NoStream => self.open(&self.url, None),
            opened => opened,
        }?;
        let text = |name| header(&response, name).map(str::to_owned);
        let edition = Edition {
            path: url.path().to_owned(),
            length: total_length(&response),
            etag: text("etag"),
            last_modified: text("last-modified"),
            md5: self.published_md5(&url)?,
        };
        Ok((response, edition))
    }

    /// That of the dated name comes first, since the one of `-latest` may already be tomorrow's.
    fn published_md5(&self, found_at: &Url) -> Result<Option<String>, Fault> {
        for mut url in [found_at, &self.url].into_iter().filter(|url| url.query().is_none()).cloned() {
            url.set_path(&format!("{}.md5", url.path()));
            let opened = match self.http.open_url(url, ".md5", None) {
                Err(fault) if !fault.error.kind().is_temporary() => None,
                opened => opened?,
            };
            let Some((response, _)) = opened else { continue };
            let bytes = read_within(self.http.paced(response), limits::STATE)?;
            let text = String::from_utf8_lossy(&bytes);
            let is_md5 = |word: &&str| word.len() == 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            let md5 = text.split_whitespace().find(is_md5);
            let md5 = md5.ok_or_else(|| Error::new(ErrorKind::Unreadable, "its .md5 file holds no MD5"))?;
            return Ok(Some(md5.to_ascii_lowercase()));
        }
        Ok(None)
    }

    fn open(&self, url: &Url, range: Option<&str>) -> Result<(Response<Body>, Url), Fault> {
        let opened = self.http.open_url(url.clone(), self.name(), range)?;
        opened.ok_or_else(|| Error::usage("the server has no such file").into())
    }

    fn retrying<T>(&self, attempt: impl Fn() -> Result<T, Fault>) -> Result<T> {
        self.folder.fetch(self.name(), attempt)
    }
}

fn part_of(target: &Path) -> PathBuf {
    target.with_added_extension("part")
}

/// The size of the whole file, of which the answer may hold a range.
fn total_length(response: &Response<Body>) -> Option<u64> {
    match header(response, "content-range") {
        Some(range) => range.rsplit_once('/')?.1.parse().ok(),
        None => response.body().content_length(),
    }
}

fn range_start(response: &Response<Body>) -> Option<u64> {
    header(response, "content-range")?.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}

fn md5_of(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut md5 = Md5::new();
    let mut buffer = vec![0; 1 << 18];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(md5.finalize())),
            count => md5.update(&buffer[..count]),
        }
    }
}
