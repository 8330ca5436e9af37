//! Test support for osmtide: a random world, a slow model of the rules, and streams with a faulty server.
//!
//! Nothing here uses the product's merge rule or formats, so that a test never compares the product with itself.
//! Failures panic. A test starts from a [`Scene`] or a [`Folder`], and runs a [`Program`] or makes a [`call`].

mod called;
mod daemon;
mod folder;
pub mod heap;
mod http;
pub mod model;
mod planet;
pub mod print;
mod program;
mod publisher;
mod scene;
pub mod square;
pub mod stream;
mod world;

pub use called::{Called, Failure, call};
pub use daemon::{Daemon, Reply, eventually};
pub use folder::{Folder, file_names};
pub use http::{Fault, Proxy, Request, Server};
pub use planet::Planet;
pub use program::{
    Outcome, Program, Running, assert_same_lines, osmium_extract, osmium_opl, repository, shared_data,
    write_with_osmium,
};
pub use publisher::{Publisher, REGIONS};
pub use scene::{Scene, shifted};
pub use stream::Stream;
pub use world::{Metadata, Quirks, World};
