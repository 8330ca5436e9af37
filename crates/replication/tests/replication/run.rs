//! One update of a PBF: its options, the calls that make it, and the ways in which a test expects it to end.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::{ErrorKind, Result, Sequence, Timestamp};
use osmtide_replication::{
    Ending, Itinerary, OpenOptions, PbfReplica, Replica, Stream, StreamOptions, StreamPoint, Summary, Update,
    UpdateOptions, route,
};
use osmtide_testkit::{Called, Failure, call};

use crate::impatient;

/// An update that has not been made yet. It can be made more than once.
#[must_use]
pub struct Run {
    replica: PathBuf,
    server: Option<String>,
    file: OpenOptions,
    requests: StreamOptions,
    options: UpdateOptions,
}

/// An update that ended without an error.
pub struct Updated {
    pub ending: Ending,
    pub summary: Summary,
}

impl Run {
    /// Of this file, up to the head of the stream that it names.
    pub fn of(replica: PathBuf) -> Self {
        Self {
            replica,
            server: None,
            file: OpenOptions::default(),
            requests: impatient(),
            options: UpdateOptions::default(),
        }
    }

    pub fn server(mut self, address: impl Into<String>) -> Self {
        self.server = Some(address.into());
        self
    }

    /// Takes a folder as the stream.
    pub fn folder(self, stream: impl AsRef<Path>) -> Self {
        self.server(stream.as_ref().to_str().unwrap())
    }

    pub fn start(mut self, sequence: u32) -> Self {
        self.options.from = Some(StreamPoint::Sequence(Sequence(sequence)));
        self
    }

    pub fn start_time(mut self, time: Timestamp) -> Self {
        self.options.from = Some(StreamPoint::Time(time));
        self
    }

    pub fn until(mut self, sequence: u32) -> Self {
        self.options.until = Some(StreamPoint::Sequence(Sequence(sequence)));
        self
    }

    pub fn until_time(mut self, time: Timestamp) -> Self {
        self.options.until = Some(StreamPoint::Time(time));
        self
    }

    pub fn size(mut self, bytes: u64) -> Self {
        self.options.size = Some(bytes);
        self
    }

    pub fn wind_back(mut self, margin: Duration) -> Self {
        self.options.wind_back = Some(margin);
        self
    }

    pub fn strict(mut self) -> Self {
        self.options.strict = true;
        self
    }

    /// With `None`, the replica decides.
    pub fn batch_memory(mut self, bytes: impl Into<Option<usize>>) -> Self {
        self.options.batch_memory = bytes.into();
        self
    }

    pub fn output(mut self, path: PathBuf) -> Self {
        self.file.output = Some(path);
        self
    }

    pub fn overwrite(mut self) -> Self {
        self.file.overwrite = true;
        self
    }

    pub fn rebase(mut self) -> Self {
        self.file.rebase = true;
        self
    }

    pub fn retries(mut self, retries: u32) -> Self {
        self.requests.retries = retries;
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.requests.timeout = timeout;
        self
    }

    pub fn connections(mut self, connections: usize) -> Self {
        self.requests.connections = connections;
        self
    }

    pub fn cookie_jar(mut self, path: PathBuf) -> Self {
        self.requests.cookie_jar = Some(path);
        self
    }

    /// Checks the position and makes the plan, without the lock.
    pub fn plan(&self) -> Called<Itinerary> {
        call(|| {
            let mut replica = PbfReplica::open(&self.replica, OpenOptions { read_only: true, ..self.file.clone() })?;
            let stream = self.stream_of(&replica)?;
            route(&mut replica, &stream, &self.options)
        })
    }

    /// Makes the update, however that ends.
    pub fn call(&self) -> Called<Updated> {
        call(|| {
            let mut replica = PbfReplica::open(&self.replica, self.file.clone())?;
            let stream = self.stream_of(&replica)?.with_quarantine(&replica.quarantine());
            let mut update = Update::new(&mut replica, &stream, &self.options);
            let ending = update.run()?;
            Ok(Updated { ending, summary: update.summary().clone() })
        })
    }

    /// Checks that it goes all the way, and gives its summary and its warnings.
    #[track_caller]
    pub fn reaches_its_end(&self) -> Called<Summary> {
        let Called { result, warnings } = self.call();
        let updated = result.unwrap_or_else(|error| panic!("{error:?}\n{warnings}"));
        assert_eq!(updated.ending, Ending::Reached);
        Called { result: Ok(updated.summary), warnings }
    }

    /// The same, for its summary alone.
    #[track_caller]
    pub fn succeeds(&self) -> Summary {
        self.reaches_its_end().succeeds()
    }

    /// Checks that its size stops it with diffs remaining.
    #[track_caller]
    pub fn stops_early(&self) {
        assert_eq!(self.call().succeeds().ending, Ending::DiffsRemain);
    }

    /// Checks that it fails in this way.
    #[track_caller]
    pub fn fails(&self, kind: ErrorKind) -> Failure {
        self.call().fails(kind)
    }

    /// Checks that it fails in this way, and leaves the replica alone.
    #[track_caller]
    pub fn refused(&self, kind: ErrorKind) -> Failure {
        let before = fs::read(&self.replica).unwrap();
        let failure = self.fails(kind);
        self.assert_untouched(&before);
        failure
    }

    /// Checks that it goes all the way, and leaves the replica alone.
    #[track_caller]
    pub fn leaves_the_replica_alone(&self) -> Called<Summary> {
        let before = fs::read(&self.replica).unwrap();
        let called = self.reaches_its_end();
        self.assert_untouched(&before);
        called
    }

    #[track_caller]
    fn assert_untouched(&self, before: &[u8]) {
        assert!(fs::read(&self.replica).unwrap() == before, "the replica has changed");
        for entry in fs::read_dir(self.replica.parent().unwrap()).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            assert!(!name.ends_with(".tmp"), "{name} was left behind");
        }
    }

    fn stream_of(&self, replica: &PbfReplica) -> Result<Stream> {
        let own = replica.final_stream()?.map(|url| url.to_string());
        let address = self.server.clone().or(own).expect("a server, given or in the header");
        Stream::open(&address, &self.requests)
    }
}
