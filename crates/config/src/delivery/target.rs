//! `[targets.NAME]`: a system of the user's that is told of events, or is made to act once.

use std::collections::BTreeMap;
use std::time::Duration;

use equitri_protocol::delivery::{OnUnknown, Rules, Subscription};
use equitri_protocol::{Id, Pointer};
use secrecy::ExposeSecret;

use super::backend::Backend;
use super::events::{FILE_EVENT, event_types, non_empty_items};
use super::pattern::Scope;
use super::{
    Destination, Expression, FileBody, Lookup, Pattern, ReferenceAt, ReferencePattern, SuccessWhen, Templates, request,
    rules,
};
use crate::naming::{BUS, CALLBACKS};
use crate::read::{DAY, Entry, FromEntry, SECOND, Table, suggest};
use crate::settings::targets::ACTION;
use crate::{ConfigError, Outbound, SecretRef, Tls};

const METHODS: [&str; 4] = ["POST", "PUT", "PATCH", "DELETE"];

#[derive(Debug)]
pub struct Target {
    pub name: Id,
    pub subscription: Subscription,
    /// Each request is recorded, and none is sent.
    pub shadow: bool,
    /// What must also hold of an event.
    pub when: Option<Expression>,
    /// The action that must have completed first.
    pub after: Option<Id>,
    pub url: Destination,
    /// Where test tasks go instead. Without it, they start no action.
    pub test_url: Option<Destination>,
    pub method: &'static str,
    pub headers: Vec<(String, SecretRef)>,
    pub auth: Option<TargetAuth>,
    pub tls: Option<Tls>,
    /// Calls in a second. Default: no limit.
    pub rate_limit: Option<u32>,
    /// Each one signs. Without any, requests are not signed.
    pub secrets: Vec<SecretRef>,
    pub template: Option<String>,
    pub file: Option<FileBody>,
    pub success_when: Option<SuccessWhen>,
    pub rules: Rules,
    pub action: Option<Action>,
    /// It stands under `[backends]`, and its action makes a task's record.
    pub backend: Option<Box<Backend>>,
}

/// What a call to a target has in `Authorization`.
#[derive(Debug)]
pub enum TargetAuth {
    Bearer(Outbound),
    Basic { username: SecretRef, password: SecretRef },
}

#[derive(Debug)]
pub struct Action {
    pub key: Pattern,
    /// The fields by which an element is known: those of the key, and for a file also its hash.
    pub id_fields: Vec<Pointer>,
    pub reference: ReferenceAt,
    pub reference_pattern: Option<ReferencePattern>,
    pub lookup: Option<Lookup>,
    /// Several tasks may have one order.
    pub shares_references: bool,
}

impl Target {
    /// Where it stands in the configuration, such as `targets.orders`.
    pub fn section(&self) -> String {
        format!("{}.{}", if self.backend.is_some() { "backends" } else { "targets" }, self.name)
    }

    /// The headers whose values stand in the file. Such a one can choose the tenant, so it is part of the address.
    pub fn plain_headers(&self) -> BTreeMap<String, &str> {
        let plain = self.headers.iter().filter_map(|(name, value)| match value {
            SecretRef::Plain(value) => Some((name.to_ascii_lowercase(), value.expose_secret())),
            _ => None,
        });
        plain.filter(|(name, _)| name != "authorization").collect()
    }

    /// Whether its key or one of its URLs has `{task.FIELD}`.
    pub fn has_task_fields(&self) -> bool {
        let action = self.action.iter().flat_map(|it| it.lookup.iter().map(|lookup| &lookup.url).chain([&it.key]));
        action.chain(self.destinations().filter_map(|(_, it)| it.pattern())).any(|pattern| pattern.has("task"))
    }

    /// Its `url` and any `test_url`, each with the name of that setting.
    pub fn destinations(&self) -> impl Iterator<Item = (&'static str, &Destination)> {
        [("url", &self.url)].into_iter().chain(self.test_url.iter().map(|url| ("test_url", url)))
    }

