//! The words of one message.

use std::collections::{BTreeMap, BTreeSet};

use super::{OpenLoss, Trouble};

const MAX_KINDS_NAMED: usize = 10;
const MAX_TASKS_NAMED: usize = 5;

/// What one message has to say.
pub struct Bulletin<'a> {
    pub(super) troubles: Vec<&'a Trouble>,
    /// The subjects of the troubles that are over.
    pub(super) recovered: Vec<String>,
    pub(super) new: Vec<&'a OpenLoss>,
    /// Those that an earlier message has told.
    pub(super) waiting: Vec<&'a OpenLoss>,
    /// It tells the waiting again.
    pub(super) reminds: bool,
}

/// Plain text, which each format has to keep from being read as markup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Letter {
    pub subject: String,
    pub lines: Vec<String>,
}

impl Letter {
    pub fn test() -> Self {
        let line = "If you can read this, you will hear here when a task needs a person.".to_owned();
        Self { subject: "equitri: a test message".to_owned(), lines: vec![line] }
    }
}

impl Bulletin<'_> {
    /// Without `details`, it has only ids and our own words.
    pub fn letter(&self, details: bool) -> Letter {
        let trouble = |Trouble { subject, state, cause, .. }: &&Trouble| match cause.as_ref().filter(|_| details) {
            Some(cause) => format!("{subject} {state}: {cause}"),
            None => format!("{subject} {state}."),
        };
        let mut lines = Vec::from_iter(self.troubles.iter().map(trouble));
        lines.extend(self.recovered.iter().map(|subject| format!("{subject} works again.")));
        let tasks = BTreeSet::from_iter(self.new.iter().chain(&self.waiting).map(|open| &open.task)).len();
        let subject = match (tasks, lines.first()) {
            (0, first) => {
                first.map_or("", |line| line.split(':').next().unwrap_or_default()).trim_end_matches('.').to_owned()
            }
            (1, _) => "1 task needs a person".to_owned(),
            _ => format!("{tasks} tasks need a person"),
        };
        lines.extend(by_kind("New", &self.new, details));
        if self.reminds {
            lines.extend(by_kind("Still waiting", &self.waiting, details));
        }
        Letter { subject: format!("equitri: {subject}"), lines }
    }
}

fn by_kind(heading: &str, losses: &[&OpenLoss], details: bool) -> Vec<String> {
    let mut kinds = BTreeMap::<String, Vec<&OpenLoss>>::new();
    for open in losses {
        let words = match (&open.loss.target, open.loss.code.summary()) {
            _ if details => open.loss.summary().to_owned(),
            (Some(target), summary) => format!("{summary} It concerns {target}."),
            (None, summary) => summary.to_owned(),
        };
        kinds.entry(words).or_default().push(open);
    }
    let name = |open: &&OpenLoss| match open.title.as_ref().filter(|_| details) {
        Some(title) => format!("{} ({title})", open.task),
        None => open.task.to_string(),
    };
    let line = |(words, losses): (&String, &Vec<&OpenLoss>)| {
        let mut tasks = losses.clone();
        tasks.sort_by_key(|open| open.loss.since);
        let mut seen = BTreeSet::new();
        tasks.retain(|open| seen.insert(&open.task));
        let names = Vec::from_iter(tasks.iter().take(MAX_TASKS_NAMED).map(name)).join(", ");
        let more = tasks.len().checked_sub(MAX_TASKS_NAMED).filter(|more| *more > 0);
        format!("{heading}: {words} {names}{}", more.map(|more| format!(", and {more} more")).unwrap_or_default())
    };
    let rest =
        (kinds.len() > MAX_KINDS_NAMED).then(|| format!("{heading}: {} more kinds.", kinds.len() - MAX_KINDS_NAMED));
    kinds.iter().take(MAX_KINDS_NAMED).map(line).chain(rest).collect()
}
