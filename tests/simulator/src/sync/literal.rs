//! A party that follows the protocol's description to the letter, with one copy and one count.
//! It uses nothing of the production code.

use std::rc::Rc;

use serde_json::Value;

use super::habits::Habits;
use super::party::{
    Answer, Call, Command, HOUR, MINUTE, Millis, Party, Report, Request, SECOND, TIMEOUT, Woken, Write,
};
use super::setup::Master;
use super::task::{FIELDS, FINAL_STATUS, SETS, TRANSITIONS, add, field, is_bad, members};

pub struct Literal {
    /// `None` for a follower.
    master: Option<Master>,
    task: Option<Rc<Value>>,
    count: u32,
    /// The version in which the status last changed.
    status_since: u32,
    /// The copy is just as the peer sent it, so it is not announced.
    from_peer: bool,
    loop_limit: u32,
    /// Each version that it has had and since when, for its replica and its backup.
    versions: Vec<(Millis, u32, Rc<Value>)>,
    /// How many members it has stamped.
    stamped: u64,
    /// The version that it has last dealt with, and whether it took it.
    last_read: Option<(u32, Rc<Value>, bool)>,
    /// The worker that has sent the latest FETCH.
    last_fetcher: usize,

    /// How many INDICATIONs have come in, and how many of them have had their SYNC.
    heard: u32,
    served: u32,
    /// For each worker: `heard` when it began.
    workers: Vec<u32>,
    fetch_at: Option<Millis>,
    fetches: u32,
    announce_at: Option<Millis>,
    attempts: u32,
    quiet_until: Millis,
}

impl Literal {
    pub fn new(master: Option<Master>) -> Self {
        Self {
            master,
            task: None,
            count: 0,
            status_since: 0,
            from_peer: false,
            loop_limit: 500,
            versions: Vec::new(),
            stamped: 0,
            last_read: None,
            last_fetcher: 0,
            heard: 0,
            served: 0,
            workers: Vec::new(),
            fetch_at: None,
            fetches: 0,
            announce_at: None,
            attempts: 0,
            quiet_until: 0,
        }
    }

    fn habits(&self) -> Habits {
        self.master.map(|rules| rules.habits).unwrap_or_default()
    }

    /// A master that gives its own ids cannot tell a comment that it has from a new one. So it must not deal with one
    /// version twice, as any follower makes it fetch one again whose SYNC was lost.
    fn read_once(&mut self, now: Millis, rules: Master, count: u32, fetched: Rc<Value>) -> bool {
        let is_repeat = |(last_count, last, _): &&(u32, Rc<Value>, bool)| (*last_count, last) == (count, &fetched);
        if let Some((.., taken)) = self.last_read.as_ref().filter(is_repeat).filter(|_| rules.habits.stamps) {
            return *taken;
        }
        let mut theirs = rules.habits.stored((*fetched).clone());
        rules.habits.stamp(&mut theirs, self.task.as_deref().unwrap_or(&Value::Null), &mut self.stamped);
        let taken = self.read_as_master(now, rules, count, Rc::new(theirs));
        self.last_read = Some((count, fetched, taken));
        taken
    }

    /// A higher count overwrites. Any other gives its comments, its attachments, and a status that does not clash.
    /// `false` is a refusal.
    fn read_as_master(&mut self, now: Millis, rules: Master, count: u32, theirs: Rc<Value>) -> bool {
        if rules.refuses && (0..FIELDS.len()).any(|index| is_bad(field(&theirs, index))) {
            return false;
        }
        let Some(ours) = self.task.clone() else {
            self.take(now, count, theirs);
            return true;
        };
        let mut result = theirs.clone();
        if count <= self.count {
            result = Rc::new(with_members_of(&ours, &theirs));
            if self.status_since < count {
                Rc::make_mut(&mut result)["status"] = theirs["status"].clone();
            }
        }
        let (from, to) = (&ours["status"], &result["status"]);
        let listed = TRANSITIONS.iter().any(|(status, next)| from == status && next.iter().any(|next| to == next));
        if (from == FINAL_STATUS && result != ours) || (rules.enforces_transitions && from != to && !listed) {
            return false;
        }
        if count > self.count {
            self.take(now, count, theirs);
        } else if result != ours {
            self.author(now, self.count + u32::from(rules.raises_count_on_merge), result);
        } else if ours != theirs && !self.from_peer {
            self.announce_at.get_or_insert(now);
        }
        true
    }

    /// The master's copy wins unless its count is lower. Comments and attachments that it lacks go out again.
    fn read_as_follower(&mut self, now: Millis, count: u32, theirs: Rc<Value>) {
        if count < self.count {
            return;
        }
        match self.task.as_ref().map(|ours| with_members_of(&theirs, ours)) {
            Some(merged) if merged != *theirs && theirs["status"] != FINAL_STATUS => {
                self.author(now, count + 1, Rc::new(merged));
            }
            _ => self.take(now, count, theirs),
        }
    }

    fn take(&mut self, now: Millis, count: u32, task: Rc<Value>) {
        self.store(now, count, task);
        (self.from_peer, self.announce_at) = (true, None);
    }

