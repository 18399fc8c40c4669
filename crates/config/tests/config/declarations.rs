//! What `settings` declares, and so what the schema and the reference say, is what the parser does.
//!
//! Each declared setting is tried in `every-table.toml`, at each table there that can have it. A setting often needs
//! others beside it, so most claims have to hold at only one of those sites.

use std::collections::{BTreeMap, BTreeSet};

use equitri_config::settings::{Absent, FILE, Kind, Setting};
use equitri_config::{Config, ConfigError, json_schema};
use serde_json::{Value, json};

/// It is written as a date, which is a type of TOML that no setting takes.
const DATE: &str = "1979-05-27";

/// One setting, such as `links.*.retry.max`, and the tables of the sample that can have it.
struct Trial {
    name: String,
    setting: &'static Setting,
    /// JSON Pointers.
    sites: Vec<String>,
}

#[test]
fn the_sample_has_a_site_for_every_setting() {
    fn names(kind: &'static Kind, path: &str) -> BTreeSet<String> {
        let inner = kind.forms().iter().flat_map(|form| match form {
            Kind::List(item) => names(item, path),
            Kind::Map(_, member) => names(member, &format!("{path}.*")),
            _ => BTreeSet::new(),
        });
        let own = kind.settings().flat_map(|setting| {
            let name = format!("{path}.{}", setting.key);
            names(&setting.kind, &name).into_iter().chain([name])
        });
        inner.chain(own).collect()
    }
    parse(&sample()).unwrap();
    let tried = BTreeSet::from_iter(trials().into_iter().map(|trial| trial.name));
    assert_eq!(Vec::from_iter(names(&FILE, "").difference(&tried)), [""; 0]);
}

#[test]
fn the_parser_reads_every_setting() {
    assert_each(|trial| trial.outcomes(&DATE.into()).any(|outcome| outcome.is_err_and(|it| is_of_wrong_type(&it))));
}

#[test]
fn the_schema_and_the_parser_take_the_same_keys() {
    let validator = jsonschema::validator_for(&json_schema()).unwrap();
    let mut keys: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for trial in trials() {
        keys.entry(trial.sites[0].clone()).or_default().push(trial.setting.key);
    }
    for (site, mut declared) in keys {
        let mut document = sample();
        document.pointer_mut(&site).unwrap()["0000"] = true.into();
        assert!(!validator.is_valid(&document), "{site}");
        let error = parse(&document).unwrap_err();
        declared.sort();
        assert_eq!(offered(&error), declared, "{site}");
    }
}

#[test]
fn the_schema_and_the_parser_take_the_same_types() {
    let schema = json_schema();
    assert_each(|trial| {
        let validator = jsonschema::validator_for(schema_of(&schema, &trial.name).unwrap()).unwrap();
        [json!(true), json!(false), json!(7), json!("/x"), json!([]), json!({})].iter().all(|value| {
            let mut outcomes = trial.outcomes(value);
            match validator.is_valid(value) {
                true => outcomes.any(|outcome| !outcome.is_err_and(|it| is_of_wrong_type(&it))),
                false => outcomes.any(|outcome| outcome.is_err()),
            }
        })
    });
}

#[test]
fn writing_a_default_changes_nothing() {
    let meaning = format!("{:?}", parse(&sample()).unwrap());
    assert_each(|trial| {
        let Some(default) = trial.setting.default_value() else { return true };
        let lacking = trial.sites.iter().filter(|site| !trial.is_set_at(site));
        let written = Vec::from_iter(lacking.filter_map(|site| trial.parse_with(site, Some(&default)).ok()));
        !written.is_empty() && written.iter().all(|config| format!("{config:?}") == meaning)
    });
}

#[test]
fn the_required_settings_are_those_that_no_table_can_lack() {
    assert_each(|trial| {
        let is_missing = |error: ConfigError| {
            error.problem == "is missing" && error.place.key.ends_with(&format!(".{}", trial.setting.key))
        };
        let mut without = trial.sites.iter().map(|site| trial.parse_with(site, None));
        match trial.setting.absent {
            Absent::Required => without.all(|outcome| outcome.is_err()),
            Absent::Unset(words) if words.starts_with("required") => true,
            Absent::Is(_) | Absent::Unset(_) => without.any(|outcome| !outcome.is_err_and(is_missing)),
        }
    });
}

#[test]
fn the_choices_are_the_parsers() {
    assert_each(|trial| {
        let (words, unknown) = match trial.setting.kind {
            Kind::Choice(words) => (words, json!("0000")),
            Kind::List(&Kind::Choice(words)) => (words, json!(["0000"])),
            // Any other setting must have no choices.
            _ => {
                return trial
                    .outcomes(&json!("0000"))
                    .filter_map(Result::err)
                    .all(|it| it.problem != "has an unknown value");
            }
        };
        let mut words = words.to_vec();
        words.sort();
        trial.outcomes(&unknown).any(|outcome| outcome.is_err_and(|error| offered(&error) == words))
    });
}

