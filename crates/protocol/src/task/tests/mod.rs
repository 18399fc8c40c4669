//! Scenarios. A test plays the peer by hand or joins two parties, and jumps the clock to the next work.

mod additions;
mod crossings;
mod documents;
mod losses;
mod master;
mod messages;
mod operations;
mod operator;
mod properties;
mod read_backs;
mod restores;
mod sameness;
mod smoke_tests;
mod undoing;
mod unfit;

use std::time::Duration;

use serde_json::{Value, json};

use crate::*;

const HOUR: Duration = Duration::from_secs(3600);

struct Party {
    policy: Policy,
    task: Task,
    contents: Contents,
    now: Timestamp,
    events: Vec<Event>,
    history: Vec<Entry>,
    late_differences: Vec<LateDifferences>,
    writes: u128,
    /// Stands for the link's schema: no offer may have this field.
    forbidden: Option<&'static str>,
}

/// The task that most scenarios start from, with these members in place of its own.
fn task(members: Value) -> Value {
    let start = json!({"DHid": "DH1", "taskType": "FTTH", "status": "NEW", "crew": "none", "note": "", "comments": []});
    with(start, members)
}

fn with(mut document: Value, members: Value) -> Value {
    document.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    document
}

/// Comments that were created in the order of their numbers.
fn comments(numbers: &[u8]) -> Value {
    numbers.iter().map(|n| json!({"id": n, "created": format!("2026-01-01T00:00:{n:02}Z"), "text": "dug"})).collect()
}

fn count(value: u32) -> Count {
    Count::new(value.into()).unwrap()
}

fn version(number: u32, document: Value) -> Fetched {
    Fetched::Version { count: count(number), document: Document::new(document).unwrap(), warning: None }
}

fn failure() -> Fetched {
    Fetched::Failed("connection refused".into())
}

fn gone() -> Fetched {
    Fetched::Gone("404".into())
}

fn policy() -> Policy {
    Policy { final_statuses: vec!["DELIVERED".into()], ..Policy::default() }
}

/// Both start with `task({})` at count 4.
fn follower() -> Party {
    Party::new(policy()).holding(4, task(json!({})))
}

fn master() -> Party {
    Party::new(Policy { role: Role::Master, ..policy() }).holding(4, task(json!({})))
}

/// Lets two parties talk without faults until neither has anything to say.
fn converse(a: &mut Party, b: &mut Party) {
    for _ in 0..100 {
        let now = a.now.max(b.now);
        (a.now, b.now) = (now, now);
        match (a.busy(), b.busy()) {
            (None, None) => return assert_eq!(a.view(), b.view()),
            (Some(first), second) if second.is_none_or(|second| first <= second) => a.call(b),
            _ => b.call(a),
        }
    }
    panic!("the parties never fall silent");
}

impl Party {
    fn new(policy: Policy) -> Self {
        let now = Timestamp::from_millis(1_800_000_000_000);
        let task = Task::new(policy.role, now);
        Self {
            policy,
            task,
            contents: Contents::default(),
            now,
            events: Vec::new(),
            history: Vec::new(),
            late_differences: Vec::new(),
            writes: 0,
            forbidden: None,
        }
    }

    fn holding(mut self, number: u32, document: Value) -> Self {
        self.receive(number, document).unwrap();
        self.events.clear();
        self.history.clear();
        self
    }

    /// Stores the task as a handler does, so that every scenario also shows that its state survives.
    fn decide<T>(&mut self, command: impl FnOnce(&mut Decider, &mut Contents) -> T) -> T {
        let forbidden = self.forbidden;
        let schema = |document: &Document, _| match forbidden.filter(|field| document.value().get(field).is_some()) {
            Some(field) => Err(format!("/{field} is not allowed")),
            None => Ok(()),
        };
        let mut decider = Decider::new(&mut self.task, &self.policy, self.now);
        decider.check_offers(&schema);
        let result = command(&mut decider, &mut self.contents);
        let effects = decider.finish();
        self.events.extend(effects.events);
        self.history.extend(effects.history);
        self.late_differences.extend(effects.late_differences);
        let stored = serde_json::to_string(&(&self.task, &self.contents.pending)).unwrap();
        (self.task, self.contents.pending) = serde_json::from_str(&stored).unwrap();
        result
    }

    fn put(&mut self, wanted: Value, test: bool, depends_on: Option<&OperationId>) -> Result<OperationId, WriteError> {
        self.writes += 1;
        let id = OperationId::new(self.writes);
        let depends_on = depends_on.map(|id| Dependency { id: id.clone(), state: self.outcome(id).state });
        self.decide(|decider, contents| {
            let draft = decider.draft(contents, wanted, Omitted::Kept)?;
            decider.write(contents, draft, Write { id: id.clone(), actor: "erp", test, depends_on });
            Ok(id)
        })
    }

    fn try_write(&mut self, members: Value) -> Result<OperationId, WriteError> {
        self.put(with(self.view(), members), false, None)
    }

    fn write(&mut self, members: Value) -> OperationId {
        self.try_write(members).unwrap()
    }

    fn hear(&mut self, number: u32) {
        self.decide(|decider, _| decider.indication(count(number), &Trace::default()));
    }

    fn serve(&mut self) -> Option<(u32, Value)> {
        let (count, document) = match self.decide(|decider, _| decider.serve(&Trace::default()))? {
            Served::Base(count) => (count, &self.contents.base),
            Served::Offer(count) => (count, &self.contents.offer),
        };
        Some((count.get(), document.as_ref().unwrap().value().clone()))
    }

    fn sync(&mut self, number: u32) {
        self.decide(|decider, _| decider.sync(count(number), None, &Trace::default()));
    }

