//! ServiceNow: every value is text, a comment is a field of an update, and a filter on an unknown field is ignored.

use serde_json::{Value, json};

use super::{Call, Data, Product, texts};
use crate::harness::Reply;

const FIELDS: [&str; 5] = ["short_description", "description", "state", "expected_start", "correlation_id"];

pub struct ServiceNow;

impl Product for ServiceNow {
    const PROFILE: &str = "servicenow";
    const ADDRESS: (&str, &str) = ("https://example.service-now.com", "/api/now/");
    const RECORDS: (&str, &str) = ("incident", "short_description");

    fn answer(data: &mut Data, call: &Call) -> Option<Reply> {
        let parts = Vec::from_iter(call.path.split('/'));
        let index = |id: &str| id.strip_prefix("sys")?.parse::<usize>().ok();
        let (status, result) = match (call.request.method.as_str(), &parts[..]) {
            ("POST", ["v2", "table", "incident"]) => {
                let mut record = json!({"sys_id": format!("sys{}", data.rows("incident").len())});
                FIELDS.iter().for_each(|name| record[name] = "".into());
                record["sys_created_on"] = data.now_without_zone().into();
                data.table("incident").push(record);
                (201, save(data, data.rows("incident").len() - 1, &call.request.json()))
            }
            ("GET", ["v2", "table", "incident", id]) => (200, data.rows("incident").get(index(id)?)?.clone()),
            ("PATCH", ["v2", "table", "incident", id]) => (200, save(data, index(id)?, &call.request.json())),
            ("GET", ["v2", "table", table] | [table @ "attachment"]) => (200, select(data.rows(table), call)),
            ("GET", ["attachment", id, "file"]) => return Some(Reply::bytes(&data.contents[index(id)?])),
            ("POST", ["attachment", "file"]) if call.parameter("table_name") == "incident" => {
                (201, add_file(data, call.parameter("table_sys_id"), call.parameter("file_name"), &call.request.body))
            }
            _ => return None,
        };
        Some(Reply::json(status, json!({"result": result})))
    }

    fn edit(data: &mut Data, address: &str) {
        save(data, 0, &json!({"short_description": address}));
    }

    fn comment(data: &mut Data, text: &str, is_public: bool) -> bool {
        save(data, 0, &json!({if is_public { "comments" } else { "work_notes" }: text})).is_object()
    }

    fn attach(data: &mut Data, name: &str, content: &[u8]) {
        add_file(data, "sys0", name, content);
    }

    fn comments(data: &Data) -> Vec<String> {
        texts(&data.rows("sys_journal_field").into(), "value")
    }
}

fn save(data: &mut Data, index: usize, values: &Value) -> Value {
    let now = data.now_without_zone();
    for element in ["comments", "work_notes"].into_iter().filter(|element| values[element].is_string()) {
        let journal = data.table("sys_journal_field");
        let (id, record) = (format!("journal{}", journal.len()), format!("sys{index}"));
        journal.push(json!({"sys_id": id, "element_id": record, "element": element, "value": values[element], "sys_created_by": "api"}));
    }
    let record = &mut data.table("incident")[index];
    FIELDS.iter().filter(|name| values[name].is_string()).for_each(|name| record[name] = values[name].clone());
    record["sys_updated_on"] = now.into();
    record.clone()
}

fn add_file(data: &mut Data, record: &str, name: &str, content: &[u8]) -> Value {
    let file = json!({
        "sys_id": format!("sys{}", data.contents.len()), "table_name": "incident", "table_sys_id": record, "file_name": name,
        "size_bytes": content.len().to_string(), "content_type": "", "sys_updated_on": data.now_without_zone(),
    });
    data.contents.push(content.to_vec());
    data.table("attachment").push(file.clone());
    file
}

fn select(rows: &[Value], call: &Call) -> Value {
    let own = call
        .query
        .iter()
        .filter(|(name, _)| !name.starts_with("sysparm_"))
        .map(|(name, value)| format!("{name}={value}"));
    let conditions = Vec::from_iter(call.parameter("sysparm_query").split('^').map(str::to_owned).chain(own));
    let holds = |row: &Value, condition: &String| match (condition.split_once(">="), condition.split_once('=')) {
        (Some((name, least)), _) => row[name].as_str().is_none_or(|value| value >= least),
        (_, Some((name, wanted))) => row[name].as_str().is_none_or(|value| value == wanted),
        _ => true,
    };
    rows.iter().filter(|row| conditions.iter().all(|condition| holds(row, condition))).cloned().collect()
}
