//! The followers' folders under `/files/NAME/`, and nothing outside them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Request, Response, StatusCode};
use osmtide_model::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tower_http::services::ServeFile;

use super::html::{self, Escaped, UNKNOWN};
use super::server::{HTML, ResponseBody, TEXT, boxed, respond};
use crate::sizes::format_bytes;
use crate::task::Public;

pub(super) const PREFIX: &str = "/files/";
/// The names on one page of a listing.
const LISTED: usize = 1000;
/// Small, since each slow download holds a few.
const CHUNK: usize = 32 << 10;
const IN_A_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The public files of each follower that has some.
pub(super) struct Folders(pub(super) HashMap<String, Public>);

/// What a path names.
pub(super) enum FoundPath {
    File(PathBuf),
    /// A listing, or the way to one.
    Answer(Response<ResponseBody>),
}

impl Folders {
    pub(super) fn is_listed(&self, follower: &str) -> bool {
        self.0.get(follower).is_some_and(|public| public.is_listed)
    }

    /// What this URL names, if it may be served. It waits for the disk.
    pub(super) fn find(&self, path: &str, query: Option<&str>) -> Option<FoundPath> {
        let within = percent_decode_str(path.strip_prefix(PREFIX)?).decode_utf8().ok()?;
        let (name, rest) = within.split_once('/').unwrap_or((&within, ""));
        let public = self.0.get(name)?;
        let found = resolve(public, Path::new(rest));
        if found.as_ref().is_some_and(|found| found.is_file()) {
            return found.map(FoundPath::File);
        }
        // A follower that has not run yet has no folder, and its link must work all the same.
        if !public.is_listed || (found.is_none() && !rest.is_empty()) {
            return None;
        }
        if !path.ends_with('/') {
            let mut response = respond(StatusCode::PERMANENT_REDIRECT, TEXT, "");
            let location = HeaderValue::try_from(format!("./{}/", path.rsplit('/').next()?)).ok()?;
            response.headers_mut().insert(header::LOCATION, location);
            return Some(FoundPath::Answer(response));
        }
        let after = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).find(|(key, _)| key == "after");
        let page = listing(public, &within, Path::new(rest), &after.unwrap_or_default().1);
        Some(FoundPath::Answer(respond(StatusCode::OK, HTML, page)))
    }
}

/// The real path of a public file or folder.
fn resolve(public: &Public, within: &Path) -> Option<PathBuf> {
    // A leading dot is `..`, a follower's state, or a draft that is still being written.
    let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    if is_hidden(within) || within.has_root() {
        return None;
    }
    let folder = public.folder.canonicalize().ok()?;
    let path = folder.join(within).canonicalize().ok()?;
    let real = path.strip_prefix(&folder).ok().filter(|real| !is_hidden(real))?;
    let is_public = match public.endings {
        _ if real.as_os_str().is_empty() => true,
        Some(endings) => real.iter().count() == 1 && endings.contains(&real.extension()?.to_str()?) && path.is_file(),
        None => path.is_file() || path.is_dir(),
    };
    is_public.then_some(path)
}

/// The first names of a folder that come after `after`.
fn listing(public: &Public, title: &str, within: &Path, after: &str) -> String {
    let mut names = BTreeSet::new();
    let mut has_more = false;
    for entry in std::fs::read_dir(public.folder.join(within)).into_iter().flatten().flatten() {
        names.extend(
            entry.file_name().into_string().ok().filter(|name| name.as_str() > after && !name.starts_with('.')),
        );
        if names.len() > LISTED {
            names.pop_last();
            has_more = true;
        }
    }
    let row = |name: &String| {
        let file = resolve(public, &within.join(name))?.metadata().ok()?;
        let slash = if file.is_dir() { "/" } else { "" };
        Some([
            format!(r#"<a href="{}{slash}">{}{slash}</a>"#, utf8_percent_encode(name, IN_A_LINK), Escaped(name)),
            if file.is_dir() { UNKNOWN.to_owned() } else { format_bytes(file.len()) },
            Timestamp::from(file.modified().ok()?).to_string(),
        ])
    };
    let up = if within.as_os_str().is_empty() { r#"<a href="../../">status</a>"# } else { r#"<a href="../">up</a>"# };
    let mut page = html::start(title, "") + &format!("<header><h1>{}</h1><p>{up}</p></header><main>", Escaped(title));
    let rows = Vec::from_iter(names.iter().filter_map(row));
    html::table(&mut page, "Files", ["Name", "Size", "Written"], rows.into_iter()).expect("a string takes any text");
    if let Some(last) = names.last().filter(|_| has_more) {
        page += &format!(r#"<p><a href="?after={}">more</a></p>"#, utf8_percent_encode(last, IN_A_LINK));
    }
    page + "</main></body></html>"
}

/// The file, or the part of it that is asked for. Its length and validators are those of the open file, which a rename
/// cannot change under the client.
pub(super) async fn send(path: &Path, mut request: Request<()>) -> Option<Response<ResponseBody>> {
    let mut file = ServeFile::new(path).with_buf_chunk_size(CHUNK).ignore_multi_range_requests(true);
    let mut response = file.try_call(request.clone()).await.ok()?;
    if response.status() == StatusCode::RANGE_NOT_SATISFIABLE && widen_range(request.headers_mut()) {
        response = file.try_call(request.clone()).await.ok()?;
    }
    // A download that is resumed after the file was replaced must start again.
    if let Some(known) = request.headers_mut().remove(header::IF_RANGE)
        && [header::ETAG, header::LAST_MODIFIED].iter().all(|name| response.headers().get(name) != Some(&known))
    {
        request.headers_mut().remove(header::RANGE);
        response = file.try_call(request).await.ok()?;
    }
    // A date counts whole seconds, so it would also vouch for another file of this same second.
    let age = tokio::fs::metadata(path).await.ok().and_then(|file| file.modified().ok()?.elapsed().ok());
    if age.is_none_or(|age| age < Duration::from_secs(1)) {
        response.headers_mut().remove(header::LAST_MODIFIED);
    }
    if let Some(known) = content_type(path).filter(|_| response.status().is_success()) {
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(known));
    }
    Some(response.map(boxed))
}

/// Restates a range that `ServeFile` refuses and HTTP answers with the whole file, and tells whether this is one. Readers
/// of Parquet ask for the last bytes without knowing how many there are.
fn widen_range(headers: &mut HeaderMap) -> bool {
    let range = headers.get(header::RANGE).and_then(|range| range.to_str().ok()).unwrap_or_default();
    let Some(bytes) = range.strip_prefix("bytes=") else {
        return headers.remove(header::RANGE).is_some();
    };
    let is_suffix = bytes.strip_prefix('-').is_some_and(|count| matches!(count.parse::<u64>(), Ok(1..)));
    if is_suffix {
        headers.insert(header::RANGE, HeaderValue::from_static("bytes=0-"));
    }
    is_suffix
}

/// For the endings that osmtide writes. Any other has the usual type of its ending.
fn content_type(path: &Path) -> Option<&'static str> {
    Some(match path.extension()?.to_str()? {
        "txt" | "tiles" | "gap" | "opl" | "poly" | "md5" | "sha256" => TEXT,
        "adiff" | "osc" | "osm" => "application/xml",
        "atom" => "application/atom+xml",
        "jsonl" => "application/x-ndjson",
        "gz" => "application/gzip",
        "parquet" => "application/vnd.apache.parquet",
        "pbf" => "application/octet-stream",
        _ => return None,
    })
}
