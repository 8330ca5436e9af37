//! One extract to publish, and where.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_export::{Extract, Strategy};
use osmtide_formats::Digest;
use osmtide_geometry::Region;
use osmtide_model::{Result, TagFilter};

/// An extract and its folder.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its name, if it is one of several in the output folder.
    pub(crate) name: Option<String>,
    pub(crate) folder: PathBuf,
    /// The output folder, which has one hold.
    pub(crate) output: PathBuf,
    /// The folders of all targets that share the hold, whether or not a run publishes them.
    pub(crate) siblings: Arc<[PathBuf]>,
    pub(crate) extract: Extract,
    /// Stands for the extract in the folder's record. How a polygon was saved, or the order of filters, has no part.
    pub(crate) selection: Digest,
}

impl Target {
    /// The extract of a region, of filter expressions, or of both. With neither it is the whole store.
    pub fn new(folder: PathBuf, region: Option<Region>, strategy: Strategy, filter: &[String]) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        if let Some(region) = &region {
            let corners = [region.bounds().min, region.bounds().max];
            let edges = region.edge_ends().chain([corners]).map(|[a, b]| [a.x, a.y, b.x, b.y]);
            for edge in BTreeSet::from_iter(edges) {
                hasher.update(edge.map(i32::to_le_bytes).as_flattened());
            }
            hasher.update(strategy.to_string().as_bytes());
        }
        for expression in BTreeSet::from_iter(filter) {
            hasher.update(b"\0").update(expression.as_bytes());
        }
        let filter = (!filter.is_empty()).then(|| TagFilter::new(filter)).transpose()?;
        let selection = Digest(hasher.finalize().into());
        let extract = Extract { region, strategy, filter };
        Ok(Self {
            name: None,
            output: folder.clone(),
            siblings: Arc::new([folder.clone()]),
            folder,
            extract,
            selection,
        })
    }

    /// Its name in the file of regions.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The folder with its `latest.osm.pbf`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
