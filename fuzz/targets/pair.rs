//! Fuzzes [`osmtide_fuzz::pair`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| osmtide_fuzz::pair(bytes));
