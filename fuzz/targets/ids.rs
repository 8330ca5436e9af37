//! Fuzzes [`osmtide_fuzz::ids`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| osmtide_fuzz::ids(bytes));