    pub(super) fn read(name: &Id, entry: &Entry, links: &[&str], templates: &Templates) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let has = |key| table.entry(key).is_some();
        let missing = |key, example| table.error(key, "is missing", format!("add {key} = {example}"));
        let events = table.get_with("events", event_types)?.ok_or_else(|| missing("events", r#"["task.created"]"#))?;
        let file = FileBody::read(&table, &events)?;
        let is_for_files = events == [FILE_EVENT] && !has("for_each");
        let scope = Scope { item: has("for_each") || is_for_files, key: has("key"), reference: has("after") };
        let url = |key| table.get_with(key, |entry| Destination::read(entry, scope));
        let subscription = Subscription {
            events,
            statuses: list(&table, "statuses", |entry| entry.read())?,
            for_each: table.get("for_each")?,
            is_action: has("key"),
            is_follow_up: has("after"),
            has_test_url: has("test_url"),
            ..Subscription::default()
        };
        let own_url = url("url")?.ok_or_else(|| missing("url", r#""https://erp.example/orders""#))?;
        let mut target = Self::read_shared(name, &table, links, subscription, own_url)?;
        Ok(Self {
            after: table.get("after")?,
            test_url: url("test_url")?,
            method: table.get_with("method", |entry| entry.choice(&METHODS.map(|it| (it, it))))?.unwrap_or("POST"),
            secrets: request::signing_secrets(&table)?,
            template: table.get_with("template", |entry| one_of(entry, &templates.names(), "templates"))?,
            file,
            success_when: table.get("success_when")?,
            action: Action::read(&table, scope, is_for_files, &mut target.rules)?,
            ..target
        })
    }

    /// Reads only the settings that a target and a backend have in common.
    pub(crate) fn read_shared(
        name: &Id,
        table: &Table,
        links: &[&str],
        subscription: Subscription,
        url: Destination,
    ) -> Result<Self, ConfigError> {
        if [CALLBACKS, BUS].contains(&name.as_str()) {
            return Err(table.place.error("has a name that is reserved", "give this target another name"));
        }
        let headers = request::headers(table)?;
        if table.entry("auth").is_some() && headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            return Err(table.error("auth", "sets Authorization, and so does `headers`", "keep one of the two"));
        }
        let links = list(table, "links", |entry| one_of(entry, links, "links"))?;
        Ok(Self {
            name: name.clone(),
            subscription: Subscription { links, ..subscription },
            shadow: table.get_with("mode", |it| it.choice(&[("live", false), ("shadow", true)]))?.unwrap_or_default(),
            when: table.get("when")?,
            url,
            headers,
            auth: table.get("auth")?,
            tls: table.get("tls")?,
            rate_limit: table.get_with("rate_limit", |entry| entry.integer(1..=1000))?,
            rules: rules::read(table)?,
            method: "POST",
            after: None,
            test_url: None,
            secrets: Vec::new(),
            template: None,
            file: None,
            success_when: None,
            action: None,
            backend: None,
        })
    }
}

fn list(
    table: &Table,
    key: &str,
    read: impl Fn(&Entry) -> Result<String, ConfigError>,
) -> Result<Vec<String>, ConfigError> {
    table.get_with(key, non_empty_items)?.iter().flatten().map(read).collect()
}

impl FromEntry for TargetAuth {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        if entry.members()?.len() != 1 {
            return Err(entry.error("must have one of token, oauth2 and basic", r#"write { token = "env:NAME" }"#));
        }
        if table.entry("basic").is_none() {
            return entry.read().map(Self::Bearer);
        }
        let basic = table.table("basic")?;
        let username: String = basic.require("username", r#""the name of the account""#)?;
        Ok(Self::Basic {
            username: SecretRef::parse(&username).unwrap_or_else(|| SecretRef::Plain(username.into())),
            password: basic.require("password", r#""env:NAME""#)?,
        })
    }
}

impl Action {
    fn read(table: &Table, scope: Scope, is_for_files: bool, rules: &mut Rules) -> Result<Option<Self>, ConfigError> {
        let Some(key) = table.get_with("key", |entry| Pattern::key(entry, scope.item))? else {
            let stray = table.first_of(ACTION);
            let mend = r#"add key = "{orgId}-{taskId}" to make this target an action, or remove it"#;
            return stray.map_or(Ok(None), |key| Err(table.error(key, "needs a key", mend)));
        };
        rules.on_unknown = on_unknown(table)?;
        rules.settle = table.duration("settle", Duration::ZERO..=DAY)?.unwrap_or(rules.settle);
        rules.lookup_first = table.get("lookup_first")?.unwrap_or_default();
        let reference: ReferenceAt = table.get("reference")?.unwrap_or_default();
        let lookup = Lookup::read(table, scope, &reference)?;
        if lookup.is_none() && (rules.lookup_first || rules.on_unknown == OnUnknown::Lookup) {
            let mend = r#"add lookup_url = "https://erp.example/orders/by-key/{key}""#;
            return Err(table.error("lookup_url", "is missing, but this target makes lookups", mend));
        }
        let reference_pattern = table.get("reference_pattern")?;
        let shares_references = table.get("shared_references")?.unwrap_or_default();
        let mut id_fields = key.item_fields();
        // Other bytes under the same id are another file.
        let hash = Some(Pointer::new(["sha256"])).filter(|hash| is_for_files && !id_fields.contains(hash));
        id_fields.extend(hash);
        Ok(Some(Self { id_fields, key, reference, reference_pattern, lookup, shares_references }))
    }

    /// The one field of an element that the key has, if it has just one.
    pub fn item_field(&self) -> Option<Pointer> {
        <[Pointer; 1]>::try_from(self.key.item_fields()).ok().map(|[field]| field)
    }
}

fn on_unknown(table: &Table) -> Result<OnUnknown, ConfigError> {
    let choices = [("lookup", Some(OnUnknown::Lookup)), ("retry", None), ("manual", Some(OnUnknown::Manual))];
    let choice = table.get_with("on_unknown", |entry| entry.choice(&choices))?.ok_or_else(|| {
        table.error(
            "on_unknown",
            "is missing, and an action needs it",
            r#"add on_unknown = "lookup", "retry" or "manual""#,
        )
    })?;
    let retry =
        table.duration("key_lifetime", SECOND..=36_500 * DAY)?.map(|key_lifetime| OnUnknown::Retry { key_lifetime });
    choice.or(retry).ok_or_else(|| {
        let mend = r#"add for how long the target remembers an Idempotency-Key, as in key_lifetime = "24h""#;
        table.error("key_lifetime", r#"is missing, and on_unknown = "retry" needs it"#, mend)
    })
}

/// The name of something that stands under `[section]`.
pub(crate) fn one_of(entry: &Entry, names: &[&str], section: &str) -> Result<String, ConfigError> {
    let name: String = entry.read()?;
    if names.contains(&name.as_str()) {
        return Ok(name);
    }
    let mend = if names.is_empty() { format!("add it under [{section}]") } else { suggest(&name, names) };
    Err(entry.error(format!("is not one of the {section}"), mend))
}
