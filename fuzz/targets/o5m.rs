//! Fuzzes [`osmtide_fuzz::o5m`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| osmtide_fuzz::o5m(bytes));
