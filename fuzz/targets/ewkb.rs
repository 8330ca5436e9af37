//! Fuzzes [`osmtide_fuzz::ewkb`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| osmtide_fuzz::ewkb(bytes));
