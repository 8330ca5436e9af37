//! Reading and writing files, beside osmium. The topics are modules of one test binary, so that it links once.

mod copying;
mod inventory;
mod other_writers;
mod pbf_variants;
mod real_files;
mod support;
