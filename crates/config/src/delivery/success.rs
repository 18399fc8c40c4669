//! `success_when`: the user's own test of a target's answer.

use equitri_protocol::delivery::{Body, SuccessTest};
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use serde_json::{Map, Value, json};

use super::{template, template_value};
use crate::read::{Entry, FromEntry, suggest};
use crate::{ConfigError, Place};

const NAMES: [&str; 3] = ["answer.status", "answer.headers", "answer.body"];

#[derive(Debug)]
pub struct SuccessWhen {
    source: String,
    place: Place,
}

impl SuccessWhen {
    /// The names of `headers` are in lower case.
    pub fn test(&self, status: u16, headers: Map<String, Value>, body: &Body) -> SuccessTest {
        let mut answer = json!({"status": status, "headers": headers});
        match body {
            Body::Json(json) => answer["body"] = json.clone(),
            Body::Page(text) | Body::Text(text) => answer["body"] = json!(text),
            Body::Empty => answer["body"] = json!(""),
            Body::CutOff => {}
        }
        let values = template_value::wrap(json!({"answer": answer}));
        let evaluate = |missing| environment(missing).compile_expression(&self.source)?.eval(&values);
        SuccessTest {
            holds: evaluate(UndefinedBehavior::Chainable).is_ok_and(|value| value.is_true()),
            informed: evaluate(UndefinedBehavior::Strict).is_ok_and(|value| !value.is_undefined()),
            reads_status: self.paths().is_ok_and(|paths| paths.iter().any(|path| path == "answer.status")),
        }
    }

    pub(crate) fn verify(&self) -> Result<(), ConfigError> {
        let mend = r#"write an expression without braces, as in "answer.body.success""#;
        let broken = |error: minijinja::Error| self.place.error(format!("is not an expression: {error}"), mend);
        let known = |path: &str| {
            path == "answer" || NAMES.iter().any(|name| format!("{path}.").starts_with(&format!("{name}.")))
        };
        if let Some(path) = self.paths().map_err(broken)?.iter().find(|path| !known(path)) {
            return Err(self.place.error(format!("uses the unknown `{path}`"), suggest(path, &NAMES)));
        }
        // A trial with an empty answer finds the filters and tests that do not exist.
        let values = template_value::wrap(json!({"answer": {"status": 200, "headers": {}, "body": {}}}));
        let environment = environment(UndefinedBehavior::Chainable);
        match environment.compile_expression(&self.source).and_then(|expression| expression.eval(values)) {
            Err(error) if matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest) => {
                Err(broken(error))
            }
            _ => Ok(()),
        }
    }

    /// The values that it reads, such as `answer.body.success`.
    fn paths(&self) -> Result<Vec<String>, minijinja::Error> {
        let environment = environment(UndefinedBehavior::Chainable);
        let mut paths = Vec::from_iter(environment.compile_expression(&self.source)?.undeclared_variables(true));
        paths.sort();
        Ok(paths)
    }
}

impl FromEntry for SuccessWhen {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        Ok(Self { source: entry.read()?, place: entry.place.clone() })
    }
}

fn environment<'a>(missing: UndefinedBehavior) -> Environment<'a> {
    let mut environment = template::environment();
    environment.set_undefined_behavior(missing);
    environment
}
