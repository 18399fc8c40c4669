//! What Microsoft's two products share: filters, `@odata.nextLink`, and an update that names its ETag.

use serde_json::{Value, json};

use super::{Call, merge};
use crate::harness::Reply;

/// `orders(7)/lines` gives `orders`, `7` and `/lines`.
pub fn split(path: &str) -> (&str, &str, &str) {
    let (set, rest) = path.split_once('(').unwrap_or((path, ")"));
    let (id, rest) = rest.split_once(')').unwrap_or_default();
    (set, id, rest)
}

/// One row is a page. `None` for a filter that names an unknown field, or has another operator.
pub fn page(rows: &[Value], call: &Call) -> Option<Reply> {
    let mut found = Vec::new();
    for row in rows {
        let conditions = call.parameter("$filter").split(" and ").filter(|condition| !condition.is_empty());
        let verdicts = conditions.map(|condition| holds(row, condition)).collect::<Option<Vec<_>>>()?;
        found.extend(verdicts.iter().all(|holds| *holds).then_some(row));
    }
    let skipped = call.parameter("$skiptoken").parse().unwrap_or(0);
    let mut answer = json!({"value": Vec::from_iter(found.get(skipped))});
    if skipped + 1 < found.len() {
        let first = call.request.path.split("&$skiptoken").next()?;
        let mark = if first.contains('?') { "" } else { "?" };
        answer["@odata.nextLink"] =
            format!("https://behind-a-proxy.example{first}{mark}&$skiptoken={}", skipped + 1).into();
    }
    Some(Reply::json(200, answer))
}

pub fn save(row: &mut Value, values: &Value, (stamp, now): (&str, String)) {
    merge(row, values);
    let saves = row["saves"].as_u64().unwrap_or(0) + 1;
    merge(row, &json!({"saves": saves, "@odata.etag": format!("W/\"{saves}\""), stamp: now}));
}

pub fn is_current(row: &Value, call: &Call) -> bool {
    call.request.header("if-match").is_some_and(|tag| tag == "*" || row["@odata.etag"] == tag)
}

fn holds(row: &Value, condition: &str) -> Option<bool> {
    let text = |name: &str| row.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    if let Some((name, part)) =
        condition.strip_prefix("contains(").and_then(|rest| rest.strip_suffix("')")?.split_once(",'"))
    {
        return Some(text(name)?.contains(part));
    }
    match Vec::from_iter(condition.splitn(3, ' '))[..] {
        [name, "eq", wanted] => Some(text(name)?.eq_ignore_ascii_case(wanted.trim_matches('\''))),
        [name, "ge", least] => Some(text(name)?[..19] >= least[..19]),
        _ => None,
    }
}
