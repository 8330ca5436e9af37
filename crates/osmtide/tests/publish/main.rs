//! `osmtide publish`, as a command and as a follower.

mod clients;
mod crashes;
mod edits;
mod growth;
mod guards;
mod linger;
mod random;
mod real;
mod recovery;
mod released;
mod service;
mod stream;
mod support;
