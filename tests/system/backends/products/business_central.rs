//! Business Central: an update needs `If-Match`, a code is in capitals, and a file gets its name before its bytes.

use serde_json::{Value, json};

use super::{Call, Data, Product, odata};
use crate::harness::Reply;

const ORDERS: &str = "salesOrders";
const FILES: &str = "documentAttachments";

pub struct BusinessCentral;

impl Product for BusinessCentral {
    const PROFILE: &str = "business-central";
    const ADDRESS: (&str, &str) =
        ("https://api.businesscentral.dynamics.com", "/v2.0/TENANT/production/api/v2.0/companies(GUID)/");
    const RECORDS: (&str, &str) = (ORDERS, "shipToAddressLine1");
    const OPT_IN: &str = "[backends.erp.files]\npublic = \"item.fileName | lower is endingwith '.jpg'\"";

    fn answer(data: &mut Data, call: &Call) -> Option<Reply> {
        let body = call.request.json();
        let index = |id: &str| id.strip_prefix("guid-")?.parse::<usize>().ok();
        let is_refused = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.len() > 100);
        Some(match (call.request.method.as_str(), odata::split(&call.path)) {
            _ if body.as_object().is_some_and(|values| values.values().any(is_refused)) => return None,
            ("GET", (ORDERS, "", "")) => odata::page(data.rows(ORDERS), call)?,
            ("GET", (ORDERS, id, "")) => Reply::json(200, data.rows(ORDERS).get(index(id)?)?),
            ("GET", (ORDERS, id, "/documentAttachments")) => odata::page(
                &Vec::from_iter(data.rows(FILES).iter().filter(|file| file["parentId"] == id).cloned()),
                call,
            )?,
            ("GET", (FILES, id, "/attachmentContent")) => Reply::bytes(&data.contents[index(id)?]),
            ("POST", (ORDERS, "", "")) if body["customerNumber"].is_string() => {
                let count = data.rows(ORDERS).len();
                data.table(ORDERS).push(json!({"id": format!("guid-{count}"), "requestedDeliveryDate": "0001-01-01"}));
                Reply::json(201, save(data, count, &body))
            }
            ("PATCH", (ORDERS, id, "")) => match odata::is_current(data.rows(ORDERS).get(index(id)?)?, call) {
                true => Reply::json(200, save(data, index(id)?, &body)),
                false => Reply::json(409, json!({"error": {"code": "Request_EntityChanged"}})),
            },
            ("POST", _) if call.is("POST", FILES) && body["parentType"] == "Sales Order" => {
                Reply::json(201, add_file(data, body["parentId"].as_str()?, body["fileName"].as_str()?, b""))
            }
            ("PATCH", (FILES, id, "/attachmentContent")) if call.request.header("if-match").is_some() => {
                data.contents[index(id)?] = call.request.body.to_vec();
                Reply::status(204)
            }
            _ => return None,
        })
    }

    fn edit(data: &mut Data, address: &str) {
        save(data, 0, &json!({"shipToAddressLine1": address}));
    }

    fn comment(_: &mut Data, _: &str, _: bool) -> bool {
        false
    }

    fn attach(data: &mut Data, name: &str, content: &[u8]) {
        add_file(data, "guid-0", name, content);
    }

    fn comments(_: &Data) -> Vec<String> {
        Vec::new()
    }
}

fn save(data: &mut Data, index: usize, values: &Value) -> Value {
    let now = data.now();
    let order = &mut data.table(ORDERS)[index];
    odata::save(order, values, ("lastModifiedDateTime", now));
    order["externalDocumentNumber"] =
        order["externalDocumentNumber"].as_str().unwrap_or_default().to_uppercase().into();
    order.clone()
}

/// Its size shows as 0, as it does in some versions.
fn add_file(data: &mut Data, order: &str, name: &str, content: &[u8]) -> Value {
    let id = format!("guid-{}", data.contents.len());
    let file =
        json!({"id": id, "parentId": order, "fileName": name, "byteSize": 0, "lastModifiedDateTime": data.now()});
    data.contents.push(content.to_vec());
    data.table(FILES).push(file.clone());
    file
}
