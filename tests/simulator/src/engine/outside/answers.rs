//! The answers that ERP systems, proxies and sign-on services give, sorted by what has really happened.

/// A status and a body. `REF` stands for the reference, and `QUOTE` for some text of the request.
pub type Answer = (u16, &'static str);

const PAGE: &str = "<!DOCTYPE html><html><body>Back soon</body></html>";
const RESULT: &str = r#"{"id": "REF"}"#;
/// Stands for a body that breaks off.
pub const CUT_OFF: &str = "…";

pub const PLAIN_SUCCESS: Answer = (201, RESULT);
pub const PLAIN_FOUND: Answer = (200, RESULT);
pub const PLAIN_NOT_FOUND: Answer = (404, "");
pub const BAD_GATEWAY: Answer = (502, PAGE);

/// To a request that has had its effect.
pub const SUCCESSES: &[Answer] = &[PLAIN_SUCCESS, (200, RESULT), (200, ""), (204, ""), (200, "OK"), (201, CUT_OFF)];

/// To a request that has had none.
pub const FAILURES: &[Answer] = &[(401, PAGE), (404, PAGE), (422, r#"{"error": "no postcode for QUOTE"}"#), (429, "")];

/// To a request that may or may not have had its effect.
pub const RIDDLES: &[Answer] = &[
    (500, "cannot save QUOTE"),
    BAD_GATEWAY,
    (409, ""),
    (302, ""),
    (303, PAGE),
    (200, PAGE),
    (200, CUT_OFF),
    (200, r#"{"error": "depot is closed"}"#),
    (200, r#"{"success": false}"#),
    (200, r#"{"data": null, "errors": [{"message": "timeout"}]}"#),
    (200, "<s:Envelope><s:Fault>busy</s:Fault></s:Envelope>"),
    (207, r#"{"responses": [{"status": 500}]}"#),
];

pub const FOUND: &[Answer] = &[PLAIN_FOUND, (200, r#"[{"id": "REF"}]"#)];
pub const NOT_FOUND: &[Answer] =
    &[PLAIN_NOT_FOUND, (404, r#"{"error": "no such order"}"#), (200, "[]"), (200, r#"{"value": []}"#)];

/// To a lookup that has not reached the records.
pub const NO_LOOKUP: &[Answer] = &[
    (503, ""),
    (302, ""),
    (200, PAGE),
    (404, PAGE),
    (404, "default backend - 404"),
    (200, ""),
    (200, CUT_OFF),
    (200, r#"{"message": "down for maintenance"}"#),
    (200, r#"{"errors": [{"message": "sign in"}]}"#),
];
