//! What a person sees of a pair's comments and files, and can decide about them.

use serde_json::Value;

use super::entry::{Entry, State, Tries};
use super::{Ledger, MemberKind};
use crate::ShownDifference;
use crate::backend::Keep;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Side {
    Task,
    Record,
}

/// A comment or a file that only one side has. A private one has no view.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberView {
    /// What a choice calls it, such as `record-file:17`.
    pub path: String,
    pub kind: MemberKind,
    pub side: Side,
    /// The start of its words, or its name.
    pub label: String,
    pub standing: MemberStanding,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MemberStanding {
    Pending,
    /// It was there before the two were paired, or a person has chosen so.
    Left,
    OutOfStep {
        cause: String,
    },
}

impl MemberView {
    /// Whether a choice's path is that of a member, and not of a field.
    pub fn is_path(path: &str) -> bool {
        path.starts_with("task-") || path.starts_with("record-")
    }
}

impl Ledger {
    pub fn views(&self, kind: MemberKind) -> impl Iterator<Item = MemberView> {
        let sides = [(Side::Task, &self.in_task), (Side::Record, &self.in_record)].into_iter();
        sides.flat_map(move |(side, entries)| entries.iter().filter_map(move |entry| view(kind, side, entry)))
    }

    /// How many both sides have.
    pub fn paired(&self) -> usize {
        self.in_record.iter().filter(|entry| entry.state == State::Paired && !entry.is_gone).count()
    }

    pub fn differences(&self, kind: MemberKind) -> Vec<ShownDifference> {
        let unlisted = self.listing.cause.iter().filter(|_| self.listing.needs_person()).map(|cause| {
            let cause = format!("the record's {} cannot be listed: {cause}", kind.plural());
            ShownDifference::new(kind.plural(), &Value::Null, &Value::Null, &cause)
        });
        let of_members = self.views(kind).filter_map(|MemberView { path, side, label, standing, .. }| {
            let MemberStanding::OutOfStep { cause } = standing else { return None };
            let on = |wanted| if side == wanted { label.as_str().into() } else { Value::Null };
            Some(ShownDifference::new(&path, &on(Side::Task), &on(Side::Record), &cause))
        });
        unlisted.chain(of_members).collect()
    }

    /// To keep the side that has a member sends it across, and to keep the other leaves it. One that is left needs
    /// its path to be named. Gives the paths that the word has ended.
    pub fn choose(&mut self, kind: MemberKind, keep: Keep, paths: Option<&[String]>) -> Vec<String> {
        let is_named = |path: &str| paths.is_some_and(|paths| paths.iter().any(|it| it == path));
        let mut chosen = Vec::new();
        if self.listing.needs_person() && (paths.is_none() || is_named(kind.plural())) {
            self.listing = Tries::default();
            chosen.push(kind.plural().to_owned());
        }
        let sides = [(Side::Task, Keep::Task, &mut self.in_task), (Side::Record, Keep::Record, &mut self.in_record)];
        for (side, sends, entries) in sides {
            for entry in entries {
                let Some(MemberView { path, standing, .. }) = view(kind, side, entry) else { continue };
                let is_meant = match standing {
                    MemberStanding::Pending => false,
                    MemberStanding::Left => is_named(&path) && keep == sends,
                    MemberStanding::OutOfStep { .. } => paths.is_none() || is_named(&path),
                };
                if is_meant {
                    let asked = State::Waiting(Tries { is_chosen: true, ..Tries::default() });
                    entry.state = if keep == sends { asked } else { State::Left };
                    chosen.push(path);
                }
            }
        }
        chosen
    }
}

fn view(kind: MemberKind, side: Side, entry: &Entry) -> Option<MemberView> {
    let standing = match &entry.state {
        _ if entry.is_gone => return None,
        State::Paired | State::Private(_) | State::Note => return None,
        // The backend takes none of this kind.
        State::Left if entry.label.is_empty() => return None,
        State::Left => MemberStanding::Left,
        State::Waiting(tries) if tries.needs_person() => {
            MemberStanding::OutOfStep { cause: tries.cause.clone().unwrap_or_default() }
        }
        State::Waiting(_) | State::Sent => MemberStanding::Pending,
        State::Stuck(obstacle) => MemberStanding::OutOfStep { cause: obstacle.explain(kind) },
    };
    let path = format!("{}-{}:{}", <&str>::from(side), kind.as_str(), entry.id);
    Some(MemberView { path, kind, side, label: entry.label.clone(), standing })
}
