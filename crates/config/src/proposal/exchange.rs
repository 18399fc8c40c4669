//! Finds the protocol's three messages among the operations of a file, and its fields within them.

use equitri_protocol::Pointer;

use crate::schema::{Api, Body, Kind, Operation, Property};
use crate::wire::vocabulary::{self, name_of};
use crate::wire::{Field, Message, is_literal, split};

const MAX_EXCHANGES: usize = 8;

/// One API of the protocol. A file can have several: one for the tasks that we receive, one for those that we create.
pub(crate) struct Exchange<'a> {
    indication: &'a Operation,
    fetch: &'a Operation,
    sync: &'a Operation,
}

impl<'a> Exchange<'a> {
    /// Those for the tasks that we receive come first. The error says which message the file lacks.
    pub fn find_all(api: &'a Api) -> Result<Vec<Self>, String> {
        let counted = |message: Message| {
            let of_task = |it: &Operation| message == Message::Indication || parameters(&it.path).next().is_some();
            let found = api.operations.iter().filter(|it| it.method == message.method() && of_task(it));
            Vec::from_iter(found.filter(|it| count_in(&it.body).is_some()))
        };
        let [indications, fetches, syncs] = Message::ALL.map(counted);
        let nearest = |others: &[&'a Operation], fetch: &Operation| {
            others.iter().copied().min_by_key(|other| distance(&other.path, &fetch.path))
        };
        let mut exchanges: Vec<Self> = Vec::new();
        for fetch in &fetches {
            let Some((indication, sync)) = nearest(&indications, fetch).zip(nearest(&syncs, fetch)) else { continue };
            // Of several GETs that show a task, the FETCH is the one that is nearest to the SYNC.
            let exchange = Self { indication, fetch, sync };
            if nearest(&fetches, sync).is_some_and(|it| std::ptr::eq(it, *fetch)) && exchange.is_of_the_protocol() {
                exchanges.push(exchange);
            }
        }
        if exchanges.is_empty() {
            return Err(why_none([&indications, &fetches, &syncs].map(Vec::is_empty)));
        }
        exchanges.sort_by_key(|exchange| exchange.masters_id().is_some());
        exchanges.truncate(MAX_EXCHANGES);
        Ok(exchanges)
    }

