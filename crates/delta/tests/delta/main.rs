//! Delta tables, made through the library, as the `deltalake` package, Polars and DuckDB read them.

mod edits;
mod features;
#[path = "../../../edits/tests/edits/inputs.rs"]
mod inputs;
mod support;
