//! One test task, and the steps that scenarios take with it.

use std::time::Duration;

use anyhow::bail;
use equitri_config::{Link, SyncMessage};
use equitri_protocol::{Count, Pointer, TaskKey, Trace, same};
use equitri_wire::{FetchAnswer, PeerFailure};
use serde_json::Value;

use super::checker::{Checker, Shown, TaskState};
use super::rules::{Breach, Rule};

pub(super) struct Task<'a> {
    pub checker: &'a Checker,
    pub key: TaskKey,
    /// Its first version, unless a scenario has another use for it.
    pub sample: Value,
}

/// Every message of the check carries the test header.
const TEST: &Trace = &Trace { test: true, correlation_id: None, request_id: None, request_time: None };

impl<'a> Task<'a> {
    pub fn new(checker: &'a Checker) -> Self {
        let task_id = format!("check-{}", uuid::Uuid::new_v4().simple()).parse().expect("it is a safe id");
        let key = TaskKey { link: checker.links.usual.name.clone(), org_id: checker.org_id.clone(), task_id };
        checker.state.send_modify(|state| drop(state.tasks.insert(key.clone(), TaskState::default())));
        Self::known(checker, key)
    }

    pub fn known(checker: &'a Checker, key: TaskKey) -> Self {
        Self { checker, sample: checker.sample.first(&key.task_id), key }
    }

    /// A new task that the follower has taken, and that has been left alone for long enough to go on.
    pub async fn synced(checker: &'a Checker) -> Result<Self, Breach> {
        let task = Self::new(checker);
        task.converse(Count::FIRST, &task.sample).await?;
        task.watch().await;
        Ok(task)
    }

    /// The run's first INDICATION, and its answer. Fails if that answer points at the URL or the token.
    pub async fn introduce(&self, version: Value) -> anyhow::Result<Result<(), PeerFailure>> {
        self.show(Shown::Version(Count::FIRST, version));
        let answer = self.indicate(&self.checker.links.usual, Count::FIRST).await;
        let Err(failure) = &answer else { return Ok(answer) };
        let mend = match failure.status.map(|status| status.as_u16()) {
            None => "check the URL, and that the peer is running",
            Some(401 | 403) => "check EQUITRI_CHECK_TOKEN, and that the peer admits this address",
            Some(300..=399 | 404 | 405) => "check the URL; for other paths, give --config and --link",
            Some(_) => return Ok(answer),
        };
        bail!("the first INDICATION failed: {failure}\n  mend: {mend}")
    }

    /// A whole conversation about a sound version.
    pub async fn converse(&self, count: Count, version: &Value) -> Result<(), Breach> {
        self.show(Shown::Version(count, version.clone()));
        self.announce(count).await?;
        self.expect_sync(count).await
    }

    pub fn show(&self, shown: Shown) {
        self.checker.change(&self.key, |task| {
            if let Shown::Version(_, version) = &shown {
                task.versions.push(version.clone());
            }
            task.shown = shown;
        });
    }

    /// An INDICATION, and the FETCH that it must bring.
    pub async fn announce(&self, count: Count) -> Result<(), Breach> {
        let answer = self.indicate(&self.checker.links.usual, count).await;
        self.expect_fetch(answer).await
    }

    pub async fn indicate(&self, link: &Link, count: Count) -> Result<(), PeerFailure> {
        self.checker.change(&self.key, |task| (task.fetched, task.first_sync, task.syncs) = (false, None, 0));
        self.checker.peers.indicate(link, &self.key, count, TEST).await
    }

    /// Our SYNC, with the status of the version that we last showed.
    pub async fn sync(&self, link: &Link, count: Count) -> Result<(), PeerFailure> {
        let version = self.heard(|task| task.versions.last().cloned()).unwrap_or_else(|| self.sample.clone());
        self.checker.peers.sync(link, &self.key, count, link.status_of(&version), None, TEST).await
    }

    /// `answer` is that to our INDICATION.
    pub async fn expect_fetch(&self, answer: Result<(), PeerFailure>) -> Result<(), Breach> {
        answer.map_err(|failure| Breach(Rule::TakesIndication, failure.cause))?;
        self.checker.results.kept(Rule::TakesIndication);
        let fetch = self.expect("FETCH", self.checker.wait, |task| task.fetched.then_some(())).await;
        fetch.map_err(|cause| Breach(Rule::Fetches, cause))?;
        self.checker.results.kept(Rule::Fetches);
        Ok(())
    }