    pub fn of(&self, message: Message) -> &'a Operation {
        match message {
            Message::Indication => self.indication,
            Message::Fetch => self.fetch,
            Message::Sync => self.sync,
        }
    }

    /// Where this message seems to keep the field.
    pub fn place(&self, message: Message, field: Field) -> Option<&'a Pointer> {
        let body = &self.of(message).body;
        match (message, field) {
            (_, Field::UpdateCount) => count_in(body),
            (Message::Fetch, _) => self.place(Message::Indication, field).filter(|place| {
                // At the top of a task, `created` is the task's own time, and not that of the message.
                let is_shared = |it: &Property| field != Field::Created && it.is_required;
                body.get(place).is_some_and(|it| self.is_in_envelope(place) || is_shared(it))
            }),
            (_, Field::TaskId) => {
                let ours = self.id_name();
                self.ids_in(body).map(|(it, _)| &it.place).find(|place| Some(name_of(place)) == ours)
            }
            _ => vocabulary::likeliest(field, body.plain_places()),
        }
    }

    /// Whether this place in a task is within the object that holds its count, such as `header`.
    pub fn is_in_envelope(&self, place: &Pointer) -> bool {
        count_in(&self.fetch.body)
            .is_some_and(|count| count.keys().len() > 1 && count.keys().first() == place.keys().first())
    }

    /// The place of the id that the master gives a task, where the messages go by the creator's id.
    pub fn masters_id(&self) -> Option<&'a Pointer> {
        let ours = self.id_name().filter(|name| name != "taskid")?;
        let named = |name: &str| self.fetch.body.plain_places().find(|place| name_of(place) == name);
        named(&ours).and(named("taskid")).filter(|place| vocabulary::recognise(place).is_some())
    }

    /// Whether the organisation in a path seems to be the caller's own: the messages name their sender, and no other.
    pub fn paths_name_caller(&self) -> bool {
        let has = |field| self.place(Message::Indication, field).is_some();
        has(Field::SenderOrgId) && !has(Field::OrgId)
    }

    /// The path of this message as `wire.paths` spells it. A parameter that is no id gets the value from the file.
    pub fn path(&self, message: Message, org: &str) -> String {
        let operation = self.of(message);
        let task_id = parameters(&self.fetch.path).last();
        let is_task = |name: &str| match vocabulary::recognise_name(name) {
            Some(field) => field == Field::TaskId,
            None => Some(name) == task_id,
        };
        let segments = split(&operation.path).map(|segment| {
            let Some(name) = parameter(segment) else { return segment };
            let declared = operation.parameters.iter().find(|it| it.name == name && it.location == "path");
            let is_org = matches!(vocabulary::recognise_name(name), Some(Field::OrgId | Field::SenderOrgId));
            match declared.and_then(|it| it.suggestion.as_deref()).filter(|value| is_literal(value)) {
                _ if is_task(name) => "{taskId}",
                _ if is_org => org,
                Some(value)
                    if name.to_ascii_lowercase().contains("version") || parameters(&operation.path).count() > 2 =>
                {
                    value
                }
                _ => org,
            }
        });
        let slash = if operation.path.ends_with('/') { "/" } else { "" };
        segments.map(|segment| format!("/{segment}")).chain([slash.to_owned()]).collect()
    }

    /// The plain name of the id by which the messages go. An INDICATION may have both the creator's id and the
    /// master's: it is then the one that is required, or else the one in the paths.
    fn id_name(&self) -> Option<String> {
        let in_path = parameters(&self.fetch.path).last().map(vocabulary::plain);
        let has_id_in_path = parameters(&self.indication.path).any(|name| Some(vocabulary::plain(name)) == in_path);
        let ranked = self.ids_in(&self.indication.body).filter(|(it, _)| it.is_required || !has_id_in_path);
        let rank =
            |(it, distance): &(&Property, usize)| (!it.is_required, Some(name_of(&it.place)) != in_path, *distance);
        ranked.min_by_key(rank).map(|(property, _)| name_of(&property.place)).or(in_path)
    }

    /// The fields that seem to be an id of the task, each with how far its name is from the protocol's.
    pub fn ids_in(&self, body: &'a Body) -> impl Iterator<Item = (&'a Property, usize)> {
        let in_path = parameters(&self.fetch.path).last().map(vocabulary::plain);
        body.properties.iter().filter(|it| it.is_plain() && !it.is_read_only).filter_map(move |property| {
            let name = name_of(&property.place);
            match vocabulary::recognise(&property.place) {
                // A bare `id` within an object is that object's.
                _ if name == "id" && property.place.keys().len() > 1 => None,
                Some((Field::TaskId, distance)) => Some((property, distance)),
                None if Some(name) == in_path => Some((property, 0)),
                _ => None,
            }
        })
    }

    /// Many an API has a `version` on what it creates, reads and replaces. Only this protocol announces a task in a
    /// few fields, and answers with a reason.
    fn is_of_the_protocol(&self) -> bool {
        let size = |operation: &Operation| operation.body.properties.len();
        let is_named = count_in(&self.fetch.body).is_some_and(|place| name_of(place).starts_with("update"));
        is_named || (size(self.indication) < size(self.fetch) && self.place(Message::Sync, Field::Reason).is_some())
    }
}

fn count_in(body: &Body) -> Option<&Pointer> {
    let numbers = body.properties.iter().filter(|property| property.kind == Kind::Number);
    vocabulary::likeliest(Field::UpdateCount, numbers.map(|property| &property.place))
}

/// The name in a segment such as `{taskId}`.
pub(crate) fn parameter(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

fn parameters(path: &str) -> impl Iterator<Item = &str> {
    split(path).filter_map(parameter)
}

/// How many segments two paths have beyond their common start.
fn distance(a: &str, b: &str) -> usize {
    let alike = |(a, b): &(&str, &str)| a == b || (parameter(a).is_some() && parameter(b).is_some());
    split(a).count() + split(b).count() - 2 * split(a).zip(split(b)).take_while(alike).count()
}

fn why_none(is_missing: [bool; 3]) -> String {
    let sought = ["INDICATION (a POST)", "FETCH (a GET of one task)", "SYNC (a PUT to one task)"];
    let missing = Vec::from_iter(sought.into_iter().zip(is_missing).filter(|(_, it)| *it).map(|(name, _)| name));
    let why = match missing.as_slice() {
        [] => "its operations carry whole records, where an INDICATION and a SYNC would carry a count".to_owned(),
        _ => format!("it has no {} whose body has a count such as updateCount", missing.join(", and no ")),
    };
    format!("does not describe the Equitri protocol: {why}")
}
