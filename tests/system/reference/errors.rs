//! `errors.md`: the API's error codes, and the attention codes.

use equitri_http::error_codes::ERROR_CODES;
use equitri_protocol::AttentionCode;

use super::table;
use crate::harness::repository::{root, source};

pub fn generated() -> String {
    let errors = ERROR_CODES.iter().map(|it| [it.status.to_string(), format!("`{}`", it.code), it.advice.to_owned()]);
    let attention = AttentionCode::ALL
        .iter()
        .map(|it| [format!("`{}`", it.as_str()), it.cause().into(), it.party().as_str().into(), it.remedy().into()]);
    format!(
        "## Error codes\n\n{}## Attention codes\n\n{}",
        table(["Status", "Code", "What happened, and what to do"], errors),
        table(["Code", "Cause", "Who acts first", "Remedy"], attention)
    )
}

/// `Problem::new` asserts the reverse, in every test that gets an error.
#[test]
fn each_listed_code_is_one_that_the_code_gives() {
    let code = source(&root().join("crates"));
    for listed in ERROR_CODES {
        assert!(code.contains(&format!("\"{}\"", listed.code)), "nothing gives {}", listed.code);
    }
}
