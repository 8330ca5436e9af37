//! The choices that all targets of a run share.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use osmtide_formats::{Disk, RealDisk};
use osmtide_model::{Error, Progress, Result, StreamUrl};
use osmtide_store::{Retention, Revision};
use url::Url;

use crate::Cadence;
use crate::folder::UPDATES;

/// How to publish.
#[derive(Clone, Debug)]
pub struct Options {
    /// How often a diff is published.
    pub cadence: Cadence,
    /// How often `latest.osm.pbf` is brought up to the stream's head. It is never more than once in a run.
    pub refresh: Cadence,
    /// How long a state is kept once the next one is published.
    pub retain: Retention,
    /// How long an object that has left the extract stays in the stream, for clients that merge diffs. By default it is
    /// as the folder remembers.
    pub linger: Option<Retention>,
    /// Publish nothing past this revision.
    pub until: Option<Revision>,
    /// What the store calls its hold.
    pub name: String,
    /// Where clients find the output.
    pub base_url: Option<BaseUrl>,
    /// Write a new base, and remove the old diffs.
    pub restart: bool,
    /// Told of the objects of a base, and of the revisions done.
    pub progress: Progress,
    /// The file operations.
    pub disk: Arc<dyn Disk>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cadence: Cadence::Revision,
            refresh: Cadence::Revision,
            retain: Retention::For(Duration::from_hours(90 * 24)),
            linger: None,
            until: None,
            name: "publish".to_owned(),
            base_url: None,
            restart: false,
            progress: Progress::default(),
            disk: Arc::new(RealDisk),
        }
    }
}

/// The public URL of the output folder.
#[derive(Clone, Debug)]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// The stream of the output folder, or of a region in it.
    pub(crate) fn stream(&self, region: Option<&str>) -> StreamUrl {
        let parts = [Some(self.0.as_str().trim_end_matches('/')), region, Some(UPDATES)];
        StreamUrl::new(&Vec::from_iter(parts.into_iter().flatten()).join("/"))
    }
}

impl FromStr for BaseUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_folder = |url: &Url| {
            ["http", "https", "file"].contains(&url.scheme()) && url.query().is_none() && url.fragment().is_none()
        };
        let refusal = || Error::usage("it must be the URL of a folder, like https://example.org/extracts");
        Url::parse(text).ok().filter(is_folder).map(Self).ok_or_else(refusal)
    }
}
