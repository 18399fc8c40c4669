//! A round trip with a test record, which shows what each of a backend's requests and fields does.

mod members;
mod values;

use std::time::Duration;

use equitri_config::Config;
use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_protocol::backend::{Field, Likeness, MOMENT, Position, ReadFailure, Reading, UpdateOutcome};
use equitri_protocol::delivery::{CallResult, Verdict};
use equitri_protocol::{TaskKey, same};
use serde::Serialize;
use serde_json::{Value, json};

use super::{BackendClient, Search};

/// The backend's clock may be behind ours.
const LOOK_BACK: Duration = Duration::from_secs(600);
const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_PAGES: u32 = 10;

#[derive(Serialize)]
pub struct Finding {
    /// A request under `records`, a field, or the section of the comments or the files.
    pub subject: String,
    pub grade: Grade,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Ok,
    /// It works, and deserves a look.
    Warn,
    Fail,
}

struct Trial<'a> {
    client: BackendClient<'a>,
    task: &'a TaskKey,
    key: String,
    findings: Vec<Finding>,
}

/// The ids of a task that nobody has, on one of the backend's links.
pub fn made_up_task(config: &Config, backend: &Target, random: u128) -> TaskKey {
    let link = config.links.keys().find(|link| backend.subscription.serves(link.as_str())).unwrap_or(&backend.name);
    let id = |text: &str| text.parse().expect("letters and digits make an id");
    TaskKey { link: link.clone(), org_id: id("TEST"), task_id: id(&format!("{:08x}", random as u32)) }
}

/// Makes one record, which stays in the backend. `given` is a task to make it from; made-up values fill its gaps.
pub async fn round_trip(client: BackendClient<'_>, task: &TaskKey, given: &Value) -> Vec<Finding> {
    let mut trial = Trial { client, task, key: format!("{}-{}", task.org_id, task.task_id), findings: Vec::new() };
    let [first, second] = client.backend.sample_tasks(given, client.clock.now());
    trial.run(&first, &second).await;
    trial.findings
}

/// The requests that change nothing: a search for a key that nobody has, and the first page of a poll.
pub async fn look(client: BackendClient<'_>, task: &TaskKey) -> Vec<Finding> {
    let mut trial = Trial { client, task, key: format!("{}-{}", task.org_id, task.task_id), findings: Vec::new() };
    trial.find(None).await;
    trial.changed(None).await;
    trial.changes_of_members(None).await;
    trial.findings
}

