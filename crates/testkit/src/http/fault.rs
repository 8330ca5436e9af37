//! What a server can do in place of sending a file.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use super::Request;
use crate::stream::gzip;

const PAGE: &[u8] = b"<!DOCTYPE html>\n<html><body><h1>Please sign in</h1></body></html>\n";

/// One way for an answer to depart from the plain file.
#[derive(Clone, Debug)]
pub enum Fault {
    /// This status, with an HTML page.
    Status(u16),
    /// This status, with this value for `Retry-After`.
    RetryAfter(u16, String),
    /// A TCP reset instead of an answer.
    Reset,
    /// Half of the promised body, then the connection closes.
    ShortBody,
    /// No answer until the client hangs up.
    Stall,
    /// Half of the promised body, then nothing until the client hangs up.
    StallInBody,
    /// The range that was asked for.
    Ranges,
    /// Half of the range that was asked for, then the connection closes.
    RangesThenCut,
    /// The right answer, late.
    Delay(Duration),
    /// 200 with an HTML page.
    Html,
    /// 200 with no bytes.
    Empty,
    /// 200 with these bytes.
    Bytes(Vec<u8>),
    /// 302 to this URL.
    Redirect(String),
    /// 301 to the same path under this URL, which ends in a slash.
    MovedTo(String),
    /// The file as it is, with `Content-Encoding: gzip`.
    LabelledGzip,
    /// The file compressed once more, with `Content-Encoding: gzip`.
    EncodedGzip,
    /// 403 unless the request has this `name=value` among its cookies.
    NeedsCookie(String),
    /// The right answer, with this value for `Set-Cookie`.
    SetsCookie(String),
    /// The right answer, after the server has put this text in this file, with the request's cookie set again.
    EchoesCookieAfterWriting(PathBuf, String),
    /// As S3 refuses: 403 with this code in XML, in place of a 404.
    Bucket(&'static str),
}

/// How much of an answer is sent, and what follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    Whole,
    HalfThenClose,
    HalfThenStall,
    Reset,
    Stall,
}

pub(super) struct Answer {
    status: u16,
    header: Option<(&'static str, String)>,
    body: Vec<u8>,
    pub delivery: Delivery,
}

impl Answer {
    /// The plain answer, given the file if there is one.
    pub fn of(file: Option<Vec<u8>>) -> Self {
        file.map_or_else(|| Self::page(404), |body| Self { status: 200, header: None, body, delivery: Delivery::Whole })
    }

    fn page(status: u16) -> Self {
        let header = Some(("Content-Type", "text/html".to_owned()));
        Self { status, header, body: PAGE.to_vec(), delivery: Delivery::Whole }
    }

    fn with(self, name: &'static str, value: impl Into<String>) -> Self {
        Self { header: Some((name, value.into())), ..self }
    }

    fn ranged(self, request: &Request) -> Self {
        let range = request.header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let Some((first, last)) = range.filter(|_| self.status == 200) else { return self };
        let length = self.body.len();
        let first: usize = first.parse().unwrap();
        let last = last.parse().unwrap_or(length - 1);
        let Some(body) = self.body.get(first..=last).map(Vec::from) else { return Self::page(416) };
        Self { status: 206, body, ..self }.with("Content-Range", format!("bytes {first}-{last}/{length}"))
    }

    /// The bytes that go on the wire.
    pub fn bytes(&self, request: &Request) -> Vec<u8> {
        let header = self.header.as_ref().map(|(name, value)| format!("{name}: {value}\r\n")).unwrap_or_default();
        let head = format!("HTTP/1.1 {} Test\r\nContent-Length: {}\r\n{header}\r\n", self.status, self.body.len());
        let length = match self.delivery {
            Delivery::Reset | Delivery::Stall => return Vec::new(),
            _ if request.method == "HEAD" => 0,
            Delivery::Whole => self.body.len(),
            Delivery::HalfThenClose | Delivery::HalfThenStall => self.body.len() / 2,
        };
        [head.as_bytes(), &self.body[..length]].concat()
    }
}

impl Fault {
    pub(super) fn distort(self, plain: Answer, request: &Request) -> Answer {
        match self {
            Self::Status(status) => Answer::page(status),
            Self::RetryAfter(status, value) => Answer::page(status).with("Retry-After", value),
            Self::Reset => Answer { delivery: Delivery::Reset, ..plain },
            Self::ShortBody => Answer { delivery: Delivery::HalfThenClose, ..plain },
            Self::Ranges => plain.ranged(request),
            Self::RangesThenCut => Answer { delivery: Delivery::HalfThenClose, ..plain.ranged(request) },
            Self::Stall => Answer { delivery: Delivery::Stall, ..plain },
            Self::StallInBody => Answer { delivery: Delivery::HalfThenStall, ..plain },
            Self::Delay(duration) => {
                thread::sleep(duration);
                plain
            }
            Self::Html => Answer::page(200),
            Self::Empty => Answer::of(Some(Vec::new())),
            Self::Bytes(bytes) => Answer::of(Some(bytes)),
            Self::Redirect(url) => Answer::page(302).with("Location", url),
            Self::MovedTo(url) => Answer::page(301).with("Location", url + &request.path),
            Self::LabelledGzip => plain.with("Content-Encoding", "gzip"),
            Self::EncodedGzip => Answer { body: gzip(&plain.body), ..plain }.with("Content-Encoding", "gzip"),
            Self::SetsCookie(cookie) => plain.with("Set-Cookie", cookie),
            Self::EchoesCookieAfterWriting(file, text) => {
                std::fs::write(file, text).unwrap();
                plain.with("Set-Cookie", format!("{}; Path=/", request.header("cookie").unwrap_or_default()))
            }
            Self::Bucket(code) if plain.status == 404 => {
                let body = format!("<?xml version=\"1.0\"?>\n<Error><Code>{code}</Code><Message>No</Message></Error>");
                Answer { status: 403, body: body.into(), ..plain }.with("Content-Type", "application/xml")
            }
            Self::Bucket(_) => plain,
            Self::NeedsCookie(cookie) => {
                let sent = request.header("cookie").is_some_and(|all| all.split(';').any(|one| one.trim() == cookie));
                if sent { plain } else { Answer::page(403) }
            }
        }
    }
}
