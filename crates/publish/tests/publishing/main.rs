//! Published extracts and their streams, tested through the library.

mod clients;
mod crashes;
mod edits;
mod folders;
mod growth;
mod guards;
mod linger;
mod random;
mod real;
mod recovery;
mod released;
mod stores;
mod stream;
mod support;
