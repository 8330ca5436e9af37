//! The options of the Overpass endpoint.

use std::time::Duration;

use osmtide_model::{Error, Result};
use url::Url;

use super::{megabytes, positive_duration};

/// The flags of `serve`, which are the keys of a config's `[query]` table.
#[derive(Clone, clap::Args)]
pub struct QueryArguments {
    /// The queries that may run at a time
    #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) slots: u16,
    /// The queries that may wait for a slot. Any more get 429
    #[arg(long, value_name = "N", default_value = "16")]
    pub(crate) queue: u16,
    /// How long a query may wait for a slot before it gets 429
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = positive_duration)]
    pub(crate) max_wait: Duration,
    /// The longest that a query may run, whatever its timeout
    #[arg(long, value_name = "DURATION", default_value = "180s", value_parser = positive_duration)]
    pub(crate) max_time: Duration,
    /// The most memory of one query, whatever its maxsize
    #[arg(long, value_name = "MB", default_value = "512", value_parser = query_memory)]
    pub(crate) max_memory: u64,
    /// Let the pages of this origin ask, as in https://example.org, or * for all. Can be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    pub(crate) cors: Vec<String>,
    /// Tell user names and ids, and answer queries about them
    #[arg(long)]
    pub(crate) show_users: bool,
}

fn query_memory(text: &str) -> Result<u64> {
    Some(megabytes(text)?).filter(|&bytes| bytes >= 16 << 20).ok_or_else(|| Error::usage("it must be at least 16"))
}

/// As a browser sends it.
fn origin(text: &str) -> Result<String> {
    if text == "*" {
        return Ok(text.to_owned());
    }
    let origin = Url::parse(text).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
    let refusal = || Error::usage("it must be * or an origin like https://example.org");
    origin.map(|origin| origin.ascii_serialization()).ok_or_else(refusal)
}
