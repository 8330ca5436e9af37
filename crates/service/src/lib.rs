//! Running unattended: the config, supervision of the update loop and the followers, alerts, metrics and the page.
//!
//! The update loop, each follower and the web server have their own threads, which meet only at the board. The
//! thread that calls [`Service::run`] watches that board and raises the alerts. To add a kind of follower, see
//! [`followers`].

pub mod arguments;
mod back_off;
mod board;
mod config;
pub mod followers;
mod mending;
mod new_config;
mod recorder;
mod remedy;
mod replica;
mod rules;
mod runner;
mod service;
mod sizes;
mod supervisor;
mod systemd;
mod task;
mod updater;
mod web;
mod webhook;

pub use config::{Config, LogFormat, ServiceArguments, listen_address};
pub use new_config::NewConfig;
pub use remedy::{Invocation, Remedies};
pub use service::{Control, Service, follow_once};
pub use sizes::format_bytes;
pub use systemd::{Unit, UnitOptions, units};
pub use web::serve_queries;
