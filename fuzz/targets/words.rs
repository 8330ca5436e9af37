//! Fuzzes [`osmtide_fuzz::words`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| osmtide_fuzz::words(bytes));
