//! Dataverse: an answer is empty unless it is asked for, and a note, which may hold a file, leaves its record's time.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Call, Data, Product, odata};
use crate::harness::Reply;

const ORDERS: &str = "msdyn_workorders";

pub struct Dataverse;

impl Product for Dataverse {
    const PROFILE: &str = "dataverse";
    const ADDRESS: (&str, &str) = ("https://example.crm.dynamics.com", "/api/data/v9.2/");
    const RECORDS: (&str, &str) = (ORDERS, "msdyn_address1");

    fn answer(data: &mut Data, call: &Call) -> Option<Reply> {
        call.request.header("odata-version").filter(|version| *version == "4.0")?;
        let (body, now) = (call.request.json(), data.now());
        let index = |id: &str| id.strip_prefix("guid-")?.parse::<usize>().ok();
        let written = |status, row: &Value| match call.request.header("prefer") {
            Some("return=representation") => Reply::json(status, row),
            _ => Reply::status(204),
        };
        Some(match (call.request.method.as_str(), odata::split(&call.path)) {
            ("GET", (set, "", "")) => odata::page(data.rows(set), call)?,
            ("GET", (ORDERS, id, "")) => Reply::json(200, data.rows(ORDERS).get(index(id)?)?),
            ("GET", ("annotations", id, "")) if call.parameter("$select") == "documentbody" => {
                let content = &data.contents[data.rows("annotations")[index(id)?]["content"].as_u64()? as usize];
                Reply::json(200, json!({"documentbody": BASE64_STANDARD.encode(content)}))
            }
            ("POST", (ORDERS, "", "")) if body["msdyn_serviceaccount@odata.bind"].is_string() => {
                let id = format!("guid-{}", data.rows(ORDERS).len());
                let mut order = json!({"msdyn_workorderid": id, "createdon": now, "msdyn_instructions": null});
                odata::save(&mut order, &body, ("modifiedon", now));
                data.table(ORDERS).push(order.clone());
                written(201, &order)
            }
            ("PATCH", (ORDERS, id, "")) => {
                let order = data.table(ORDERS).get_mut(index(id)?)?;
                if !odata::is_current(order, call) {
                    return Some(Reply::json(412, json!({"error": {"code": "0x80060882"}})));
                }
                odata::save(order, &body, ("modifiedon", now));
                written(200, order)
            }
            ("POST", ("annotations", "", "")) => {
                let (_, order, _) = odata::split(body["objectid_msdyn_workorder@odata.bind"].as_str()?);
                let content = body["documentbody"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
                written(201, &json!({"annotationid": annotate(data, order, &body, content)}))
            }
            _ => return None,
        })
    }

    fn edit(data: &mut Data, address: &str) {
        let now = data.now();
        odata::save(&mut data.table(ORDERS)[0], &json!({"msdyn_address1": address}), ("modifiedon", now));
    }

    fn comment(data: &mut Data, text: &str, is_public: bool) -> bool {
        let note = json!({"subject": is_public.then_some("peer "), "notetext": format!("<div>{text}</div>")});
        !annotate(data, "guid-0", &note, None).is_empty()
    }

    fn attach(data: &mut Data, name: &str, content: &[u8]) {
        annotate(data, "guid-0", &json!({"subject": "Peer", "filename": name}), Some(content.to_vec()));
    }

    fn comments(data: &Data) -> Vec<String> {
        data.rows("annotations").iter().filter_map(|note| Some(note["notetext"].as_str()?.to_owned())).collect()
    }
}

fn annotate(data: &mut Data, order: &str, given: &Value, content: Option<Vec<u8>>) -> String {
    let (id, now) = (format!("guid-{}", data.rows("annotations").len()), data.now());
    let note = json!({
        "annotationid": id, "_objectid_value": order, "objecttypecode": "msdyn_workorder", "modifiedon": now,
        "subject": given["subject"], "notetext": given["notetext"], "filename": given["filename"], "mimetype": given["mimetype"],
        "isdocument": content.is_some(), "filesize": content.as_ref().map_or(0, Vec::len), "content": data.contents.len(),
        "createdby": {"fullname": "Piet Planner"},
    });
    data.contents.extend(content);
    data.table("annotations").push(note);
    id
}
