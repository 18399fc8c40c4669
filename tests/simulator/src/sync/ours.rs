//! The production machine, driven in the steps that the functions take.

use std::rc::Rc;

use equitri_protocol::{AttentionCode, Chosen, Claim, Contents, Count, Dependency, Document, Event, Fetched};
use equitri_protocol::{Decider, LateDifferences, TaskWork, Timestamp, Trace};
use equitri_protocol::{Omitted, OperationId, OperationState, Policy, Refusal, Reply, Served, State, Task};
use serde_json::Value;

use super::lost_writes::LostWrites;
use super::party::{Answer, Call, Command, Millis, Party, Report, Request, Woken, Write};

/// When a run begins.
const EPOCH: Millis = 1_800_000_000_000;

pub struct Ours {
    policy: Policy,
    task: Task,
    contents: Contents,
    /// What each worker has in memory.
    workers: Vec<(Claim, Option<Reply>)>,
    operations: Vec<Operation>,
    reports: Vec<Report>,
    lost_writes: LostWrites,
}

struct Operation {
    number: usize,
    id: OperationId,
    state: OperationState,
}

impl Ours {
    pub fn new(policy: Policy) -> Self {
        let (task, contents) = (Task::new(policy.role, Timestamp::from_millis(EPOCH)), Contents::default());
        let (workers, operations, reports, lost_writes) = Default::default();
        Self { policy, task, contents, workers, operations, reports, lost_writes }
    }

    fn decide<T>(&mut self, now: Millis, decide: impl FnOnce(&mut Decider, &mut Contents) -> T) -> T {
        let mut decider = Decider::new(&mut self.task, &self.policy, Timestamp::from_millis(EPOCH + now));
        let result = decide(&mut decider, &mut self.contents);
        let effects = decider.finish();
        for LateDifferences { operation: id, differences } in effects.late_differences {
            let operation = self.operations.iter().find(|operation| operation.id == id);
            self.reports.push(Report::AdditionsDropped(operation.expect("it was written").number, differences));
        }
        for event in effects.events {
            match event {
                Event::TaskCreated(change) | Event::TaskUpdated(change) => {
                    self.reports
                        .push(Report::Changed(change.changed.iter().map(|path| path.keys().to_vec()).collect()));
                }
                Event::OperationEnded(ending) => {
                    let operation = self.operations.iter_mut().find(|operation| operation.id == ending.operation);
                    let operation = operation.expect("only what was written can end");
                    operation.state = ending.outcome.state;
                    self.lost_writes.ended(&ending.operation, &ending.outcome);
                    self.reports.push(Report::Ended(operation.number, ending.outcome));
                }
                Event::TaskReverted(_) => {}
                Event::AttachmentAdded { .. } => {}
                Event::TaskAttention { message, .. } => self.reports.push(Report::Attention(message)),
            }
        }
        self.lost_writes.check(&self.task, self.contents.base.as_ref().map(Document::value), &self.policy);
        result
    }

    fn operation(&self, number: usize) -> Option<&Operation> {
        self.operations.iter().find(|operation| operation.number == number)
    }
}

impl Party for Ours {
    fn receive(&mut self, now: Millis, request: Request) -> Answer {
        let trace = Trace::default();
        self.decide(now, |decider, contents| {
            match request {
                Request::Indication(number) => decider.indication(count(number), &trace),
                Request::Sync { count: number, refused } => {
                    decider.sync(count(number), Refusal::new(refused.then_some("refused"), None), &trace);
                }
                Request::Fetch => {
                    let (count, document) = match decider.serve(&trace) {
                        Some(Served::Offer(count)) => (count, &contents.offer),
                        Some(Served::Base(count)) => (count, &contents.base),
                        None => return Answer::NotFound,
                    };
                    let document = document.as_ref().expect("what is served is stored");
                    return Answer::Version(count.get(), Rc::new(document.value().clone()));
                }
            }
            Answer::Accepted
        })
    }

    fn due(&self) -> Option<Millis> {
        self.task.next().map(|next| next.at.millis().saturating_sub(EPOCH))
    }

    fn wake(&mut self, now: Millis) -> Woken {
        let Some(work) = self.task.due(Timestamp::from_millis(EPOCH + now)) else { return Woken::Idle };
        if work == TaskWork::Settle {
            self.decide(now, |decider, contents| decider.settle(contents));
            return Woken::Decided;
        }
        let Some(claim) = self.decide(now, |decider, _| decider.claim(work)) else { return Woken::Decided };
        let request = if work == TaskWork::Fetch { Request::Fetch } else { Request::Indication(claim.count.get()) };
        self.workers.push((claim, None));
        Woken::Calls(Call { worker: self.workers.len() - 1, request })
    }