    fn author(&mut self, now: Millis, count: u32, task: Rc<Value>) {
        self.store(now, count, task);
        (self.from_peer, self.announce_at, self.attempts) = (false, Some(now), 0);
    }

    fn store(&mut self, now: Millis, count: u32, task: Rc<Value>) {
        if self.task.as_ref().is_none_or(|ours| ours["status"] != task["status"]) {
            self.status_since = count;
        }
        self.versions.push((now, count, task.clone()));
        (self.count, self.task) = (count, Some(task));
    }

    fn indication_due(&self) -> Option<Millis> {
        let allowed = self.served == self.heard && self.count < self.loop_limit;
        self.announce_at.filter(|_| allowed).map(|at| at.max(self.quiet_until))
    }
}

impl Party for Literal {
    fn receive(&mut self, now: Millis, request: Request) -> Answer {
        match request {
            Request::Indication(_) => (self.heard, self.fetch_at, self.fetches) = (self.heard + 1, Some(now), 0),
            Request::Fetch => {
                let shown = self.versions.iter().rfind(|(since, ..)| *since <= now.saturating_sub(self.habits().lag));
                return shown.map_or(Answer::NotFound, |(_, count, task)| Answer::Version(*count, task.clone()));
            }
            Request::Sync { count, .. } if count >= self.count => self.announce_at = None,
            Request::Sync { .. } => {}
        }
        Answer::Accepted
    }

    fn due(&self) -> Option<Millis> {
        self.fetch_at.or(self.indication_due())
    }

    fn wake(&mut self, now: Millis) -> Woken {
        let request = if self.fetch_at.is_some_and(|at| at <= now) {
            let retries = self.master.is_none_or(|rules| rules.retries_fetch);
            (self.fetch_at, self.fetches) = (retries.then(|| now + wait(self.fetches)), self.fetches + 1);
            self.last_fetcher = self.workers.len();
            Request::Fetch
        } else if self.indication_due().is_some_and(|at| at <= now) {
            self.announce_at = Some(now + wait(self.attempts));
            (self.attempts, self.quiet_until) = (self.attempts + 1, now + TIMEOUT + 10 * SECOND);
            Request::Indication(self.count)
        } else {
            return Woken::Idle;
        };
        self.workers.push(self.heard);
        Woken::Calls(Call { worker: self.workers.len() - 1, request })
    }

    /// Only a master that stamps keeps a slow worker from storing its old answer after a newer one.
    fn answered(&mut self, now: Millis, call: Call, answer: Answer) -> Option<Call> {
        match (call.request, answer) {
            (Request::Fetch, _) if self.habits().stamps && call.worker < self.last_fetcher => {}
            (Request::Fetch, Answer::Version(count, theirs)) => {
                let mut refused = false;
                match self.master {
                    Some(rules) => refused = !self.read_once(now, rules, count, theirs),
                    None => self.read_as_follower(now, count, theirs),
                }
                return Some(Call { request: Request::Sync { count, refused }, ..call });
            }
            (Request::Fetch, Answer::NotFound) | (Request::Sync { .. }, _) => {
                self.served = self.served.max(self.workers[call.worker]);
                self.fetch_at.take_if(|_| self.served == self.heard);
            }
            _ => {}
        }
        None
    }

    fn write(&mut self, now: Millis, write: &Write) -> bool {
        let open = self.task.as_ref().is_none_or(|ours| ours["status"] != FINAL_STATUS);
        if open {
            self.author(now, self.count + 1, Rc::new(self.habits().stored(write.task.clone())));
        }
        open
    }

    fn operate(&mut self, _: Millis, command: Command) -> bool {
        let released = command == Command::Release && self.count >= self.loop_limit;
        if released {
            self.loop_limit += 500;
        }
        released
    }

    fn restore(&mut self, now: Millis, versions_back: usize) -> bool {
        let earlier = self.versions.iter().rev().filter(|(_, count, _)| *count < self.count).take(versions_back);
        let Some((_, count, task)) = earlier.last().cloned() else { return false };
        (self.versions, self.last_read, self.served) = (Vec::new(), None, self.heard);
        self.author(0, count, task);
        (self.status_since, self.announce_at) = (count, Some(now));
        true
    }

    fn task(&self) -> Option<&Value> {
        self.task.as_deref()
    }

    fn count(&self) -> u32 {
        self.count
    }

    fn reports(&mut self) -> Option<Vec<Report>> {
        None
    }

    fn unfinished(&self) -> Option<String> {
        None
    }
}

fn wait(attempts: u32) -> Millis {
    (MINUTE << attempts.min(8)).min(4 * HOUR)
}

fn with_members_of(task: &Value, other: &Value) -> Value {
    let mut merged = task.clone();
    for set in SETS {
        let is_new = |member: &&Value| members(task, set).iter().all(|known| known["id"] != member["id"]);
        members(other, set).iter().filter(is_new).for_each(|member| add(&mut merged, set, member.clone()));
    }
    if let Some(comments) = merged["comments"].as_array_mut() {
        comments.sort_by(|a, b| a["created"].as_str().cmp(&b["created"].as_str()));
    }
    merged
}