    pub async fn expect_sync(&self, count: Count) -> Result<(), Breach> {
        let sync = self.expect("SYNC", self.checker.wait, |task| task.first_sync.clone()).await;
        let hint = "; if the follower has a schema, give a task that fits it with --task";
        let sync = sync.map_err(|cause| Breach(Rule::Syncs, cause + hint))?;
        if let Some(refusal) = sync.refusal {
            return Err(Breach(Rule::Syncs, format!("its SYNC refuses: {refusal}")));
        }
        self.checker.results.kept(Rule::Syncs);
        let wrong = || format!("it fetched version {count}, and its SYNC has {}", sync.count);
        self.checker.results.judge(Rule::SyncsFetchedCount, (sync.count == count).then_some(()).ok_or_else(wrong));
        Ok(())
    }

    /// Waits until the server has heard what `heard` looks for.
    pub async fn expect<T>(
        &self,
        what: &str,
        patience: Duration,
        heard: impl Fn(&TaskState) -> Option<T>,
    ) -> Result<T, String> {
        let (mut changes, mut found) = (self.checker.state.subscribe(), None);
        let hearing = changes.wait_for(|state| {
            found = heard(&state.tasks[&self.key]);
            found.is_some()
        });
        drop(tokio::time::timeout(patience, hearing).await);
        found.ok_or_else(|| {
            let stray = self.checker.state.borrow().stray.as_ref().map(|stray| format!("; there was {stray}"));
            format!("no {what} came within {} s{}", patience.as_secs(), stray.unwrap_or_default())
        })
    }

    /// Leaves the task alone. Returns how many SYNCs have come since our INDICATION, and the first.
    pub async fn watch(&self) -> (usize, Option<SyncMessage>) {
        tokio::time::sleep(self.checker.watch).await;
        self.heard(|task| (task.syncs, task.first_sync.clone()))
    }

    pub fn heard<T>(&self, read: impl FnOnce(&TaskState) -> T) -> T {
        read(&self.checker.state.borrow().tasks[&self.key])
    }

    pub async fn fetch(&self, link: &Link) -> FetchAnswer {
        self.checker.peers.fetch(link, &self.key, TEST).await
    }

    /// The follower's copy.
    pub async fn copy(&self) -> Result<(Count, Value), String> {
        match self.fetch(&self.checker.links.usual).await {
            FetchAnswer::Version(count, document) => Ok((count, document.value().clone())),
            FetchAnswer::Invalid(error) => Err(format!("its answer to a FETCH is no task: {error}")),
            FetchAnswer::Gone(status) => Err(format!("it answers a FETCH with {status}")),
            FetchAnswer::Failed(failure) => Err(format!("a FETCH failed: {failure}")),
        }
    }

    /// Judges `rule` by whether the follower's copy is this version.
    pub async fn judge_copy(&self, rule: Rule, count: Count, version: &Value) {
        let results = &self.checker.results;
        let (held, copy) = match self.copy().await {
            Ok(copy) => copy,
            Err(cause) => return results.broken(Breach(rule, cause)),
        };
        // The follower's own system may answer a task, and an edit is no fault.
        let edited = self.is_edit(&copy) && (held > count || self.heard(|task| !task.indications.is_empty()));
        match difference(version, &copy, &[]) {
            _ if edited => results.not_observed(rule, "the follower edited the task meanwhile"),
            _ if held != count => results.broken(Breach(rule, format!("it shows version {held}, and not {count}"))),
            difference => results.judge(rule, difference.map_or(Ok(()), Err)),
        }
    }

    /// Whether this is none of the versions that we have shown.
    pub fn is_edit(&self, copy: &Value) -> bool {
        self.heard(|task| !task.versions.iter().any(|version| same(version, copy)))
    }
}

/// The first one. Values are left out, since they can be of any size.
fn difference(sent: &Value, back: &Value, keys: &[&str]) -> Option<String> {
    let (Value::Object(sent), Value::Object(back)) = (sent, back) else {
        return (!same(sent, back)).then(|| format!("{} came back changed", Pointer::new(keys.to_vec())));
    };
    sent.keys().chain(back.keys().filter(|key| !sent.contains_key(*key))).find_map(|key| {
        let keys = [keys, &[key.as_str()]].concat();
        match (sent.get(key), back.get(key)) {
            (Some(sent), Some(back)) => difference(sent, back, &keys),
            (Some(_), None) => Some(format!("{} did not come back", Pointer::new(keys))),
            (None, _) => Some(format!("{} was added", Pointer::new(keys))),
        }
    })
}
