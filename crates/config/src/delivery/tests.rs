use equitri_protocol::TaskKey;
use serde_json::{Value, json};

use super::*;
use crate::Config;

const ACTION: &str = r#"[targets.orders]
events = ["task.created"]
url = "https://erp.example/orders/{taskId}"
key = "{orgId}-{taskId}"
on_unknown = "lookup"
lookup_url = "https://erp.example/orders?key={key}"
"#;

fn load(text: &str) -> Result<Deliveries, ConfigError> {
    let config = Config::parse(text, "")?;
    config.verify()?;
    Ok(config.deliveries)
}

fn render(template: &str, task: &str) -> Result<String, TemplateError> {
    let config = Config::parse(&format!("[variables]\nsite = 'A'\nrate = 2.5\n[templates]\nt = '''{template}'''"), "");
    let values = [("task".to_owned(), serde_json::from_str(task).unwrap())];
    config.unwrap().deliveries.templates.render("t", values.into_iter().collect())
}

#[test]
fn each_mistake_is_shown_with_its_line_and_key() {
    let notice = "[targets.updates]\nevents = ['task.updated']\n";
    let cases = [
        (ACTION.replace("{orgId}", "{orgid}"), 4, "targets.orders.key", "did you mean `orgId`"),
        (ACTION.replace("{orgId}", "{orgId"), 4, "targets.orders.key", "brace"),
        (ACTION.replace("-{taskId}", ""), 4, "targets.orders.key", "add {taskId}"),
        (ACTION.replace("task.created", "task.create"), 2, "targets.orders.events[0]", "`task.created`"),
        (ACTION.replace("erp.example/orders/{taskId}", "{orgId}.example/"), 3, "targets.orders.url", "in its host"),
        (ACTION.replace("https://erp.example/orders/", "http://erp.example/"), 3, "targets.orders.url", "HTTPS"),
        (ACTION.replace("orders/{taskId}", "{reference}"), 3, "targets.orders.url", "`after`"),
        (ACTION.replace("={key}", "="), 6, "targets.orders.lookup_url", "another action's"),
        (ACTION.replace("on_unknown", "#"), 1, "targets.orders.on_unknown", "is missing"),
        (ACTION.replace("lookup_url", "#"), 1, "targets.orders.lookup_url", "is missing"),
        (ACTION.replace("\"lookup\"", "'retry'"), 1, "targets.orders.key_lifetime", "is missing"),
        (ACTION.replace("targets.orders", "targets.bus"), 1, "targets.bus", "reserved"),
        (format!("{ACTION}for_each = '/lines'"), 4, "targets.orders.key", "{item.id}"),
        (format!("{ACTION}after = 'orders'"), 7, "targets.orders.after", "wait for itself"),
        (format!("{ACTION}links = ['nope']"), 7, "targets.orders.links[0]", "[links]"),
        (format!("{ACTION}statuses = []"), 7, "targets.orders.statuses", "is empty"),
        (format!("{ACTION}template = 'nope'"), 7, "targets.orders.template", "[templates]"),
        (format!("{ACTION}secrets = ['plain:whsec_!']"), 7, "targets.orders.secrets[0]", "base64"),
        (format!("{ACTION}headers = {{ Host = 'x' }}"), 7, "targets.orders.headers.Host", "connector sets"),
        (format!("{notice}url = 'https://a.example'\nafter = 'x'"), 4, "targets.updates.after", "has a key"),
        (format!("{notice}url = 'https://a.example'\nsettle = '1s'"), 4, "targets.updates.settle", "needs a key"),
        ("[callbacks]\nallowed_hosts = ['https://a.example']".into(), 2, "callbacks.allowed_hosts[0]", "scheme"),
        ("[templates]\nt = '{{ taskId '".into(), 2, "templates.t", "syntax error"),
        ("[templates]\nt = '{{ taskid }}'".into(), 2, "templates.t", "did you mean `taskId`"),
        ("[templates]\nt = '{{ variables.site }}'".into(), 2, "templates.t", "[variables]"),
        ("[templates]\nt = '{{ taskId | shout }}'".into(), 2, "templates.t", "unknown filter"),
        ("[templates]\nt = '{\"a\": {{ taskId }},}'".into(), 2, "templates.t", "does not give JSON"),
    ];
    for (text, line, key, words) in cases {
        let error = load(&text).expect_err(&text);
        assert_eq!((error.place.line, error.place.key.as_str()), (Some(line), key), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn values_stay_within_their_segment_of_a_url() {
    let text = ACTION.replace("-{taskId}", "-{item.line.id}") + "for_each = '/lines'";
    let deliveries = load(&text).unwrap();
    let action = deliveries.targets["orders"].action.as_ref().unwrap();
    let task = TaskKey { link: "l".parse().unwrap(), org_id: "Zoë +".parse().unwrap(), task_id: "t".parse().unwrap() };
    let fill = Fill { task: &task, item: None, key: None, reference: None };
    let key = |item: Value| action.key.to_key(Fill { item: Some(&item), ..fill });
    assert_eq!(key(json!({"line": {"id": 7}})).unwrap(), "Zoë +-7");
    assert_eq!(key(json!({})), Err(PatternError::Missing("item.line.id".into())));
    assert_eq!(key(json!({"line": {"id": "a\nb"}})), Err(PatternError::Unfit("item.line.id".into())));

    let url = |key| action.lookup.as_ref().unwrap().url.to_url(Fill { key: Some(key), ..fill });
    assert_eq!(url("ë/&#+").unwrap().query(), Some("key=%C3%AB%2F%26%23%2B"));
    assert_eq!(url(".."), Err(PatternError::Dots("key".into())));
}

#[test]
fn an_empty_result_is_not_found_and_an_unexpected_one_is_neither() {
    let found = |setting: &str, body: Value| {
        let deliveries = load(&format!("{ACTION}{setting}")).unwrap();
        deliveries.targets["orders"].action.as_ref().unwrap().lookup.as_ref().unwrap().is_found(Some(&body))
    };
    assert_eq!([json!([]), json!([{}]), json!({})].map(|it| found("", it)), [Some(false), Some(true), Some(true)]);
    let bodies = [json!({"hits": []}), json!({"hits": 0}), json!({"hits": [1]}), json!({"items": []})];
    assert_eq!(bodies.map(|it| found("lookup_found = '/hits'", it)), [Some(false), Some(false), Some(true), None]);
}

#[test]
fn only_listed_hosts_may_be_called_back() {
    let callbacks = load("[callbacks]\nallowed_hosts = ['ERP.example', '192.0.2.0/24']").unwrap().callbacks;
    let allowed = |url: &str| callbacks.check(&url.parse().unwrap()).is_ok();
    assert!(allowed("https://erp.EXAMPLE:8443/a?b") && allowed("https://192.0.2.7/"));
    for url in ["http://erp.example", "https://a.erp.example", "https://erp.example@x.example", "ftp://erp.example"] {
        assert!(!allowed(url), "{url}");
    }
}

#[test]
fn a_value_put_into_a_template_stays_a_value() {
    let task = r#"{"z":1.50,"a":"x\",\"admin\":\"\u0000","big":12345678901234567890123,"l":[{"n":1},{"n":2}]}"#;
    let text = r#""x\",\"admin\":\"\u0000""#;
    for (template, body) in [
        ("{{ task }}", task),
        ("{{ task.a }}", text),
        (r#""{{ task.a }}""#, text),
        (r#""{{ task.a | safe }}""#, text),
        ("{{ task.a | tojson }}", text),
        ("{% set it %}{{ task.a }}{% endset %}{{ it }}", text),
        ("[{{ task.big }},{{ task.z > 1 }},{{ task.no.such }}]", "[12345678901234567890123,true,null]"),
        (r#""\"{{ variables.site }}{{ task.no }} {{ task.l[0] }}""#, r#""\"A {\"n\":1}""#),
        ("{{ {'ns': task.l | map(attribute='n'), 'r': variables.rate} }}", r#"{"ns":[1,2],"r":2.5}"#),
    ] {
        assert_eq!(render(template, task).unwrap(), body, "{template}");
    }
}

#[test]
fn a_template_is_bounded_in_time_and_size() {
    let nested =
        |inner| format!("{{% for a in range(9999) %}}{{% for b in range(9999) %}}{inner}{{% endfor %}}{{% endfor %}}");
    assert!(render(&nested(""), "{}").unwrap_err().to_string().contains("fuel"));
    let long = json!("x".repeat(100_000)).to_string();
    assert!(matches!(render(&nested("{{ task }}"), &long), Err(TemplateError::TooLarge)));
}
