//! A setting that is an expression in the templates' language, such as `when`.

use minijinja::ErrorKind;
use serde_json::{Map, Value};

use super::{Context, Templates, template_value};
use crate::read::{Entry, FromEntry, suggest};
use crate::{ConfigError, Place};

#[derive(Debug)]
pub struct Expression {
    code: String,
    place: Place,
}

impl Expression {
    pub(crate) fn code(&self) -> &str {
        &self.code
    }

    /// The members that it names of one of its values, such as `state` in `record.state`. It compiles nothing.
    pub(crate) fn members_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let paths = self.code.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
        paths.filter_map(move |path| path.strip_prefix(name)?.strip_prefix('.')?.split('.').next())
    }

    /// Null if it names something that is missing. The error is a sentence that names the setting.
    pub fn value(&self, templates: &Templates, context: &Context) -> Result<Value, String> {
        let value = self.evaluate(templates, context).and_then(|value| template_value::unwrap(&value));
        value.map_err(|error| self.failure(&error))
    }

    pub fn holds(&self, templates: &Templates, context: &Context) -> Result<bool, String> {
        self.evaluate(templates, context).map(|value| value.is_true()).map_err(|error| self.failure(&error))
    }

    /// `names` are those that it may use, beside `variables`.
    pub(crate) fn verify(&self, templates: &Templates, names: &[&str]) -> Result<(), ConfigError> {
        let mend = "correct it: it is an expression as between a template's braces, and without them";
        let broken = |cause: String| self.place.error(format!("is not an expression that can be used: {cause}"), mend);
        let environment = templates.environment();
        let compiled = environment.compile_expression(&self.code).map_err(|error| broken(error.to_string()))?;
        let is_known =
            |name: &str| name == "variables" || names.contains(&name) || environment.globals().any(|it| it.0 == name);
        if let Some(name) = compiled.undeclared_variables(false).into_iter().filter(|name| !is_known(name)).min() {
            return Err(self.place.error(format!("uses the unknown `{name}`"), suggest(&name, names)));
        }
        templates.translator.check(&self.code, &environment).map_err(broken)?;
        match self.evaluate(templates, &templates.context(Map::new())) {
            Err(error) if error.kind() == ErrorKind::UnknownTest => Err(broken(error.to_string())),
            _ => Ok(()),
        }
    }

    fn evaluate(&self, templates: &Templates, context: &Context) -> Result<minijinja::Value, minijinja::Error> {
        templates.environment().compile_expression(&self.code)?.eval(&context.0)
    }

    fn failure(&self, error: &minijinja::Error) -> String {
        format!("{} fails: {error}", self.place.key)
    }
}

impl FromEntry for Expression {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        Ok(Self { code: entry.read()?, place: entry.place.clone() })
    }
}
