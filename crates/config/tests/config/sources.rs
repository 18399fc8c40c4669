//! Maps, time filters and sources.

use equitri_config::Config;
use serde_json::{Value, json};

const BASE: &str = r#"
[maps.status]
NEW = "Open"
ACCEPTED = "Open"
PLANNED = 3
to_peer = { Open = "ACCEPTED" }

[targets.orders]
events = ["task.created"]
url = "https://erp.example/orders"
key = "{taskId}"
on_unknown = "manual"

[sources.erp]
verify = { token = "env:HOOK" }
task = { target = "orders", reference = "body.order" }
template = "t"
"#;

fn config(base: &str, template: &str) -> Result<Config, String> {
    let config = Config::parse(&format!("{base}\n[templates]\nt = \"\"\"{template}\"\"\""), "");
    config.and_then(|config| config.verify().map(|()| config)).map_err(|error| error.to_string())
}

fn render(template: &str, body: Value) -> Result<Value, String> {
    let templates = config(BASE, template).unwrap().deliveries.templates;
    let patch = templates.render_patch("t", &templates.message_context(body, json!({})));
    patch.map(|patch| patch.value).map_err(|error| error.to_string())
}

fn filter(filter: &str, value: Value) -> Result<Value, String> {
    render(&format!(r#"{{"it": {{{{ body.it | {filter} }}}} }}"#), json!({"it": value}))
        .map(|patch| patch["it"].clone())
}

#[test]
fn a_map_goes_both_ways_and_names_a_word_that_it_lacks() {
    assert_eq!(filter("to_backend('status')", json!("new")), Ok(json!("Open")));
    assert_eq!(filter("to_backend('status')", json!("PLANNED")), Ok(json!(3)));
    assert_eq!(filter("to_peer('status')", json!("3")), Ok(json!("PLANNED")));
    assert_eq!(filter("to_peer('status')", json!("Open")), Ok(json!("ACCEPTED")));
    assert!(
        filter("to_peer('status')", json!("Lost")).unwrap_err().contains(r#"the map status lacks the word "Lost""#)
    );
}

#[test]
fn a_local_time_goes_both_ways_also_when_the_clocks_change() {
    let [to, from] = ["to_local", "from_local"].map(|name| format!("{name}('%d-%m-%Y %H:%M', 'Europe/Amsterdam')"));
    assert_eq!(filter(&to, json!("2026-03-04T08:00:00Z")), Ok(json!("04-03-2026 09:00")));
    assert_eq!(filter(&to, json!("2026-07-04T08:00:00")), Ok(json!("04-07-2026 08:00")));
    for (local, instant) in [
        ("04-03-2026 09:00", "2026-03-04T09:00:00+01:00"),
        ("29-03-2026 02:30", "2026-03-29T03:30:00+02:00"),
        ("25-10-2026 02:30", "2026-10-25T02:30:00+02:00"),
    ] {
        assert_eq!(filter(&from, json!(local)), Ok(json!(instant)));
    }
    assert_eq!(filter(&from, json!("")), Ok(Value::Null));
    assert!(filter(&from, json!("31-02-2026 09:00")).unwrap_err().contains("31-02-2026"));
    assert_eq!(filter("from_local('%d/%m/%Y', 'UTC')", json!("04/03/2026")), Ok(json!("2026-03-04T00:00:00+00:00")));
}

#[test]
fn what_is_missing_stays_out_of_a_patch_and_null_stays_in() {
    let template = r#"{"a": {{ body.a | to_peer("status") }}, "b": {"c": "No. {{ body.x.y }}"}, "d": {{ body.d | upper }},
                       "e": {{ {"f": body.f, "g": body.g | int} }} }"#;
    assert_eq!(render(template, json!({"d": null, "g": "7"})), Ok(json!({"d": null, "e": {"g": 7}})));
}

#[test]
fn a_check_finds_what_is_unknown_also_in_a_branch_that_is_not_taken() {
    let hidden = |filter: &str| format!(r#"{{ {{% if body.a %}} "a": {{{{ body.a | {filter} }}}} {{% endif %}} }}"#);
    for (base, template, words) in [
        (BASE.to_owned(), hidden("to_peer('state')"), r#"no map "state""#),
        (BASE.to_owned(), hidden("to_pier('status')"), "unknown filter: to_pier"),
        (BASE.to_owned(), hidden("from_local('%F', 'Europe/Utrecht')"), "is not a time zone"),
        (BASE.to_owned(), r#"{"a": {{ task.a }} }"#.to_owned(), "unknown `task`"),
        (BASE.replace("target = \"orders\"", "target = \"order\""), "{}".to_owned(), "did you mean `orders`"),
        (BASE.replace("body.order", "bdy.order"), "{}".to_owned(), "did you mean `body`"),
        (BASE.replace("to_peer = ", "# "), "{}".to_owned(), "the way back is unclear"),
    ] {
        let error = config(&base, &template).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    assert!(config(BASE, &hidden("replace('a | b', '')")).is_ok());
}