impl Trial<'_> {
    /// `None` once a step has failed on which the rest depends.
    async fn run(&mut self, first: &Value, second: &Value) -> Option<()> {
        let (client, backend) = (self.client, self.client.backend);
        let request = backend.create(self.task, &self.key, first, client.test_header.is_some());
        let request = self.passed("create", request)?;
        let created = client.create(&request, &self.key).await.unwrap_or_else(|unanswered| unanswered);
        let suspects = match created.status {
            Some(401 | 403) => ". Check `auth`, and what its user may do",
            Some(400..500) => ". Check `url`, `variables` and `fixed`, or give real values with --task",
            _ => "",
        };
        self.passed("create", created.cause().map_or(Ok(()), |cause| Err(cause + suspects)))?;
        let unnamed = format!(
            "its answer does not name the record with the key {}: check `id`, and the create's `record`",
            self.key
        );
        let reference = self.passed("create", created.reference.ok_or(unnamed))?;
        self.note("create", Grade::Ok, format!("made the record {reference}, which stays: close or delete it"));
        let mut names = Backend::names(self.task, &self.key);
        names["reference"] = reference.as_str().into();
        let mut reading = self.read(&names).await?;
        let not_taken = self.compare(first, &reading, |_| true, Grade::Warn);
        self.conditions(&reading.record);
        self.find(Some(&reference)).await;
        let fields = Vec::from_iter(backend.fields(true).iter().filter(|field| {
            field.is_sent()
                && (not_taken.contains(&field.name()) || self.mapped(field, first) != self.mapped(field, second))
        }));
        if !fields.is_empty() {
            let mut body = json!({});
            fields.iter().for_each(|field| field.write.set(&mut body, self.mapped(field, second)));
            let taken = match client.update(&names, &body, &reading).await {
                UpdateOutcome::Taken(_) => Ok(()),
                UpdateOutcome::Conflict(_) => Err("it reports a conflict: check `version`".to_owned()),
                UpdateOutcome::Refused(it) if reading.version.is_none() => {
                    Err(format!("{}. If it wants If-Match, set `version`", cause(&it)))
                }
                UpdateOutcome::Refused(it) | UpdateOutcome::Lost(it) | UpdateOutcome::NotSent(it) => Err(cause(&it)),
            };
            self.passed("update", taken)?;
            match reading.version {
                Some(_) => self.note("update", Grade::Ok, "is taken, on condition of the record's version"),
                None => self.note(
                    "update",
                    Grade::Ok,
                    "is taken. Without a `version`, it can overwrite an edit of the same moment",
                ),
            }
            let before = std::mem::replace(&mut reading, self.read(&names).await?).record;
            // An update that replaces the whole record empties the fields that it does not carry.
            let is_meant = |field: &Field| {
                let is_emptied = field.at.text(&before).is_some() && field.at.text(&reading.record).is_none();
                is_emptied || fields.iter().any(|it| it.name() == field.name())
            };
            self.compare(second, &reading, is_meant, Grade::Fail);
        }
        self.changed(Some(&reference)).await;
        reading = self.long_texts(second, &names, reading).await?;
        for (_, members) in backend.members.iter() {
            reading = self.member(members, &names, reading.clone()).await.unwrap_or(reading);
        }
        self.changes_of_members(Some(&reference)).await;
        // The words come last, since one of them may close the record.
        self.words(&names, reading).await
    }

    async fn read_quietly(&mut self, names: &Value) -> Option<Reading> {
        let reading = self.client.read(names).await.map_err(|failure| match failure {
            ReadFailure::Absent(cause) => cause,
            ReadFailure::Failed(outcome) => cause(&outcome),
        });
        self.passed("read", reading)
    }

    async fn read(&mut self, names: &Value) -> Option<Reading> {
        let reading = self.read_quietly(names).await?;
        match (&self.client.backend.records.updated, reading.updated) {
            (Some((place, _)), None) => {
                self.note("read", Grade::Fail, format!("the record has no time at {place}: check `updated`"))
            }
            (_, Some(time))
                if time.since(self.client.clock.now()).max(self.client.clock.now().since(time)) > LOOK_BACK =>
            {
                self.note(
                    "read",
                    Grade::Warn,
                    format!("the record was just saved, and says {time}: check the `zone` of `updated`"),
                );
            }
            _ => self.note("read", Grade::Ok, "shows the record"),
        }
        Some(reading)
    }

    /// Gives the fields that have not taken their values, each of which gets this grade.
    fn compare(
        &mut self,
        task: &Value,
        reading: &Reading,
        is_meant: impl Fn(&Field) -> bool,
        grade: Grade,
    ) -> Vec<String> {
        let mut not_taken = Vec::new();
        for field in self.client.backend.fields(true).iter().filter(|field| field.is_sent() && is_meant(field)) {
            let (sent, shown) = (self.mapped(field, task), field.at.get(&reading.record).unwrap_or(&Value::Null));
            match field.likeness(&sent, shown) {
                Some(_) if same(&sent, shown) => {
                    self.note(field.name(), Grade::Ok, format!("{} has {shown}", field.at))
                }
                Some(Likeness::Cut) => {
                    self.note(field.name(), Grade::Warn, format!("{} cuts {sent} to {shown}", field.at))
                }
                Some(_) => self.note(field.name(), Grade::Ok, format!("{} has {shown}, its form of {sent}", field.at)),
                None if sent.is_null() => {
                    self.note(field.name(), Grade::Ok, format!("{} has its default {shown}", field.at))
                }
                None => {
                    let setting = values::fitting_setting(field, &sent, &reading.record);
                    self.note(
                        field.name(),
                        grade,
                        format!("was sent as {sent} at {}, and {} has {shown}. {setting}", field.write, field.at),
                    );
                    not_taken.push(field.name());
                }
            }
        }
        not_taken
    }

    /// A condition on a member that no record has would never hold, and nothing else would say so.
    fn conditions(&mut self, record: &Value) {
        let Some(new_tasks) = &self.client.backend.new_tasks else { return };
        let members = Vec::from_iter(record.as_object().into_iter().flat_map(|it| it.keys().cloned())).join(", ");
        for name in new_tasks.columns().filter(|name| record.get(name).is_none()) {
            self.note("new_tasks", Grade::Warn, format!("asks for record.{name}, and this record has only: {members}"));
        }
    }

    /// `made` is the record that it has to find.
    async fn find(&mut self, made: Option<&str>) {
        if self.client.backend.records.find.is_none() {
            return self.note("find", Grade::Warn, "is not set, so a create whose answer is lost needs a person");
        }
        let mut found = self.search().await;
        if made.is_some() && found.verdict == Verdict::NotFound {
            tokio::time::sleep(MOMENT).await;
            found = self.search().await;
        }
        match (found.verdict, made) {
            (Verdict::NotFound, None) => self.note("find", Grade::Ok, "finds nothing for a key that nobody has"),
            (Verdict::Done, _) if found.reference.as_deref() == made => {
                self.note("find", Grade::Ok, "finds the record by our key")
            }
            (Verdict::Done | Verdict::NotFound, _) => {
                self.note(
                    "find",
                    Grade::Fail,
                    "does not find the record, so a lost answer would make a second: check it, and `key`",
                );
            }
            _ => self.note("find", Grade::Fail, cause(&found)),
        }
    }

    async fn search(&mut self) -> CallResult {
        let mut search = Search::new(Backend::names(self.task, &self.key), true);
        loop {
            if let Some(result) = self.client.search(&mut search).await.unwrap_or_else(Some) {
                if search.has_met_others() {
                    self.note(
                        "find",
                        Grade::Warn,
                        "also gives records with other keys: the backend may ignore its filter",
                    );
                }
                return result;
            }
        }
    }

    /// `made` is the record that it has to list.
    async fn changed(&mut self, made: Option<&str>) -> Option<()> {
        let records = &self.client.backend.records;
        if records.changed.is_none() {
            let minutes = records.reread.as_secs().div_ceil(60);
            self.note(
                "changed",
                Grade::Warn,
                format!("is not set, so without a webhook an edit takes up to {minutes} min"),
            );
            return None;
        }
        self.list_changes(0, "changed", made).await
    }

    async fn changes_of_members(&mut self, made: Option<&str>) {
        let lists = Vec::from_iter(self.client.backend.lists_of_changes().map(|(_, members)| members).enumerate());
        for (list, members) in lists.into_iter().filter_map(|(list, members)| Some((list, members?))) {
            let subject = format!("{}.changed", members.kind.plural());
            self.list_changes(list, &subject, made.filter(|_| !members.add.is_empty())).await;
        }
    }

    async fn list_changes(&mut self, list: usize, subject: &str, made: Option<&str>) -> Option<()> {
        let client = self.client;
        let mut next = Some(Position { list, since: client.clock.now().before(LOOK_BACK), ..Position::default() });
        while let Some(position) = next.filter(|position| position.page < MAX_PAGES) {
            let page = self.passed(subject, client.changed(&position).await.map_err(|it| cause(&it)))?;
            next = position.after(page.records.len(), page.continuation);
            let rows =
                page.records.into_iter().map(|record| client.backend.row(list, record)).collect::<Result<Vec<_>, _>>();
            let rows = self.passed(subject, rows)?;
            if position.page == 0 && rows.iter().any(|row| row.updated.is_some_and(|it| it + DAY < position.since)) {
                self.note(subject, Grade::Warn, "also gives old records: the backend may ignore its filter");
            }
            if made.is_none_or(|made| rows.iter().any(|row| row.reference == made)) {
                self.note(subject, Grade::Ok, if made.is_some() { "lists the record" } else { "gives a list" });
                return Some(());
            }
        }
        self.note(
            subject,
            Grade::Fail,
            "does not list the record: check its filter, and the format and zone of {since}",
        );
        None
    }

    fn mapped(&self, field: &Field, task: &Value) -> Value {
        let value = self.client.backend.values(self.task, &self.key, task).of(field);
        value.and_then(|value| field.to_record(&value)).unwrap_or_default()
    }

    fn passed<T>(&mut self, subject: &str, result: Result<T, String>) -> Option<T> {
        result.map_err(|cause| self.note(subject, Grade::Fail, cause)).ok()
    }

    fn note(&mut self, subject: impl Into<String>, grade: Grade, message: impl Into<String>) {
        self.findings.push(Finding { subject: subject.into(), grade, message: message.into() });
    }
}

fn cause(outcome: &CallResult) -> String {
    outcome.cause().unwrap_or_default()
}