    fn answered(&mut self, now: Millis, call: Call, answer: Answer) -> Option<Call> {
        let (claim, reply) = self.workers[call.worker].clone();
        let failure = (!matches!(answer, Answer::Accepted)).then_some("no answer");
        match (call.request, reply) {
            (Request::Fetch, _) => {
                let reply = self.decide(now, |decider, contents| decider.fetched(contents, &claim, fetched(answer)))?;
                let request = Request::Sync { count: reply.count.get(), refused: reply.refusal.is_some() };
                self.workers[call.worker].1 = Some(reply);
                return Some(Call { request, ..call });
            }
            (_, Some(reply)) => self.decide(now, |decider, _| decider.synced(&claim, &reply, failure)),
            (_, None) => self.decide(now, |decider, _| decider.indicated(&claim, failure)),
        }
        None
    }

    fn write(&mut self, now: Millis, write: &Write) -> bool {
        let decider = Decider::new(&mut self.task, &self.policy, Timestamp::from_millis(EPOCH + now));
        let Ok(draft) = decider.draft(&self.contents, write.task.clone(), Omitted::Kept) else { return false };
        let earlier = write.depends_on.and_then(|number| self.operation(number));
        let depends_on = earlier.map(|earlier| Dependency { id: earlier.id.clone(), state: earlier.state });
        let id = OperationId::new(write.number as u128);
        self.operations.push(Operation { number: write.number, id: id.clone(), state: OperationState::Pending });
        self.lost_writes.written(&id, self.contents.view.as_ref().map(Document::value), &write.task);
        let write = equitri_protocol::Write { id, actor: "backend", test: write.test, depends_on };
        self.decide(now, |decider, contents| decider.write(contents, draft, write));
        true
    }

    fn operate(&mut self, now: Millis, command: Command) -> bool {
        let actor = "operator";
        self.decide(now, |decider, contents| match command {
            Command::Cancel(number) => decider.cancel(contents, &OperationId::new(number as u128), actor).is_ok(),
            Command::Refresh => decider.refresh(actor).is_ok(),
            // To resend then is to overwrite the master on purpose, which is not what these runs are about.
            Command::Resend => !decider.task().has(AttentionCode::PeerBehind) && decider.resend(actor).is_ok(),
            Command::TakeRestoredCopy => {
                decider.task().has(AttentionCode::PeerBehind) && decider.refresh(actor).is_ok()
            }
            // Nobody comes to a halted task unless called.
            Command::Release => decider.task().has(AttentionCode::LoopLimit) && decider.release(actor).is_ok(),
            Command::DismissFailingFetch => {
                decider.task().has(AttentionCode::FetchFailing)
                    && decider.dismiss(contents, Chosen::Code(AttentionCode::FetchFailing, None), actor, None).is_ok()
            }
        })
    }

    fn task(&self) -> Option<&Value> {
        self.contents.view.as_ref().map(Document::value)
    }

    fn count(&self) -> u32 {
        self.task.count().map_or(0, Count::get)
    }

    fn reports(&mut self) -> Option<Vec<Report>> {
        Some(std::mem::take(&mut self.reports))
    }

    fn unfinished(&self) -> Option<String> {
        use AttentionCode::{FetchFailing, InvalidTask, LoopLimit, PeerBehind, Unanswered};
        let mut codes = self.task.losses().iter().map(|loss| loss.code);
        let stale = codes.find(|code| matches!(code, FetchFailing | InvalidTask | LoopLimit | PeerBehind | Unanswered));
        match self.task.summary().state {
            State::InSync => {
                stale.map(|code| format!("still shows {}", code.as_str())).or(self.lost_writes.hidden.clone())
            }
            state => Some(format!("is still {}", state.as_str())),
        }
    }
}

fn count(number: u32) -> Count {
    Count::new(number.into()).expect("no party sends count 0")
}

fn fetched(answer: Answer) -> Fetched {
    match answer {
        Answer::Version(number, task) => {
            let document = Document::new(Rc::unwrap_or_clone(task)).expect("a simulated task is a small object");
            Fetched::Version { count: count(number), document, warning: None }
        }
        Answer::NotFound => Fetched::Gone("404".to_owned()),
        Answer::Accepted | Answer::Garbled => Fetched::Invalid("not JSON".to_owned()),
        Answer::Failed => Fetched::Failed("no answer".to_owned()),
    }
}
