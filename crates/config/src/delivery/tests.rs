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
        (ACTION.replace("={key}", "={key:sql}"), 6, "targets.orders.lookup_url", "odata, soql or jql"),
        (ACTION.replace("-{taskId}", "-{taskId:odata}"), 4, "targets.orders.key", "is for URLs"),
        (format!("{ACTION}reference_pattern = '('"), 7, "targets.orders.reference_pattern", "regular expression"),
        (format!("{ACTION}reference_pattern = '.+'"), 7, "targets.orders.reference_pattern", "no group"),
        (format!("{ACTION}success_when = 'answer.body =='"), 7, "targets.orders.success_when", "not an expression"),
        (format!("{ACTION}success_when = 'answer.bdy.ok'"), 7, "targets.orders.success_when", "`answer.body`"),
        (format!("{ACTION}success_when = 'answer.body | shout'"), 7, "targets.orders.success_when", "unknown filter"),
        (format!("{ACTION}formerly = ['orders']"), 7, "targets.orders.formerly[0]", "in use"),
        (format!("{ACTION}formerly = ['a']\n[retired]\ntargets = ['a']"), 9, "retired.targets[0]", "former name of"),
        ("[callbacks]\nallowed_hosts = ['https://a.example']".into(), 2, "callbacks.allowed_hosts[0]", "scheme"),
        ("[templates]\nt = '{{ taskId '".into(), 2, "templates.t", "syntax error"),
        ("[templates]\nt = '{{ taskid }}'".into(), 2, "templates.t", "did you mean `taskId`"),
        ("[templates]\nt = '{{ variables.site }}'".into(), 2, "templates.t", "`variables`"),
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
    let fill = Fill { task: &task, document: None, item: None, key: None, reference: None };
    let key = |item: Value| action.key.to_key(Fill { item: Some(&item), ..fill });
    assert_eq!(key(json!({"line": {"id": 7}})).unwrap(), "Zoë +-7");
    assert_eq!(key(json!({})), Err(PatternError::Missing("item.line.id".into())));
    assert_eq!(key(json!({"line": {"id": "a\nb"}})), Err(PatternError::Unfit("item.line.id".into())));

    let url = |key| action.lookup.as_ref().unwrap().url.to_url(Fill { key: Some(key), ..fill });
    assert_eq!(url("ë/&#+").unwrap().query(), Some("key=%C3%AB%2F%26%23%2B"));
    assert_eq!(url(".."), Err(PatternError::Dots("key".into())));
}

#[test]
fn a_value_stays_text_between_the_quotes_of_a_query() {
    let task = TaskKey { link: "l".parse().unwrap(), org_id: "o".parse().unwrap(), task_id: "t".parse().unwrap() };
    let query = |pattern: &str| {
        let deliveries = load(&ACTION.replace("key={key}", pattern)).unwrap();
        let lookup = deliveries.targets["orders"].action.as_ref().unwrap().lookup.as_ref().unwrap();
        let url = lookup.url.to_url(Fill {
            task: &task,
            document: None,
            item: None,
            key: Some(r#"'t "Z\"#),
            reference: None,
        })?;
        Ok(url.query_pairs().next().unwrap().1.into_owned())
    };
    assert_eq!(query("q=key eq '{key:odata}'").unwrap(), r#"key eq '''t "Z\'"#);
    assert_eq!(query("$filter=key eq '{key}'").unwrap(), r#"key eq '''t "Z\'"#);
    assert_eq!(query("q=Key__c = '{key:soql}'").unwrap(), r#"Key__c = '\'t \"Z\\'"#);
    assert_eq!(query("jql=key ~ %22{key:jql}%22").unwrap(), r#"key ~ "\'t \"Z\\""#);
    assert_eq!(query("q=Key__c = '{key}'"), Err(PatternError::Quote("key".into())));
}

#[test]
fn success_when_knows_whether_the_answer_had_what_it_reads() {
    let test = |expression: &str, body: &str| {
        let deliveries = load(&format!("{ACTION}success_when = \"{expression}\"")).unwrap();
        let (headers, body) = (json!({"x-made": "yes"}), equitri_protocol::delivery::Body::read(body.as_bytes()));
        let success_when = deliveries.targets["orders"].success_when.as_ref().unwrap();
        let test = success_when.test(200, headers.as_object().unwrap().clone(), &body);
        [test.holds, test.informed, test.reads_status]
    };
    assert_eq!(test("answer.body.success", r#"{"success": true}"#), [true, true, false]);
    assert_eq!(test("answer.body.success", r#"{"success": false}"#), [false, true, false]);
    assert_eq!(test("answer.body.success", "{}"), [false, false, false]);
    assert_eq!(test("answer.body.state == 'ok'", "{}"), [false, false, false]);
    assert_eq!(test("not answer.body.error", "<html>"), [true, false, false]);
    assert_eq!(test("'Saved' in answer.body", "<html>Saved"), [true, true, false]);
    assert_eq!(test("answer.status == 200 and answer.headers['x-made'] == 'yes'", ""), [true, true, true]);
}

#[test]
fn a_change_says_whether_stored_work_would_wait() {
    let renamed = ACTION.replace("targets.orders", "targets.work");
    for (new, expected) in [
        (ACTION.to_owned(), vec![]),
        (format!("{ACTION}timeout = '5s'"), vec![]),
        (renamed.clone(), vec![("targets.orders", true)]),
        (format!("{renamed}formerly = ['orders']"), vec![("targets.orders", false)]),
        (format!("{renamed}[retired]\ntargets = ['orders']"), vec![("targets.orders", false)]),
        (ACTION.replace("{orgId}-", "wo-"), vec![("targets.orders.key", false)]),
        (ACTION.replace("erp.", "new."), vec![("targets.orders.url", true), ("targets.orders.lookup_url", true)]),
        (format!("{ACTION}headers = {{ X-Tenant = 'b' }}"), vec![("targets.orders.headers", true)]),
        (ACTION.replace("\"lookup\"", "'manual'"), vec![("targets.orders.on_unknown", true)]),
    ] {
        let found = Config::parse(&new, "").unwrap().consequences(&Config::parse(ACTION, "").unwrap());
        assert_eq!(Vec::from_iter(found.iter().map(|it| (it.setting.as_str(), it.waits))), expected, "{new}");
    }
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
