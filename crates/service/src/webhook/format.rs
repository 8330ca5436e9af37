//! An alert or a watch's news as each chat service takes it. Both can quote OSM text, which must neither ping nor format.

use osmtide_model::{Sequence, Timestamp};
use serde_json::{Value, json};

use crate::board::Alert;

/// Within every service's limit: Discord takes 2,000 characters, a Slack block 3,000 and ntfy 4,096 bytes.
const MOST_BYTES: usize = 1900;
/// Discord's flag for a message whose links show no preview.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

/// What a webhook's URL expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum WebhookFormat {
    /// All fields of the alert
    Json,
    /// An incoming webhook of Slack
    Slack,
    /// A webhook of Discord
    Discord,
    /// An incoming webhook of Google Chat
    #[value(name = "google_chat", aliases = ["google-chat", "googlechat"])]
    GoogleChat,
    /// A topic of ntfy
    Ntfy,
}

/// An alert that has fired or ended.
pub(crate) struct AlertMessage<'a> {
    pub(crate) alert: &'a Alert,
    pub(crate) is_firing: bool,
    pub(crate) replica: &'a str,
    pub(crate) sequence: Option<Sequence>,
    pub(crate) time: Timestamp,
}

pub(super) struct Message {
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: String,
}

impl WebhookFormat {
    pub(super) fn message(self, notice: &AlertMessage<'_>) -> Message {
        let (priority, tag) = match (notice.is_firing, notice.alert.kind.is_critical()) {
            (true, true) => ("high", "rotating_light"),
            (true, false) => ("default", "warning"),
            (false, _) => ("low", "white_check_mark"),
        };
        self.wrap(&notice.title(), notice.text(), notice.json(), [priority, tag])
    }

    /// What a watch has to tell.
    pub(super) fn news(self, watch: &str, text: &str, mut document: Value) -> Message {
        let text = format!("osmtide, {watch}: {text}");
        document["text"] = without_markup(&text).into();
        self.wrap(watch, text, document, ["default", "pencil2"])
    }

    /// `title` must be safe in a header.
    fn wrap(self, title: &str, mut text: String, document: Value, ntfy_marks: [&str; 2]) -> Message {
        if text.len() > MOST_BYTES {
            text.truncate(text.floor_char_boundary(MOST_BYTES));
            text.push('…');
        }
        let document = match self {
            Self::Json => document,
            Self::Slack => for_slack(&text),
            Self::Discord => {
                json!({"content": fenced(&text), "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS})
            }
            Self::GoogleChat => json!({"text": fenced(&text)}),
            Self::Ntfy => return for_ntfy(title, text, ntfy_marks),
        };
        Message { headers: vec![("Content-Type", "application/json".to_owned())], body: document.to_string() }
    }
}

impl AlertMessage<'_> {
    /// It has only the letters of an alert's and a follower's name, so it is safe in a header.
    fn title(&self) -> String {
        let name = self.alert.kind.name();
        self.alert.follower.as_ref().map_or_else(|| name.to_owned(), |follower| format!("{name} ({follower})"))
    }

    fn line(&self) -> String {
        let what = if self.is_firing { &self.alert.reason } else { "resolved" };
        format!("osmtide, {}: {}: {what}", self.replica, self.title())
    }

    fn text(&self) -> String {
        let mut text = self.line();
        text.extend(self.alert.hint.as_ref().filter(|_| self.is_firing).map(|hint| format!("\nHint: {hint}")));
        text
    }

    fn json(&self) -> Value {
        let mut document = self.alert.json();
        document["status"] = if self.is_firing { "firing" } else { "resolved" }.into();
        document["replica"] = self.replica.into();
        document["sequence"] = self.sequence.map(|sequence| sequence.0).into();
        document["time"] = String::from(self.time).into();
        document["text"] = without_markup(&self.line()).into();
        document
    }
}

/// The body is the message, and is plain text unless a header asks for Markdown.
fn for_ntfy(title: &str, text: String, [priority, tag]: [&str; 2]) -> Message {
    let headers = vec![
        ("Content-Type", "text/plain; charset=utf-8".to_owned()),
        ("Title", format!("osmtide: {title}")),
        ("Priority", priority.to_owned()),
        ("Tags", tag.to_owned()),
    ];
    Message { headers, body: text }
}

/// `text` is what a notification shows. The block has a look-alike for `&`, since escapes could take it past its limit.
fn for_slack(text: &str) -> Value {
    let block = json!({"type": "plain_text", "text": inert(text).replace('&', "＆"), "emoji": false});
    json!({
        "text": without_markup(text).replace('@', "＠"),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": [{"type": "section", "text": block}],
    })
}

/// Slack, and services that take its messages, read angle brackets as links and mentions.
fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// With look-alikes for all that starts a mention, a link or code. Google Chat has no way to escape them.
fn inert(text: &str) -> String {
    text.replace('<', "‹").replace('>', "›").replace('@', "＠").replace('`', "'")
}

/// A block of code, in which no other markup counts.
fn fenced(text: &str) -> String {
    format!("```\n{}\n```", inert(text))
}
