//! Telling a URL of alerts and recoveries, in order, without holding up anything else.

mod format;

use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Duration;

use osmtide_model::{Error, Result};
use osmtide_replication::{StreamOptions, post};
use serde_json::Value;
use url::Url;

use self::format::Message;
pub(crate) use self::format::{AlertMessage, WebhookFormat};
use crate::back_off::BackOff;

const QUEUE: usize = 256;
/// With the waits below, about an hour: the outage that raised the alert often cuts off the webhook too.
const ATTEMPTS: u32 = 20;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_mins(5);

/// Reads a webhook's URL. Its path is usually its secret, so no message repeats it.
pub(crate) fn webhook_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::usage("it is not an http:// or https:// URL"))
}

pub(crate) struct Webhook {
    format: WebhookFormat,
    queue: SyncSender<Message>,
}

impl Webhook {
    pub(crate) fn start(url: Url, format: WebhookFormat) -> Self {
        let (queue, messages) = mpsc::sync_channel(QUEUE);
        thread::spawn(move || messages.into_iter().for_each(|message| deliver(&url, &message, ATTEMPTS)));
        Self { format, queue }
    }

    pub(crate) fn send(&self, notice: &AlertMessage<'_>) {
        if self.queue.try_send(self.format.message(notice)).is_err() {
            tracing::warn!("a message for the webhook is dropped: {QUEUE} are waiting");
        }
    }
}

/// Sends a notice on this thread, with few attempts, for a process that may be about to end.
pub(crate) fn post_now(url: &Url, format: WebhookFormat, notice: &AlertMessage<'_>) {
    deliver(url, &format.message(notice), 4);
}

/// Makes one attempt to send what a watch has to tell.
pub(crate) fn post_news(url: &Url, format: WebhookFormat, watch: &str, text: &str, document: Value) -> Result<()> {
    attempt_to_post(url, &format.news(watch, text, document)).map_err(|error| error.at("the webhook"))
}

fn attempt_to_post(url: &Url, message: &Message) -> Result<()> {
    let mut options = StreamOptions::default();
    options.timeout = Duration::from_secs(10);
    post(url.clone(), &message.headers, &message.body, &options)
}

fn deliver(url: &Url, message: &Message, attempts: u32) {
    let mut back_off = BackOff::new(FIRST_WAIT, LONGEST_WAIT);
    for attempt in 1..=attempts {
        let Err(error) = attempt_to_post(url, message) else { return };
        if !error.kind().is_temporary() {
            let hint = "check the URL, and that `webhook_format` names the service behind it";
            return tracing::warn!(hint, "the webhook refused a message, which is dropped: {error}");
        }
        tracing::warn!(attempt, of = attempts, "the webhook failed: {error}");
        thread::sleep(back_off.after_failure().max(error.retry_after().unwrap_or_default().min(LONGEST_WAIT)));
    }
}
