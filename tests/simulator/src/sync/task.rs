//! The simulated task, and the edits that backends make to it.

use fastrand::Rng;
use serde_json::{Value, json};

use super::habits::{Habits, Nulls};
use super::party::Side;

/// Every place that holds one value. A missing value reads as `null`.
pub const FIELDS: [&[&str]; 7] =
    [&["status"], &["crew"], &["note"], &["date"], &["ports"], &["site", "x"], &["site", "y"]];
pub const STATUS: usize = 0;
pub const NOTE: usize = 2;
const DATE: usize = 3;
const PORTS: usize = 4;
pub const SETS: [&str; 2] = ["comments", "attachments"];

pub const FINAL_STATUS: &str = "DELIVERED";
/// For a master that enforces them. An edit picks a status without regard to these.
pub const TRANSITIONS: [(&str, &[&str]); 4] = [
    ("NEW", &["PLANNED", "ON_HOLD"]),
    ("PLANNED", &["NEW", "STARTED", "ON_HOLD"]),
    ("STARTED", &["PLANNED", "ON_HOLD", FINAL_STATUS]),
    ("ON_HOLD", &["NEW", "PLANNED", "STARTED"]),
];
/// A master that refuses takes no value that starts with this.
pub const BAD: &str = "bad";

pub fn first_version() -> Value {
    json!({"DHid": "DH1", "taskType": "FTTH", "status": "NEW", "crew": "none", "site": {"x": "0"}, "comments": []})
}

pub fn field(task: &Value, field: usize) -> &Value {
    FIELDS[field].iter().fold(task, |value, key| &value[key])
}

pub fn set_field(task: &mut Value, field: usize, value: Value) {
    let (key, parents) = FIELDS[field].split_last().expect("a field has a key");
    let parent = parents.iter().fold(task, |value, key| &mut value[key]);
    if !value.is_null() {
        parent[key] = value;
    } else if let Some(members) = parent.as_object_mut() {
        members.shift_remove(*key);
    } else {
        *parent = json!({});
    }
}

/// Which fields an edit touches. To remove an object touches all that could be in it.
pub fn touched(before: &Value, after: &Value) -> [bool; FIELDS.len()] {
    std::array::from_fn(|index| {
        let outermost = FIELDS[index][0];
        let [old, new] = [before, after].map(|task| FIELDS[index].iter().try_fold(task, |value, key| value.get(key)));
        old != new || (after[outermost].is_null() && !before[outermost].is_null())
    })
}

pub fn members<'a>(task: &'a Value, set: &str) -> &'a [Value] {
    task[set].as_array().map_or(&[], Vec::as_slice)
}

/// The numbers of a set's members. They are read from the text, since a master may replace the id.
pub fn numbers(task: &Value, set: &str) -> impl Iterator<Item = u64> {
    members(task, set).iter().filter_map(number)
}

pub fn number(member: &Value) -> Option<u64> {
    member["text"].as_str()?.trim_end().parse().ok()
}

/// The task on one short line.
pub fn outline(task: &Value) -> String {
    let present = (0..FIELDS.len()).filter(|index| !field(task, *index).is_null());
    let fields = present.map(|index| format!("{}={}", FIELDS[index].join("/"), field(task, index)).replace('"', ""));
    let filled = SETS.iter().filter(|set| !members(task, set).is_empty());
    let sets = filled.map(|set| format!("{set}={:?}", numbers(task, set).collect::<Vec<_>>()));
    let empty_site = (task["site"] == json!({})).then(|| "site={}".to_owned());
    format!("{{{}}}", fields.chain(empty_site).chain(sets).collect::<Vec<_>>().join(" "))
}

/// Makes up edits for both backends.
pub struct Editor {
    rng: Rng,
    habits: Habits,
    serial: u64,
    /// Values that a field has had, since a return to one is the hardest edit to notice.
    earlier: [Vec<Value>; FIELDS.len()],
}

impl Editor {
    pub fn new(rng: Rng, habits: Habits) -> Self {
        Self { rng, habits, serial: 0, earlier: Default::default() }
    }

    /// Makes one to three changes.
    pub fn edit(&mut self, side: Side, task: &mut Value) {
        for _ in 0..[1, 1, 1, 2, 2, 3][self.rng.usize(..6)] {
            self.serial += 1;
            let id = self.serial;
            match self.rng.u8(..100) {
                0..22 => {
                    let created = format!("2026-01-01T00:{:02}:{:02}Z", id / 60, id % 60);
                    let mut comment = json!({"id": id, "created": created, "text": id.to_string()});
                    if side == Side::Follower && self.habits.stamps && self.rng.bool() {
                        comment = json!({"text": format!("{id} "), "author": "crew"});
                    }
                    add(task, SETS[0], comment);
                }
                22..28 => add(task, SETS[1], json!({"id": id, "text": id.to_string()})),
                28..30 => task[FIELDS[STATUS][0]] = FINAL_STATUS.into(),
                30..48 => task[FIELDS[STATUS][0]] = TRANSITIONS[self.rng.usize(..TRANSITIONS.len())].0.into(),
                48..50 => drop(task.as_object_mut().and_then(|members| members.shift_remove("site"))),
                _ => self.change_field(side, task),
            }
        }
    }

    fn change_field(&mut self, side: Side, task: &mut Value) {
        let index = self.rng.usize(STATUS + 1..FIELDS.len());
        let (earlier, serial) = (&mut self.earlier[index], self.serial);
        let value = match (self.rng.u8(..100), side) {
            (0..15, _) if !earlier.is_empty() => earlier[self.rng.usize(..earlier.len())].clone(),
            (15..22, _) => Value::Null,
            _ if index == PORTS => json!([serial]),
            (22..34, Side::Follower) => format!("{BAD}{serial}").into(),
            (_, Side::Follower) => format!("f{serial}").into(),
            (_, Side::Master) => format!("m{serial}").into(),
        };
        earlier.extend(Some(field(task, index)).filter(|value| !is_bad(value)).cloned());
        let value = if self.habits.respells { self.misspelled(side, index, value) } else { value };
        if value.is_null() && self.habits.nulls != Nulls::Kept && self.rng.bool() {
            FIELDS[index].iter().fold(task, |object, key| &mut object[key]).take();
        } else {
            set_field(task, index, value);
        }
    }

    /// Gives a new value a spelling that the master will not keep.
    fn misspelled(&mut self, side: Side, index: usize, value: Value) -> Value {
        let serial = self.serial;
        match value.as_str() {
            _ if value == json!([serial]) => json!([serial + 100, serial]),
            Some(text) if !text.ends_with(&serial.to_string()) || is_bad(&value) => value,
            Some(_) if index == DATE => {
                // The same clock time in another zone is another instant, so both sides draw from a few.
                let zone = if side == Side::Follower || self.rng.bool() { "+01:00" } else { "Z" };
                format!("2026-03-04T09:0{}:00{zone}", self.rng.u8(..4)).into()
            }
            Some(text) if self.rng.bool() => format!("{text} \r\n").into(),
            _ => value,
        }
    }
}

pub fn is_bad(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(BAD))
}

pub fn add(task: &mut Value, set: &str, member: Value) {
    match task[set].as_array_mut() {
        Some(members) => members.push(member),
        None => task[set] = json!([member]),
    }
}
