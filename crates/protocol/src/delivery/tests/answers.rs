//! What each answer proves.

use super::Verdict::{Done, NotFound, Refused, Unavailable, Unknown};
use super::{Body, Proof, Stakes, SuccessTest};

const PAGE: &str = "\u{feff}\n<!DOCTYPE html><HTML><body>Back soon</body></HTML>";
const ERRORS: [&str; 12] = [
    r#"{"error": "depot is closed"}"#,
    r#"{"Error": {"code": 5}}"#,
    r#"{"odata.error": {"code": ""}}"#,
    r#"{"data": null, "errors": [{"message": "no"}]}"#,
    r#"{"data": {"createOrder": {"order": null, "userErrors": [{"message": "no"}]}}}"#,
    r#"{"success": false}"#,
    r#"{"ok": false}"#,
    r#"{"status": "FAILED"}"#,
    r#"{"statusCode": 500}"#,
    r#"[{"id": null, "success": false}]"#,
    r#"{"error_code": 17}"#,
    "<soap:Envelope><soap:Body><soap:Fault></soap:Fault></soap:Body></soap:Envelope>",
];

fn body(text: &str) -> Body {
    Body::read(text.as_bytes())
}

#[test]
fn an_answer_to_a_send_is_judged_by_its_status_its_body_and_what_hangs_on_it() {
    let harmless = r#"{"id": 7, "error": null, "errors": [], "errorCode": 0, "success": true, "status": "NEW"}"#;
    for (status, body, verdicts) in [
        (200, body(""), [Done; 3]),
        (204, body(""), [Done; 3]),
        (202, body(harmless), [Done; 3]),
        (200, body("OK\r\n"), [Done; 3]),
        (201, body("<order id='7'/>"), [Done; 3]),
        (201, Body::CutOff, [Done; 3]),
        (200, Body::CutOff, [Unknown, Unknown, Done]),
        (200, body(PAGE), [Unknown, Unknown, Done]),
        (201, body(PAGE), [Unknown, Unknown, Done]),
        (200, body("Down for maintenance"), [Unknown, Done, Done]),
        (207, body("{}"), [Unknown, Unknown, Done]),
        (302, body(""), [Unknown, Refused, Refused]),
        (307, body(""), [Unknown, Refused, Refused]),
        (401, body(PAGE), [Refused; 3]),
        (422, body("{}"), [Refused; 3]),
        (408, body(""), [Unavailable; 3]),
        (429, body(""), [Unavailable; 3]),
        (409, body(""), [Unknown; 3]),
        (499, body(""), [Unknown; 3]),
        (503, body(PAGE), [Unknown; 3]),
        (999, body(""), [Unknown; 3]),
    ] {
        let judge = |stakes| Proof::of_send(stakes, status, &body, None).verdict;
        assert_eq!([Stakes::Action, Stakes::FollowUp, Stakes::Notice].map(judge), verdicts, "{status} {body:?}");
    }
}

#[test]
fn an_error_under_a_success_proves_nothing() {
    for error in ERRORS {
        for status in [200, 201] {
            assert_eq!(Proof::of_send(Stakes::Action, status, &body(error), None).verdict, Unknown, "{error}");
        }
        assert_eq!(Proof::of_lookup(200, &body(error), None, true).verdict, Refused, "{error}");
    }
}

#[test]
fn success_when_decides_only_what_it_can_know() {
    let test = |holds, informed, reads_status| Some(SuccessTest { holds, informed, reads_status });
    for (status, text, test, verdict) in [
        (200, ERRORS[0], test(true, true, false), Done),
        (200, "{}", test(true, false, false), Done),
        (200, "{}", test(false, true, false), Refused),
        (200, "{}", test(false, false, false), Unknown),
        (200, ERRORS[0], test(false, false, false), Refused),
        (200, PAGE, test(true, true, false), Done),
        (200, PAGE, test(true, false, false), Unknown),
        (200, PAGE, test(false, true, false), Unknown),
        (200, "Back soon", test(true, false, false), Unknown),
        (303, "", test(true, true, true), Done),
        (303, "", test(false, true, true), Unknown),
        (422, "{}", test(true, true, false), Refused),
        (500, "{}", test(true, true, true), Unknown),
        (500, "{}", test(false, true, true), Unknown),
    ] {
        assert_eq!(
            Proof::of_send(Stakes::Action, status, &body(text), test).verdict,
            verdict,
            "{status} {text} {test:?}"
        );
    }
}

#[test]
fn a_lookup_says_found_or_not_found_only_in_the_expected_shape() {
    for (status, text, found_at, verdict) in [
        (200, r#"{"id": 7, "lines": []}"#, None, Done),
        (200, "[{}]", None, Done),
        (200, "[]", None, NotFound),
        (200, "null", None, NotFound),
        (404, "", None, NotFound),
        (404, "Not Found", None, NotFound),
        (404, r#"{"error": "no such order"}"#, None, NotFound),
        (404, PAGE, None, Unavailable),
        (404, "404 page not found", None, Unavailable),
        (200, PAGE, None, Unavailable),
        (503, "", None, Unavailable),
        (200, "", None, Refused),
        (200, "{}", None, Refused),
        (200, r#"{"value": []}"#, None, Refused),
        (200, r#"{"id": 1, "result": {"records": []}}"#, None, Refused),
        (204, "", None, Refused),
        (302, "", None, Refused),
        (200, r#"{"hits": [1]}"#, Some("/hits"), Done),
        (200, r#"{"hits": []}"#, Some("/hits"), NotFound),
        (200, r#"{"hits": 0}"#, Some("/hits"), NotFound),
        (200, r#"{"ok": false}"#, Some("/ok"), NotFound),
        (200, r#"{"items": []}"#, Some("/hits"), Refused),
        (200, r#"{"data": {"order": null}, "errors": ["timeout"]}"#, Some("/data/order"), Refused),
    ] {
        let proof = Proof::of_lookup(status, &body(text), found_at, text.contains(r#""id""#));
        assert_eq!(proof.verdict, verdict, "{status} {text}");
    }
}
