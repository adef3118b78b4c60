//! Any text gives an error or sound kernels.

#![no_main]

#[path = "../../frontends/sass/tests/support/mod.rs"]
mod support;

libfuzzer_sys::fuzz_target!(|text: &str| drop(support::read(text)));
