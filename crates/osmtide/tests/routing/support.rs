//! A store with a stream to publish edits in, and ways to look into a build.

use std::ops::{Deref, DerefMut};

pub use osmtide_fixtures::objects;
use osmtide_testkit::Program;

pub use crate::builds::*;

/// A store with a stream, and the commands to run on it.
pub struct Town(osmtide_fixtures::Town);

impl Deref for Town {
    type Target = osmtide_fixtures::Town;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Town {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Town {
    pub fn new(opl: &str) -> Self {
        Self(osmtide_fixtures::Town::new(opl))
    }

    pub fn osmtide(&self, words: &str) -> Program {
        Program::osmtide(words).within(self.path(""))
    }

    /// `routing build` at zoom 13.
    pub fn build(&self, options: &str) -> Program {
        self.osmtide("routing build s.tide --zoom 13 --json").args(options)
    }
}
