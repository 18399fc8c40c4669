//! The production decisions, joined as the engine joins them.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use equitri_protocol::source::{Arrival, Background, Mirror, News, Rank, Reading};
use equitri_protocol::*;
use serde_json::{Value, json};

use super::backend::Webhook;
use super::master::Master;

const EPOCH: u64 = 1_800_000_000_000;
const PATIENCE: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
pub struct Connector {
    /// Each value that an operation has reported as not taken.
    pub lost: Vec<Difference>,
    /// What attention has said.
    pub attention: Vec<String>,
    policy: Policy,
    task: Task,
    contents: Contents,
    mirror: Mirror,
    news: Vec<News>,
    /// The index of each delivery's news, and the event's `changed`.
    deliveries: VecDeque<(usize, Vec<Pointer>)>,
    made: usize,
    seen: BTreeSet<u64>,
    writes: u128,
    notes: Vec<String>,
}

impl Connector {
    pub fn task(&self) -> &Value {
        self.contents.view.as_ref().map_or(&Value::Null, Document::value)
    }

    pub fn has_fetched(&self, master: &Master) -> bool {
        self.task.count() == Some(count(master.count))
    }

    /// How many deliveries it has made so far.
    pub fn deliveries_made(&self) -> usize {
        self.made
    }

    /// What it has decided since it was last asked.
    pub fn notes(&mut self) -> String {
        std::mem::take(&mut self.notes).join("\n")
    }

    /// The daily FETCH of a task that is in sync is left out.
    pub fn due(&self) -> Option<u64> {
        let task =
            self.task.next().filter(|next| next.work == TaskWork::Settle || self.task.summary().state != State::InSync);
        task.map(|next| next.at)
            .into_iter()
            .chain(self.mirror.due(PATIENCE))
            .min()
            .map(|at| at.millis().saturating_sub(EPOCH))
    }

    /// Does what is due. `true` if it has sent an INDICATION.
    pub fn work(&mut self, now: u64, master: &Master) -> Result<bool, String> {
        if self.mirror.due(PATIENCE).is_some_and(|due| due <= time(now)) {
            return self.consult(now, |mirror, background| mirror.review(background, time(now))).map(|()| false);
        }
        let Some(work) = self.task.due(time(now)) else { return Ok(false) };
        if work == TaskWork::Settle {
            self.decide(now, |decider, contents| decider.settle(contents));
            return Ok(false);
        }
        let Some(claim) = self.decide(now, |decider, _| decider.claim(work)) else { return Ok(false) };
        if work != TaskWork::Fetch {
            self.decide(now, |decider, _| decider.indicated(&claim, None));
            return Ok(true);
        }
        let document = Document::new(master.task.clone()).map_err(|error| error.to_string())?;
        let fetched = Fetched::Version { count: count(master.count), document, warning: None };
        if let Some(reply) = self.decide(now, |decider, contents| decider.fetched(contents, &claim, fetched)) {
            self.decide(now, |decider, _| decider.synced(&claim, &reply, None));
        }
        Ok(false)
    }

    pub fn hear(&mut self, now: u64, number: u32) {
        self.decide(now, |decider, _| decider.indication(count(number), &Trace::default()));
    }

    /// The master's FETCH and SYNC. Says whether it has made a version of its own, if there was an offer.
    pub fn be_answered(&mut self, now: u64, master: &mut Master) -> Option<bool> {
        let served = self.decide(now, |decider, _| decider.serve(&Trace::default()))?;
        let (number, answer) = match served {
            Served::Offer(number) => (number, master.consider(number.get(), self.contents.offer.as_ref()?.value())),
            Served::Base(number) => (number, Ok(false)),
        };
        let refusal = Refusal::new(answer.is_err().then_some("refused"), None);
        self.decide(now, |decider, _| decider.sync(number, refusal, &Trace::default()));
        Some(answer == Ok(true))
    }

    /// Completes the oldest delivery, and gives its task and `changed`.
    pub fn deliver(&mut self, now: u64) -> (Value, Vec<Pointer>) {
        let (index, changed) = self.deliveries.pop_front().expect("each delivery arrives once");
        self.news[index].arrival = Arrival::At(time(now));
        (self.news[index].document.value().clone(), changed)
    }

    pub fn receive(&mut self, now: u64, webhook: &Webhook) -> Result<(), String> {
        if !self.seen.insert(webhook.id) {
            return Ok(());
        }
        let rank = Rank::new(&webhook.order, time(now)).ok_or("an order is refused")?;
        self.consult(now, |mirror, background| mirror.read(&webhook.record, &rank, background))
    }

    fn consult(&mut self, now: u64, ask: impl FnOnce(&mut Mirror, &Background) -> Reading) -> Result<(), String> {
        let mut wanted = self.task().clone();
        let background = Background {
            policy: &self.policy,
            task: &wanted,
            news: &self.news,
            patience: PATIENCE,
            cannot_tell: &|_, _| false,
        };
        let reading = ask(&mut self.mirror, &background);
        self.notes.push(format!("  {} {}", json!(reading.patch), reading.cause().unwrap_or_default()));
        for (field, value) in reading.patch.iter().filter_map(Value::as_object).flatten() {
            wanted[field] = value.clone();
        }
        self.writes += 1;
        let write = Write { id: OperationId::new(self.writes), actor: "source", test: false, depends_on: None };
        self.decide(now, |decider, contents| {
            let draft = reading.patch.as_ref().map(|_| decider.draft(contents, wanted, Omitted::Kept)).transpose();
            reading.carry_out(decider, contents, draft.map_err(|error| error.to_string())?.map(|draft| (draft, write)));
            Ok(())
        })
    }

    fn decide<T>(&mut self, now: u64, decide: impl FnOnce(&mut Decider, &mut Contents) -> T) -> T {
        let mut decider = Decider::new(&mut self.task, &self.policy, time(now));
        let result = decide(&mut decider, &mut self.contents);
        let effects = decider.finish();
        self.lost.extend(effects.late_differences.into_iter().flat_map(|late| late.differences));
        for event in effects.events {
            self.notes.push(format!("  {}", event.name()));
            match &event {
                Event::TaskCreated(change) | Event::TaskUpdated(change) | Event::TaskReverted(change) => {
                    self.deliveries.push_back((self.news.len(), change.changed.clone()));
                    self.made += 1;
                    self.news.push(News::new(
                        self.made as u64,
                        time(now),
                        &event,
                        change.document.clone(),
                        Arrival::UnderWay,
                    ));
                }
                Event::OperationEnded(ending) => {
                    self.notes.push(format!("  {:?} {}", ending.outcome.state, json!(ending.outcome.differences)));
                    self.lost.extend(ending.outcome.differences.clone());
                }
                Event::AttachmentAdded { .. } => {}
                Event::TaskAttention { message, .. } => self.attention.push(message.clone()),
            }
        }
        result
    }
}

fn time(now: u64) -> Timestamp {
    Timestamp::from_millis(EPOCH + now)
}

fn count(number: u32) -> Count {
    Count::new(number.into()).expect("no count is 0")
}
