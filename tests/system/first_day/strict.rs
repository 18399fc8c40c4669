//! A master that refuses whatever breaks its OpenAPI file. It shares no code with the connector.

use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, Mock, Received, Reply};

/// The only organisation that may call it, and with which token.
pub const CALLER: &str = "DIGGERS";
pub const TOKEN: &str = "for-the-strict-master";

pub struct StrictMaster {
    pub url: String,
    file: Value,
    mock: Mock,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Its one task, as it answers a FETCH.
    task: Option<Value>,
    refusals: Vec<String>,
}

impl StrictMaster {
    pub async fn start(file: &Value) -> Self {
        let (mock, state) = (Mock::start().await, Arc::<Mutex<State>>::default());
        let (shared, rules) = (state.clone(), file.clone());
        mock.answer(move |request| {
            let mut state = shared.lock().unwrap();
            match (judge(&rules, request), &state.task) {
                (Err(refusal), _) => {
                    state.refusals.push(format!("{} {}: {refusal}", request.method, request.path));
                    Reply::status(400)
                }
                (Ok(()), Some(task)) if request.method == Method::GET => Reply::json(200, task),
                (Ok(()), _) => Reply::status(if request.method == Method::POST { 202 } else { 204 }),
            }
        });
        Self { url: format!("{}/api", mock.url), file: file.clone(), mock, state }
    }

    pub fn refusals(&self) -> Vec<String> {
        self.state.lock().unwrap().refusals.clone()
    }

    /// The bodies that it was sent with this method since it was last asked.
    pub fn heard(&self, method: Method) -> Vec<Value> {
        self.mock.take().iter().filter(|request| request.method == method).map(Received::json).collect()
    }

    pub fn hold(&self, count: u64, task: Value) {
        self.state.lock().unwrap().task = Some(message(count, task));
    }

    pub async fn indicate(&self, us: &Api, path: &str, count: u64, id: Value) {
        us.post(path, message(count, id)).await.ok();
    }

    /// Fails unless our copy fits the schema of this name.
    pub async fn fetch(&self, us: &Api, path: &str, schema: &str) -> Value {
        let task = us.get(path).await.ok();
        assert_eq!(fit(&self.file, &json!({"$ref": format!("#/components/schemas/{schema}")}), &task), Ok(()));
        task
    }

    pub async fn sync(&self, us: &Api, path: &str, count: u64, status: Value) {
        us.send(Method::PUT, path, &[], message(count, json!({"status": status}))).await.ok();
    }
}

fn message(count: u64, mut body: Value) -> Value {
    let from = json!({"orgId": "NETWORK", "systemId": "HUB"});
    body["header"] =
        json!({"from": from, "updateCount": count, "created": "2026-03-01T10:00:00.1234567", "priority": "HIGH"});
    body
}

fn judge(file: &Value, request: &Received) -> Result<(), String> {
    if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
        return Err("a wrong token".to_owned());
    }
    let parts = Vec::from_iter(request.path.strip_prefix("/api").ok_or("another base")?.split('/'));
    let fits = |(wanted, part): (&str, &&str)| match wanted {
        "{orgId}" => *part == CALLER,
        _ => wanted == *part || (wanted.starts_with('{') && !part.is_empty()),
    };
    let mut paths = file["paths"].as_object().unwrap().iter();
    let found = paths.find(|(path, _)| path.split('/').count() == parts.len() && path.split('/').zip(&parts).all(fits));
    let (_, item) = found.ok_or("no such path")?;
    let operation = item.get(request.method.as_str().to_lowercase()).ok_or("no such method")?;
    for listed in item["parameters"].as_array().unwrap() {
        let parameter = listed["$ref"].as_str().map_or(listed, |reference| file.pointer(&reference[1..]).unwrap());
        if parameter["in"] == "header" {
            let value = request.header(parameter["name"].as_str().unwrap()).ok_or("a header is missing")?;
            fit(file, &parameter["schema"], &value.into())?;
        }
    }
    let schema = operation.pointer("/requestBody/content/application~1json/schema");
    schema.map_or(Ok(()), |schema| fit(file, schema, &request.json()))
}

fn fit(file: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    let whole = json!({"allOf": [schema], "components": file["components"]});
    let validator = jsonschema::options().should_validate_formats(false).build(&whole).unwrap();
    validator.validate(value).map_err(|error| error.to_string())
}
