//! What an answer proves. The tables here are those of "What an answer proves" in `docs/internals/rules.md`.

use serde_json::Value;

use super::Verdict::{self, Done, NotFound, Refused, Unavailable, Unknown};
use super::body::{Body, is_nothing, marks_error};

/// Where search services put their results.
const RESULT_MEMBERS: [&str; 8] = ["value", "results", "result", "records", "issues", "hits", "data", "d"];
/// What routers and ingress proxies say of a path that they do not know.
const ROUTER_WORDS: [&str; 3] = ["page not found", "default backend", "no route"];
const PAGE: &str = "the answer is a web page, which proves nothing";
const CUT_OFF: &str = "the answer was cut off";
const ERROR: &str = "the answer reports an error";

/// What hangs on a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stakes {
    /// It makes something, and must do so once.
    Action,
    /// It changes what an action made. It may be repeated, but must not be lost.
    FollowUp,
    /// It tells, and its receiver acknowledges that with the status alone.
    Notice,
}

/// What a target's `success_when` made of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SuccessTest {
    pub holds: bool,
    /// The answer had all that the expression asked for.
    pub informed: bool,
    pub reads_status: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    pub verdict: Verdict,
    /// Why the verdict is not the one that the status suggests.
    pub remark: Option<&'static str>,
}

impl Proof {
    pub fn of_send(stakes: Stakes, status: u16, body: &Body, test: Option<SuccessTest>) -> Self {
        if let Some(proof) = test.and_then(|test| Self::by_test(test, status, body)) {
            return proof;
        }
        match (status, body, stakes) {
            (200..=299, _, Stakes::Notice) => Done.into(),
            (200..=299, Body::Page(_), _) => Self::remarked(Unknown, PAGE),
            (200..=299, ..) if body.reports_error() => Self::remarked(Unknown, ERROR),
            (207, ..) => Self::remarked(Unknown, "a 207 can hold failures: set success_when"),
            (201, ..) => Done.into(),
            (200..=299, Body::CutOff, _) => Self::remarked(Unknown, CUT_OFF),
            (200..=299, Body::Text(_), Stakes::Action) if !body.is_acknowledgement() => {
                Self::remarked(Unknown, "the answer is not JSON, and only success_when could read it")
            }
            (200..=299, ..) => Done.into(),
            // Many applications redirect to what they have just made, and sign-on services do before anything is made.
            (300..=399, _, Stakes::Action) => Self::remarked(Unknown, "a redirect proves nothing"),
            _ => Verdict::of_failure(status).into(),
        }
    }

    /// `found_at` is the target's `lookup_found`, and `referenced` whether the answer names a result.
    pub fn of_lookup(status: u16, body: &Body, found_at: Option<&str>, referenced: bool) -> Self {
        match (status, body) {
            (200 | 404, Body::Page(_)) => Self::remarked(Unavailable, PAGE),
            (200 | 404, Body::CutOff) => Self::remarked(Unavailable, CUT_OFF),
            (404, Body::Text(text)) if ROUTER_WORDS.iter().any(|words| text.to_lowercase().contains(words)) => {
                Self::remarked(Unavailable, "the answer is a router's, which proves nothing")
            }
            (404, _) => NotFound.into(),
            (200, Body::Json(json)) => Self::of_results(json, found_at, referenced),
            (200, _) if referenced && found_at.is_none() && !body.reports_error() => Done.into(),
            (200, _) => Self::remarked(Refused, "the answer is not JSON"),
            (408 | 409 | 425 | 429 | 500.., _) => Unavailable.into(),
            _ => Refused.into(),
        }
    }

    /// Puts its remark before the start of the answer.
    pub fn explain(self, excerpt: String) -> String {
        match self.remark {
            Some(remark) if excerpt.is_empty() => remark.to_owned(),
            Some(remark) => format!("{remark}: {excerpt}"),
            None => excerpt,
        }
    }

    /// `None` where the status decides, whatever the expression says.
    fn by_test(test: SuccessTest, status: u16, body: &Body) -> Option<Self> {
        let SuccessTest { holds, informed, reads_status } = test;
        Some(match (status, body) {
            (200..=299, Body::CutOff) if !(holds && informed) => Self::remarked(Unknown, CUT_OFF),
            // `not answer.body.error` holds for any page, and `answer.body.success` fails for any.
            (200..=299, Body::Page(_)) if !(holds && informed) => Self::remarked(Unknown, PAGE),
            (200..=299, Body::Json(_) | Body::Empty) if holds => Done.into(),
            (200..=299, _) if holds && informed => Done.into(),
            (200..=299, _) if !holds && (informed || body.reports_error()) => {
                Self::remarked(Refused, "success_when is false")
            }
            (200..=299, _) => Self::remarked(Unknown, "the answer lacks what success_when reads"),
            (300..=499, _) if holds && informed && reads_status => Done.into(),
            _ => return None,
        })
    }

    /// To take an unexpected shape for "not found" would double the order, and for "found" would lose it.
    fn of_results(json: &Value, found_at: Option<&str>, referenced: bool) -> Self {
        let members = || json.as_object().into_iter().flatten();
        // A flag such as `success` is no error where the user has named it as the result.
        let is_result = |name: &str| found_at.and_then(|at| at.strip_prefix('/')) == Some(name);
        if members().any(|(name, value)| !is_result(name) && marks_error(name, value)) {
            return Self::remarked(Refused, ERROR);
        }
        match (found_at.map(|at| json.pointer(at)), json) {
            (Some(None), _) => Self::remarked(Refused, "the answer has nothing at lookup_found"),
            (Some(Some(result)), _) => if is_nothing(result) { NotFound } else { Done }.into(),
            (None, Value::Null | Value::Bool(false)) => NotFound.into(),
            (None, Value::Bool(true)) => Done.into(),
            (None, Value::Array(results)) if results.is_empty() => NotFound.into(),
            (None, Value::Array(results)) if !results.iter().any(is_error) => Done.into(),
            (None, Value::Object(_)) if referenced && !is_empty_search(json) => Done.into(),
            (None, _) => Self::remarked(Refused, "the answer names no result: set lookup_found or lookup_reference"),
        }
    }

    fn remarked(verdict: Verdict, remark: &'static str) -> Self {
        Self { verdict, remark: Some(remark) }
    }
}

impl From<Verdict> for Proof {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, remark: None }
    }
}

impl Verdict {
    /// What a status other than a success proves by itself.
    pub fn of_failure(status: u16) -> Self {
        match status {
            408 | 425 | 429 => Unavailable,
            // A proxy answers 499 when it has stopped waiting for the target.
            409 | 499 => Unknown,
            300..=498 => Refused,
            _ => Unknown,
        }
    }

    /// What the answer to a `HEAD` of its host's root says of a target. One that refuses the request is there to do so.
    pub fn of_root(status: u16) -> Self {
        if matches!(status, 408 | 425 | 429 | 500 | 502..) { Unavailable } else { Done }
    }
}

fn is_error(result: &Value) -> bool {
    result.as_object().into_iter().flatten().any(|(name, value)| marks_error(name, value))
}

/// A search's envelope can have an id of its own, as JSON-RPC's does.
fn is_empty_search(json: &Value) -> bool {
    RESULT_MEMBERS.iter().filter_map(|name| json.get(name)).any(|found| is_nothing(found) || is_empty_search(found))
}
