#![no_main]

use std::sync::LazyLock;

use equitri_fuzz::Target;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| equitri_fuzz::target(&std::env::var("FUZZ_TARGET").unwrap_or_default()).expect("no such target"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