    fn refuse(&mut self, number: u32) {
        let refusal = Refusal::new(Some("E42"), Some("no such crew"));
        self.decide(|decider, _| decider.sync(count(number), refusal, &Trace::default()));
    }

    fn settle(&mut self) {
        for _ in 0..100 {
            if self.task.due(self.now) != Some(TaskWork::Settle) {
                return;
            }
            self.decide(|decider, contents| decider.settle(contents));
        }
        panic!("the task never settles");
    }

    /// The next call, unless it is the FETCH of a quiet task.
    fn busy(&mut self) -> Option<Next> {
        self.settle();
        self.task.next().filter(|next| next.at <= self.now + 5 * HOUR)
    }

    /// Jumps to the next call, which must be of this kind.
    #[track_caller]
    fn claim(&mut self, work: TaskWork) -> Claim {
        self.settle();
        let next = self.task.next().expect("no work is planned");
        assert_eq!(next.work, work);
        self.now = self.now.max(next.at);
        self.decide(|decider, _| decider.claim(work)).unwrap()
    }

    #[track_caller]
    fn indicate(&mut self) -> u32 {
        let claim = self.claim(TaskWork::Indicate);
        self.decide(|decider, _| decider.indicated(&claim, None));
        claim.count.get()
    }

    /// A FETCH with this result, and the SYNC if one follows.
    #[track_caller]
    fn fetch(&mut self, fetched: Fetched) -> Option<Reply> {
        let claim = self.claim(TaskWork::Fetch);
        let reply = self.decide(|decider, contents| decider.fetched(contents, &claim, fetched))?;
        self.decide(|decider, _| decider.synced(&claim, &reply, None));
        Some(reply)
    }

    /// A whole conversation of the peer.
    #[track_caller]
    fn receive(&mut self, number: u32, document: Value) -> Option<Reply> {
        self.hear(number);
        self.fetch(version(number, document))
    }

    /// Our INDICATION, and the peer's FETCH.
    #[track_caller]
    fn offer(&mut self) -> (u32, Value) {
        let (announced, served) = (self.indicate(), self.serve().unwrap());
        assert_eq!(announced, served.0);
        served
    }

    /// A whole conversation of ours with a master that takes the offer, and the read-back.
    #[track_caller]
    fn deliver(&mut self) -> (u32, Value) {
        let (number, offer) = self.offer();
        self.sync(number);
        assert_eq!(self.fetch(version(number, offer.clone())), None);
        (number, offer)
    }

    /// A whole conversation of ours with a master that accepts the offer, and then shows this under its count.
    #[track_caller]
    fn deliver_as(&mut self, stored: Value) -> Value {
        let (number, offer) = self.offer();
        self.sync(number);
        assert_eq!(self.fetch(version(number, stored)), None);
        offer
    }

    /// A whole conversation of ours with a master that refuses the offer, and the read-back.
    #[track_caller]
    fn be_refused(&mut self) -> (u32, Value) {
        let (number, offer) = self.offer();
        self.refuse(number);
        assert_eq!(self.fetch(self.base()), None);
        (number, offer)
    }

    /// Three INDICATIONs that bring no SYNC.
    fn be_ignored(&mut self) {
        self.offer();
        for _ in 0..2 {
            self.fetch(failure());
            self.indicate();
        }
    }

    /// Makes the next call to a real peer.
    fn call(&mut self, peer: &mut Party) {
        if self.busy().unwrap().work == TaskWork::Indicate {
            return peer.hear(self.indicate());
        }
        let fetched = peer.serve().map_or(Fetched::Gone("404".into()), |(number, copy)| version(number, copy));
        if let Some(reply) = self.fetch(fetched) {
            peer.decide(|decider, _| decider.sync(reply.count, reply.refusal, &reply.trace));
        }
    }

    fn base(&self) -> Fetched {
        version(self.task.count().unwrap().get(), self.contents.base_value().clone())
    }

    fn view(&self) -> Value {
        self.contents.view.as_ref().map_or(json!({}), |view| view.value().clone())
    }

    fn state(&self) -> State {
        self.task.summary().state
    }

    fn outcome(&self, id: &OperationId) -> Outcome {
        let mut endings = self.events.iter().filter_map(|event| match event {
            Event::OperationEnded(ending) if ending.operation == *id => Some(ending.outcome.clone()),
            _ => None,
        });
        let outcome = endings.next().or_else(|| self.contents.pending.outcome(id));
        assert_eq!(endings.next(), None, "{id} ended twice");
        outcome.expect("the operation has vanished")
    }

    fn ending(&self, id: &OperationId) -> &'static str {
        self.outcome(id).state.as_str()
    }

    fn differences(&self, id: &OperationId) -> Value {
        self.outcome(id).differences.iter().map(|d| json!([d.path, d.ours, d.theirs])).collect()
    }

    fn adjustments(&self, id: &OperationId) -> Value {
        self.outcome(id).adjustments.iter().map(|d| json!([d.path, d.ours, d.theirs])).collect()
    }

    fn attention(&self) -> Vec<&'static str> {
        self.task.attention().iter().map(|attention| attention.code.as_str()).collect()
    }

    fn event_names(&self) -> Vec<&'static str> {
        self.events.iter().map(Event::name).collect()
    }

    fn peer_changes(&self) -> Vec<&PeerChange> {
        let changes = self.events.iter().map(|event| match event {
            Event::TaskCreated(change) | Event::TaskUpdated(change) => Some(change),
            _ => None,
        });
        changes.flatten().collect()
    }

    fn logged(&self, kind: EntryKind) -> usize {
        self.history.iter().filter(|entry| entry.kind == kind).count()
    }
}
