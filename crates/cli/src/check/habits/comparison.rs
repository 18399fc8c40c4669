//! Names the habit behind each difference between a version of ours and the master's copy of it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use equitri_protocol::{Compare, Pointer, SetShape, Shape, canonical};
use serde_json::Value;

use super::probes::{can_be_sorted, is_instant};
use super::{Habit, Habits};

/// In a path, each element of an array.
pub(super) const EACH: &str = "*";
/// Longer arrays are paired by position, since pairing by likeness tries each element against each.
const MAX_PAIRED_BY_LIKENESS: usize = 200;

struct Comparison<'a> {
    habits: &'a mut Habits,
    shape: &'a Shape,
}

pub(super) fn note(habits: &mut Habits, shape: &Shape, ours: &Value, theirs: &Value) {
    Comparison { habits, shape }.values(&Pointer::default(), Some(ours), Some(theirs));
}

/// The fields that differ between two copies from the master.
pub(super) fn changed_paths(earlier: &Value, later: &Value) -> Vec<Pointer> {
    let under = |key: &str, earlier: &Value, later: &Value| {
        let inner = changed_paths(earlier, later).into_iter();
        inner
            .map(|path| Pointer::new([key].into_iter().chain(path.keys().iter().map(String::as_str))))
            .collect::<Vec<_>>()
    };
    match (earlier, later) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().flat_map(|(key, it)| under(key, it, &later[key])).collect()
        }
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).flat_map(|(a, b)| under(EACH, a, b)).collect(),
        _ if earlier == later => Vec::new(),
        _ => vec![Pointer::default()],
    }
}

impl<'a> Comparison<'a> {
    fn values(&mut self, path: &Pointer, ours: Option<&Value>, theirs: Option<&Value>) {
        self.habits.tried(ours.and_then(invited_habit));
        match (ours, theirs) {
            (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
                for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                    self.values(&step(path, key), ours.get(key), theirs.get(key));
                }
            }
            (Some(Value::Array(ours)), Some(Value::Array(theirs))) => self.arrays(path, ours, theirs),
            _ if ours == theirs => {}
            (Some(Value::Null), None) => self.habits.saw(Habit::DropsNulls, path),
            (None, Some(Value::Null)) => self.habits.saw(Habit::AddsNulls, path),
            (None | Some(Value::Null), _) => self.added(path),
            (Some(Value::Array(members)), None | Some(Value::Null))
                if members.is_empty() && self.set_of(path).is_some() => {}
            (Some(ours), theirs) if alike(ours, theirs.unwrap_or(&Value::Null)) => {
                self.habits.saw(respelling(ours), path)
            }
            (Some(ours), theirs) => self.altered(path, ours, theirs),
        }
    }

    fn arrays(&mut self, path: &Pointer, ours: &[Value], theirs: &[Value]) {
        let (each, partners) = (step(path, EACH), partners(ours, theirs));
        for (element, partner) in ours.iter().zip(&partners) {
            self.values(&each, Some(element), partner.map(|index| &theirs[index]));
        }
        let paired: Vec<_> = partners.iter().flatten().collect();
        let gained = theirs.len() > paired.len();
        // Comments and attachments are merged member by member already, in any order.
        if self.set_of(path).is_some_and(|set| set.path == *path) {
            if *path == self.shape.comments.path && !paired.is_empty() {
                self.habits.tried([Habit::OwnIds, Habit::Stamps]);
            }
            if gained {
                self.habits.saw(Habit::Reacts, format!("it adds to {path}"));
            }
            return;
        }

        let sorted = !paired.is_sorted();
        self.habits.tried(can_be_sorted(ours).then_some(Habit::SortsArrays));
        if sorted {
            self.habits.saw(Habit::SortsArrays, path);
            self.habits.settings.unordered.insert(path.clone());
        }
        if gained {
            self.habits.saw(Habit::AddsFields, format!("elements of {path}"));
        }
        let fills_in = self.habits.added.iter().any(|added| each.covers(added));
        match key_of(ours, theirs, &partners) {
            Some(key) if sorted || gained || fills_in => drop(self.habits.settings.keyed.insert(path.clone(), key)),
            None if gained => drop(self.habits.settings.perhaps_owned.insert(path.clone())),
            _ => {}
        }
    }

    fn added(&mut self, path: &Pointer) {
        match self.set_of(path) {
            _ if *path == self.shape.status => self.habits.saw(Habit::Reacts, "it sets the status"),
            _ if self.is_read_by_protocol(path) => self.habits.saw(Habit::AddsFields, path),
            Some(set) if field_of_member(set, path) == set.id => self.habits.saw(Habit::OwnIds, path),
            Some(_) => self.habits.saw(Habit::Stamps, path),
            None => {
                self.habits.saw(Habit::AddsFields, path);
                self.habits.added.insert(path.clone());
                // An array is written as one value, so a field that the master adds there would overrule each write.
                let (settings, in_array) = (&mut self.habits.settings, path.keys().iter().any(|key| key == EACH));
                if in_array { &mut settings.master_owned } else { &mut settings.perhaps_owned }.insert(path.clone());
            }
        }
    }

    fn altered(&mut self, path: &Pointer, ours: &Value, theirs: Option<&Value>) {
        match (self.set_of(path), theirs.filter(|theirs| !theirs.is_null())) {
            (Some(set), _) if field_of_member(set, path) == set.id => self.habits.saw(Habit::OwnIds, path),
            (Some(set), _) if set.is_stamp(&field_of_member(set, path)) => self.habits.saw(Habit::Stamps, path),
            (None, Some(theirs)) if *path == self.shape.status => {
                let [from, to] = [ours, theirs].map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
                self.habits.saw(Habit::Reacts, format!("{from} became {to}"));
                self.habits.settings.advances.entry(from).or_default().insert(to);
            }
            // We sent back its own value, and it has set a new one.
            (None, _) if self.habits.is_added(path) => drop(self.habits.settings.master_owned.insert(path.clone())),
            (_, Some(_)) => {
                self.habits.saw(Habit::AltersValues, format!("{path} is changed"));
                if !self.is_read_by_protocol(path) {
                    self.habits.settings.perhaps_owned.insert(path.clone());
                }
            }
            (_, None) => self.habits.saw(Habit::AltersValues, format!("{path} is dropped")),
        }
    }

    /// No setting may take in such a place.
    fn is_read_by_protocol(&self, path: &Pointer) -> bool {
        let Shape { status, task_type, connection, comments, attachments, .. } = self.shape;
        [status, task_type, &comments.path, &attachments.path]
            .into_iter()
            .chain(connection)
            .any(|place| path.covers(place))
    }

    fn set_of(&self, path: &Pointer) -> Option<&'a SetShape> {
        [&self.shape.comments, &self.shape.attachments].into_iter().find(|set| set.path.covers(path))
    }
}

