//! An update of a PBF or a store in a scene's folder, with any of its options.

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::{Result, Sequence};
use osmtide_replication::{
    Clip, Ending, Itinerary, OpenOptions, RegionChoice, Replica, Stream, StreamOptions, StreamPoint, Summary, Update,
    UpdateOptions, route,
};
use osmtide_store::{Retention, open_replica};
use osmtide_testkit::{Called, Scene, Server, call};

/// Requests with next to no back-off.
pub fn quick_requests() -> StreamOptions {
    let mut requests = StreamOptions::default();
    requests.retry_wait = Duration::from_millis(1);
    requests
}

/// A box, as `W,S,E,N`, with a margin in metres.
pub fn clip(bounds: &str, margin: u32) -> Clip {
    Clip::new(&bounds.parse().unwrap(), margin).unwrap()
}

/// An update of the replica `name` to the head of its own stream.
pub fn updating(scene: &Scene, name: &str) -> Updating {
    Updating {
        path: scene.path(name),
        server: None,
        options: UpdateOptions::default(),
        requests: quick_requests(),
        for_file: OpenOptions::default(),
        retention: None,
    }
}

#[must_use]
pub struct Updating {
    path: PathBuf,
    server: Option<String>,
    options: UpdateOptions,
    requests: StreamOptions,
    for_file: OpenOptions,
    retention: Option<Retention>,
}

impl Updating {
    pub fn server(mut self, server: &Server) -> Self {
        self.server = Some(server.url());
        self
    }

    /// Takes the stream in this folder.
    pub fn folder(mut self, folder: &Path) -> Self {
        self.server = Some(folder.display().to_string());
        self
    }

    /// Says that the data stands at this sequence.
    pub fn after(mut self, sequence: u32) -> Self {
        self.options.from = Some(StreamPoint::Sequence(Sequence(sequence)));
        self
    }

    pub fn until(mut self, sequence: u32) -> Self {
        self.options.until = Some(StreamPoint::Sequence(Sequence(sequence)));
        self
    }

    pub fn wind_back(mut self, margin: Duration) -> Self {
        self.options.wind_back = Some(margin);
        self
    }

    pub fn catch_up(mut self, coarser: &Server) -> Self {
        self.options.catch_up.push(coarser.url());
        self
    }

    pub fn keep_to(mut self, clip: Clip) -> Self {
        self.options.region = RegionChoice::To(clip);
        self
    }

    pub fn forget_region(mut self) -> Self {
        self.options.region = RegionChoice::Forget;
        self
    }

    pub fn commit_each_diff(mut self) -> Self {
        self.options.batch_memory = Some(0);
        self
    }

    pub fn strict(mut self) -> Self {
        self.options.strict = true;
        self
    }

    pub fn without_retries(mut self) -> Self {
        self.requests.retries = 0;
        self
    }

    pub fn retain(mut self, retention: &str) -> Self {
        self.retention = Some(retention.parse().unwrap());
        self
    }

    pub fn output(mut self, path: PathBuf) -> Self {
        self.for_file.output = Some(path);
        self
    }

    /// Runs it. Unless it fails, it must reach its end.
    pub fn run(self) -> Called<Summary> {
        call(|| {
            let (ending, summary) = self.follow()?;
            assert_eq!(ending, Ending::Reached);
            Ok(summary)
        })
    }

    /// Runs it with a size that the first commit uses up.
    pub fn run_one_step(mut self) -> Called<Ending> {
        self.options.size = Some(0);
        call(|| self.follow().map(|(ending, _)| ending))
    }

    /// Plans it on a replica that is opened read-only, as a dry run does.
    pub fn plan(mut self) -> Called<Itinerary> {
        self.for_file.read_only = true;
        call(|| {
            let mut replica = self.open()?;
            let stream = self.stream_of(&*replica)?;
            route(&mut *replica, &stream, &self.options)
        })
    }

    fn follow(&self) -> Result<(Ending, Summary)> {
        let mut replica = self.open()?;
        let stream = self.stream_of(&*replica)?.with_quarantine(&replica.quarantine());
        let mut update = Update::new(&mut *replica, &stream, &self.options);
        let ending = update.run()?;
        Ok((ending, update.summary().clone()))
    }

    fn open(&self) -> Result<Box<dyn Replica + Send>> {
        open_replica(&self.path, self.for_file.clone(), self.retention)
    }

    fn stream_of(&self, replica: &dyn Replica) -> Result<Stream> {
        let own = replica.final_stream()?.map(|url| url.to_string());
        Stream::open(&self.server.clone().or(own).expect("a stream"), &self.requests)
    }
}
