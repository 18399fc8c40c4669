//! The check's side of one task's life, as its follower.

use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use equitri_config::SyncMessage;
use equitri_protocol::{Count, Pointer, Refusal};
use equitri_wire::FetchAnswer;
use reqwest::StatusCode;
use serde_json::Value;

use super::comparison::{self, EACH};
use super::{Habit, Habits, probes};
use crate::check::checker::{Checker, Shown};
use crate::check::report::shown;
use crate::check::task::Task;

const READ_AGAIN_AFTER: Duration = Duration::from_millis(500);
/// How often the second version is offered, each time with fewer of the master's own fields.
const OFFERS: usize = 4;

struct Conversation<'a> {
    task: Task<'a>,
    habits: Habits,
}

/// Fails if the master does not take and show the first version, since nothing can be said of it then.
pub(in crate::check) async fn observe(checker: &Checker, made_up: bool) -> anyhow::Result<Habits> {
    let mut conversation = Conversation { task: Task::new(checker), habits: Habits::default() };
    conversation.habits.tried([
        Habit::AddsNulls,
        Habit::Reacts,
        Habit::HidesForAWhile,
        Habit::AddsFields,
        Habit::AltersValues,
    ]);
    let (count, copy) = conversation.create(made_up).await?;
    if let Err(error) = conversation.edit(count, &copy, made_up).await {
        eprintln!("the second version came to nothing: {}", shown(&error.to_string()));
    }
    Ok(conversation.habits)
}