/// The habit that this value gives a master the chance to show.
fn invited_habit(value: &Value) -> Option<Habit> {
    match value {
        Value::Null => Some(Habit::DropsNulls),
        Value::Number(number) if number.as_str().contains('.') => Some(Habit::RespellsNumbers),
        Value::String(text) if is_instant(text) => Some(Habit::RespellsInstants),
        Value::String(text) if text.trim() != text => Some(Habit::RespellsText),
        _ => None,
    }
}

fn respelling(ours: &Value) -> Habit {
    match ours {
        Value::Number(_) => Habit::RespellsNumbers,
        Value::String(text) if is_instant(text) => Habit::RespellsInstants,
        _ => Habit::RespellsText,
    }
}

/// Whether the connector takes the two for one value without any setting.
fn alike(ours: &Value, theirs: &Value) -> bool {
    Compare::default().same(&Pointer::default(), Some(ours), Some(theirs))
}

/// For each of our elements, the index of the master's that is most like it.
fn partners(ours: &[Value], theirs: &[Value]) -> Vec<Option<usize>> {
    if ours.len().max(theirs.len()) > MAX_PAIRED_BY_LIKENESS {
        return (0..ours.len()).map(|index| (index < theirs.len()).then_some(index)).collect();
    }
    let mut pairs: Vec<_> = (0..ours.len()).flat_map(|a| (0..theirs.len()).map(move |b| (a, b))).collect();
    pairs.sort_by_cached_key(|&(a, b)| (Reverse(likeness(&ours[a], &theirs[b])), a.abs_diff(b)));
    let (mut partners, mut taken) = (vec![None; ours.len()], BTreeSet::new());
    for (a, b) in pairs {
        if partners[a].is_none() && taken.insert(b) {
            partners[a] = Some(b);
        }
    }
    partners
}

/// How many of our values the master's element holds.
fn likeness(ours: &Value, theirs: &Value) -> usize {
    match ours {
        Value::Object(fields) => fields.iter().map(|(key, field)| likeness(field, &theirs[key])).sum(),
        _ => alike(ours, theirs).into(),
    }
}

/// A field that is named like an id, differs between our elements, and comes back with each.
fn key_of(ours: &[Value], theirs: &[Value], partners: &[Option<usize>]) -> Option<Pointer> {
    let is_key = |name: &&String| {
        let kept = |(element, partner): (&Value, &Option<usize>)| {
            !element[name].is_null() && partner.is_some_and(|index| theirs[index][name] == element[name])
        };
        let values: BTreeSet<_> = ours.iter().map(|element| canonical(&element[name])).collect();
        values.len() == ours.len() && ours.iter().zip(partners).all(kept)
    };
    let names = ours.first()?.as_object()?.keys();
    let ids = names.filter(|name| name.eq_ignore_ascii_case("id") || name.ends_with("Id") || name.ends_with("_id"));
    ids.filter(is_key).min_by_key(|name| name.len()).map(|name| Pointer::new([name]))
}

/// What follows the set's own path and [`EACH`].
fn field_of_member(set: &SetShape, path: &Pointer) -> Pointer {
    Pointer::new(path.keys().iter().skip(set.path.keys().len() + 1))
}

fn step(path: &Pointer, key: &str) -> Pointer {
    Pointer::new([path.keys(), &[key.to_owned()]].concat())
}