#[test]
fn the_ranges_are_the_parsers() {
    let seconds = |text: &str| {
        let (number, unit) = text.split_at(text.len() - 1);
        number.parse::<i64>().unwrap() * [1, 60, 3600, 86_400]["smhd".find(unit).unwrap()]
    };
    assert_each(|trial| {
        let (least, most, unit) = match trial.setting.kind {
            Kind::Integer(least, most) => (least.into(), most.into(), None),
            Kind::Duration(shortest, longest) => (seconds(shortest), seconds(longest), Some("s")),
            Kind::Size(megabytes) => (1, i64::from(megabytes) * 1_000_000, Some("B")),
            _ => return true,
        };
        let is_taken = |number: i64| {
            let value = unit.map_or(json!(number), |unit| json!(format!("{number}{unit}")));
            trial.outcomes(&value).any(|outcome| outcome.is_ok())
        };
        [least - 1, least, most, most + 1].map(is_taken) == [false, true, true, false]
    });
}

impl Trial {
    fn is_set_at(&self, site: &str) -> bool {
        sample().pointer(site).unwrap().get(self.setting.key).is_some()
    }

    fn parse_with(&self, site: &str, value: Option<&Value>) -> Result<Config, ConfigError> {
        let mut document = sample();
        let table = document.pointer_mut(site).unwrap().as_object_mut().unwrap();
        match value {
            Some(value) => table.insert(self.setting.key.to_owned(), value.clone()),
            None => table.shift_remove(self.setting.key),
        };
        parse(&document)
    }

    /// What the parser makes of this value, at each site in turn.
    fn outcomes(&self, value: &Value) -> impl Iterator<Item = Result<Config, ConfigError>> {
        self.sites.iter().map(move |site| self.parse_with(site, Some(value)))
    }
}

#[track_caller]
fn assert_each(holds: impl Fn(&Trial) -> bool) {
    let failed = Vec::from_iter(trials().into_iter().filter(|trial| !holds(trial)).map(|trial| trial.name));
    assert!(failed.is_empty(), "it does not hold for {failed:#?}");
}

fn trials() -> Vec<Trial> {
    fn visit(value: &Value, kind: &'static Kind, path: &str, site: &str, trials: &mut Vec<Trial>) {
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            visit(item, kind.of_item(), path, &format!("{site}/{index}"), trials);
        }
        let Some(table) = value.as_object() else { return };
        for setting in kind.settings() {
            let name = format!("{path}.{}", setting.key);
            match trials.iter_mut().find(|trial| trial.name == name) {
                Some(trial) => trial.sites.push(site.to_owned()),
                None => trials.push(Trial { name, setting, sites: vec![site.to_owned()] }),
            }
        }
        for (key, member) in table {
            let name = if kind.settings().next().is_some() { key } else { "*" };
            let site = format!("{site}/{}", key.replace('/', "~1"));
            visit(member, kind.of_member(key), &format!("{path}.{name}"), &site, trials);
        }
    }
    let mut trials = Vec::new();
    visit(&sample(), &FILE, "", "", &mut trials);
    trials
}

/// The part of the schema that describes the setting of this name.
fn schema_of<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    name.split('.').skip(1).try_fold(schema, |schema, key| {
        let mut forms = schema["anyOf"].as_array().into_iter().flatten().chain([schema]);
        forms.find_map(|form| if key == "*" { form.get("additionalProperties") } else { form["properties"].get(key) })
    })
}

fn sample() -> Value {
    static SAMPLE: std::sync::LazyLock<Value> =
        std::sync::LazyLock::new(|| toml::from_str(include_str!("every-table.toml")).unwrap());
    SAMPLE.clone()
}

/// Each section gets one line, so that a further key moves no other setting's place.
fn parse(document: &Value) -> Result<Config, ConfigError> {
    fn members(table: &Value) -> Vec<String> {
        table.as_object().unwrap().iter().map(|(key, value)| format!("{key:?} = {}", inline(value))).collect()
    }
    fn inline(value: &Value) -> String {
        match value {
            Value::Object(_) => format!("{{{}}}", members(value).join(", ")),
            Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
            _ if value == DATE => DATE.to_owned(),
            _ => value.to_string(),
        }
    }
    Config::parse(&members(document).join("\n"), "")
}

fn is_of_wrong_type(error: &ConfigError) -> bool {
    ["but is of type", "is not a duration", "is not a size"].iter().any(|words| error.problem.contains(words))
}

/// The keys or the words that the parser offers in place of an unknown one, sorted.
fn offered(error: &ConfigError) -> Vec<&str> {
    let mut words = Vec::from_iter(error.mend.split('`').skip(1).step_by(2));
    words.sort();
    words
}