impl Conversation<'_> {
    /// Returns the master's copy.
    async fn create(&mut self, made_up: bool) -> anyhow::Result<(Count, Value)> {
        eprintln!("creating the task {}/{}", self.task.key.org_id, self.task.key.task_id);
        let version = probes::first(self.task.sample.clone(), made_up);
        self.task
            .introduce(version.clone())
            .await?
            .map_err(|failure| anyhow!("the first INDICATION failed: {failure}"))?;
        if let Some(refusal) = self.sync().await?.refusal {
            let mend = "give a task that a follower may create with --task, and its organisation with --org";
            bail!("the master refused the task: {}\n  mend: {mend}", shown(&refusal.to_string()));
        }
        self.read_back(Count::FIRST, &version).await
    }

    /// Adds a comment to the master's copy, which also sends back the fields that the master has added.
    async fn edit(&mut self, count: Count, copy: &Value, made_up: bool) -> anyhow::Result<()> {
        let (checker, shape) = (self.task.checker, &self.task.checker.links.usual.policy.shape);
        let (latest, base) = self.catch_up(count).await?;
        if latest == count {
            let unsteady = comparison::changed_paths(copy, &base).into_iter().filter(|path| self.habits.is_added(path));
            self.fetch_only(unsteady.collect(), "changes within one version");
        }

        eprintln!("adding a comment");
        let comment =
            probes::comment(checker.sample.new_comment(&self.task.sample, checker.clock.now()), &shape.comments);
        let mut version = checker.sample.with_comment(&probes::second(base, made_up), comment);
        let (count, mut left_out) = (latest.plus(1), Vec::new());
        for offer in 1..=OFFERS {
            self.task.show(Shown::Version(count, version.clone()));
            self.task.indicate(&checker.links.usual, count).await?;
            let Some(refusal) = self.sync().await?.refusal else { break };
            let suspects = self.suspects(&refusal, &left_out, offer + 1 == OFFERS);
            if suspects.is_empty() {
                bail!("the master refused it: {refusal}");
            }
            suspects.iter().for_each(|path| remove(&mut version, path.keys()));
            left_out.extend(suspects);
            self.task.watch().await;
        }
        self.fetch_only(left_out, "is refused when it is sent back");

        let (count, _) = self.read_back(count, &version).await?;
        self.habits.tried([Habit::Lags, Habit::FetchOnlyFields]);
        self.catch_up(count).await.map(drop)
    }

    /// The master's own fields that are still in our version: those that the refusal names, or else `all` of them.
    fn suspects(&self, refusal: &Refusal, left_out: &[Pointer], all: bool) -> Vec<Pointer> {
        let sent: Vec<_> = self.habits.added.iter().filter(|path| !left_out.contains(path)).cloned().collect();
        let refusal = refusal.to_string();
        let is_named = |key: &String| refusal.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == key);
        let named: Vec<_> = sent.iter().filter(|path| path.keys().last().is_some_and(is_named)).cloned().collect();
        if all || named.is_empty() { sent } else { named }
    }

    fn fetch_only(&mut self, paths: Vec<Pointer>, why: &str) {
        for path in paths {
            self.habits.saw(Habit::FetchOnlyFields, format!("{path} {why}"));
            self.habits.settings.fetch_only.insert(path);
        }
    }

    /// Waits for the master's answer to our INDICATION.
    async fn sync(&self) -> anyhow::Result<SyncMessage> {
        let (task, wait) = (&self.task, self.task.checker.wait);
        let unfetched =
            |cause| anyhow!("{cause}\n  mend: have the master call its follower at the address of --listen");
        task.expect("FETCH", wait, |task| task.fetched.then_some(())).await.map_err(unfetched)?;
        let unanswered =
            |cause| anyhow!("{cause}\n  mend: if the master has a schema, give a task that fits it with --task");
        task.expect("SYNC", wait, |task| task.first_sync.clone()).await.map_err(unanswered)
    }

    /// Compares the master's copy with the version that it has just accepted.
    async fn read_back(&mut self, offered: Count, version: &Value) -> anyhow::Result<(Count, Value)> {
        let (count, copy) = self.fetch(offered).await?;
        if count > offered {
            self.habits.saw(Habit::Reacts, format!("version {offered} came back as {count}"));
        }
        comparison::note(&mut self.habits, &self.task.checker.links.usual.policy.shape, version, &copy);
        Ok((count, copy))
    }

    /// Gives the master time to announce a version of its own, and answers that. Returns its copy.
    async fn catch_up(&mut self, known: Count) -> anyhow::Result<(Count, Value)> {
        self.task.watch().await;
        let (checker, key) = (self.task.checker, self.task.key.clone());
        let indications = checker.change(&key, |task| std::mem::take(&mut task.indications)).unwrap_or_default();
        let announced = indications.into_iter().map(|(count, _)| count).max();
        let (count, copy) = self.fetch(announced.unwrap_or(known).max(known)).await?;
        if announced.is_some() {
            self.task.sync(&checker.links.usual, count).await?;
        }
        Ok((count, copy))
    }

    /// Fetches until the master shows at least the count that it has spoken of. Its copy is then ours too.
    async fn fetch(&mut self, least: Count) -> anyhow::Result<(Count, Value)> {
        let (checker, began) = (self.task.checker, Instant::now());
        let mut passing = Vec::new();
        loop {
            let (habit, what) = match self.task.fetch(&checker.links.usual).await {
                FetchAnswer::Version(count, copy) if count >= least => {
                    for (habit, what) in passing {
                        self.habits.saw(habit, format!("{what} for up to {} s", began.elapsed().as_secs() + 1));
                    }
                    self.task.show(Shown::Version(count, copy.value().clone()));
                    return Ok((count, copy.value().clone()));
                }
                FetchAnswer::Version(count, _) => (Some(Habit::Lags), format!("version {count} in place of {least}")),
                FetchAnswer::Gone(StatusCode::GONE) => bail!("the master answers a FETCH with 410 Gone"),
                FetchAnswer::Gone(status) => (Some(Habit::HidesForAWhile), status.to_string()),
                FetchAnswer::Failed(failure) => (None, failure.cause),
                FetchAnswer::Invalid(error) => bail!("the master's answer to a FETCH is no task: {error}"),
            };
            if began.elapsed() > checker.wait {
                let mend = "if the master is only slow to show what it takes, raise --wait";
                bail!("after {} s, a FETCH still brings: {what}\n  mend: {mend}", checker.wait.as_secs());
            }
            passing.extend(habit.map(|habit| (habit, what)));
            tokio::time::sleep(READ_AGAIN_AFTER).await;
        }
    }
}

fn remove(value: &mut Value, keys: &[String]) {
    match (value, keys) {
        (Value::Array(items), [each, rest @ ..]) if each == EACH => items.iter_mut().for_each(|it| remove(it, rest)),
        (Value::Object(members), [key]) => drop(members.shift_remove(key)),
        (Value::Object(members), [key, rest @ ..]) => members.get_mut(key).into_iter().for_each(|it| remove(it, rest)),
        _ => {}
    }
}
