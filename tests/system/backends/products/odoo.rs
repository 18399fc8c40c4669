//! Odoo: every call is a POST with named arguments, nothing is `false`, and a message leaves its task's time.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Call, Data, Product, merge, texts};
use crate::harness::Reply;

const TASKS: &str = "project.task";

pub struct Odoo;

impl Product for Odoo {
    const PROFILE: &str = "odoo";
    const ADDRESS: (&str, &str) = ("https://example.odoo.com", "/json/2/");
    const RECORDS: (&str, &str) = (TASKS, "name");
    const OPT_IN: &str = "[backends.erp.files]\npublic = \"item.mimetype is startingwith 'image/'\"";

    fn answer(data: &mut Data, call: &Call) -> Option<Reply> {
        let arguments = Some(call.request.json()).filter(|_| call.request.method == "POST")?;
        // An id is a number, and counts from 1.
        let index = || Some(arguments["ids"][0].as_u64()? as usize - 1);
        let values = &arguments["vals_list"][0];
        let result = match call.path.split_once('/')? {
            (model, "search_read") => search(data.rows(model), &arguments)?,
            (TASKS, "create") if values["project_id"].is_u64() => {
                let (id, now) = (data.rows(TASKS).len() + 1, data.now_without_zone());
                data.table(TASKS)
                    .push(json!({"id": id, "create_date": now, "description": false, "date_deadline": false}));
                save(data, id - 1, values);
                json!([id])
            }
            (TASKS, "write") => {
                save(data, index()?, &arguments["vals"]);
                true.into()
            }
            (TASKS, "message_post") if arguments["body_is_html"] == true => {
                let is_public = arguments["subtype_xmlid"] == "mail.mt_comment";
                json!([post(data, index()? + 1, arguments["body"].as_str()?, is_public)])
            }
            ("ir.attachment", "create") => {
                json!([add_file(data, values, BASE64_STANDARD.decode(values["datas"].as_str()?).ok()?)])
            }
            ("ir.attachment", "read") => json!([{"datas": BASE64_STANDARD.encode(&data.contents[index()?])}]),
            _ => return None,
        };
        Some(Reply::json(200, result))
    }

    fn edit(data: &mut Data, address: &str) {
        save(data, 0, &json!({"name": address}));
    }

    fn comment(data: &mut Data, text: &str, is_public: bool) -> bool {
        post(data, 1, text, is_public) > 0
    }

    fn attach(data: &mut Data, name: &str, content: &[u8]) {
        add_file(
            data,
            &json!({"res_model": TASKS, "res_id": 1, "name": name, "mimetype": "image/jpeg"}),
            content.to_vec(),
        );
    }

    fn comments(data: &Data) -> Vec<String> {
        texts(&data.rows("mail.message").into(), "body")
    }
}

fn save(data: &mut Data, index: usize, values: &Value) {
    let now = data.now_without_zone();
    let task = &mut data.table(TASKS)[index];
    merge(task, values);
    task["write_date"] = now.into();
    if task["stage_id"].is_u64() {
        task["stage_id"] = json!([task["stage_id"], "A stage"]);
    }
}

fn post(data: &mut Data, task: usize, html: &str, is_public: bool) -> usize {
    let id = data.rows("mail.message").len() + 1;
    let message = json!({
        "id": id, "model": TASKS, "res_id": task, "message_type": "comment", "body": format!("<p>{html}</p>"),
        "author_id": [3, "Piet Planner"], "is_internal": false, "write_date": data.now_without_zone(),
        "subtype_id": if is_public { json!([1, "Discussions"]) } else { json!([2, "Note"]) },
    });
    data.table("mail.message").push(message);
    id
}

fn add_file(data: &mut Data, values: &Value, content: Vec<u8>) -> usize {
    let id = data.contents.len() + 1;
    let mut file = json!({"id": id, "type": "binary", "file_size": content.len(), "checksum": id, "write_date": data.now_without_zone()});
    merge(&mut file, values);
    data.contents.push(content);
    data.table("ir.attachment").push(file);
    id
}

/// Each row has only the fields that are asked for. `None` if one is unknown.
fn search(rows: &[Value], arguments: &Value) -> Option<Value> {
    let holds = |row: &Value, term: &Value| {
        let (value, wanted) = (row.get(term[0].as_str()?)?, &term[2]);
        Some(match term[1].as_str()? {
            "=" => value == wanted,
            "!=" => value != wanted,
            ">=" => value.as_str() >= wanted.as_str(),
            "in" => wanted.as_array()?.contains(value),
            "like" => value.as_str().unwrap_or_default().contains(wanted.as_str()?),
            _ => return None,
        })
    };
    let (mut found, fields) = (Vec::new(), arguments["fields"].as_array()?);
    for row in rows {
        let verdicts =
            arguments["domain"].as_array()?.iter().map(|term| holds(row, term)).collect::<Option<Vec<_>>>()?;
        if verdicts.iter().all(|holds| *holds) {
            let names = fields.iter().filter_map(Value::as_str).chain(["id"]);
            found.push(names.map(|name| Some((name, row.get(name)?.clone()))).collect::<Option<Value>>()?);
        }
    }
    Some(found.into_iter().skip(arguments["offset"].as_u64().unwrap_or(0) as usize).collect())
}
