//! Whether a value in a record is only the backend's form of another.

use serde_json::{Number, Value};

use super::text::{gist, without_cut_marks};
use super::time::{Moment, is_placeholder};
use super::{Field, Origin, spelled};
use crate::same;

/// Without an agreement, a shorter start of a text is more likely another value than a cut: `Main Street 1`.
const SHORTEST_UNPROVEN_CUT: usize = 20;
/// Longer lists are compared in their order only.
const MAX_UNORDERED: usize = 50;
/// What a 32-bit float makes of a number is off by less than this share.
const FLOAT_ERROR: f64 = 1e-6;

/// How close a form is to its value. Of several changes together, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// It says the same. It may differ in escaping, markup, white space, or the spelling of a number or a time.
    Same,
    /// Other letter case, a time without its hour, a status that the backend has moved on by itself.
    Adjusted,
    Rounded,
    /// The text lacks its end.
    Cut,
}

impl Field {
    /// `None` unless `shown` is a form of `sent`. Both are in the backend's terms.
    pub fn likeness(&self, sent: &Value, shown: &Value) -> Option<Likeness> {
        if same(sent, shown) {
            return Some(Likeness::Same);
        }
        match (self.is_nothing(sent), self.is_nothing(shown)) {
            (true, true) => return Some(Likeness::Same),
            (true, false) => {
                let is_zero = number(shown) == Some(0.0) || (*sent == false && flag(shown) == Some(false));
                return is_zero.then_some(Likeness::Adjusted);
            }
            (false, true) => return None,
            (false, false) => {}
        }
        match (sent, shown) {
            (Value::Array(sent), Value::Array(shown)) => self.of_lists(sent, shown),
            (Value::Object(sent), Value::Object(_)) => {
                let mut members = sent.iter().map(|(name, member)| self.likeness(member, &shown[name]));
                members.try_fold(Likeness::Adjusted, |worst, likeness| Some(worst.max(likeness?)))
            }
            (Value::String(_), Value::Object(_)) => self.of_times(self.time.moment(sent)?, self.time.moment(shown)?),
            (Value::Array(_) | Value::Object(_), _) | (_, Value::Array(_) | Value::Object(_)) => None,
            _ if self.advances_to(&spelled(sent), &spelled(shown)) => Some(Likeness::Adjusted),
            _ if self.words.is_some() => of_texts(sent, shown).filter(|likeness| *likeness != Likeness::Cut),
            (Value::Bool(_), _) | (_, Value::Bool(_)) => (flag(sent)? == flag(shown)?).then_some(Likeness::Same),
            _ => match (self.time.moment(sent), self.time.moment(shown)) {
                (Some(sent), Some(shown)) => self.of_times(sent, shown),
                _ if sent.is_number() || shown.is_number() => of_numbers(sent, shown),
                _ => of_numbers(sent, shown).or_else(|| of_texts(sent, shown)),
            },
        }
    }

    /// As [`Self::likeness`], for a value that the backend has been sent. Part of a key finds no record, so is no form.
    pub(super) fn proven_likeness(&self, sent: &Value, shown: &Value) -> Option<Likeness> {
        self.likeness(sent, shown).filter(|likeness| self.origin != Origin::Key || *likeness <= Likeness::Adjusted)
    }

    /// Whether a change from one value to the other is no edit.
    pub(super) fn says_the_same(&self, before: &Value, after: &Value) -> bool {
        self.likeness(before, after) == Some(Likeness::Same)
    }

    /// Whether two values for which there is no agreement can be taken to agree. `mapped` is `own` after mapping.
    pub(super) fn agrees_unproven(&self, own: &Value, mapped: &Value, shown: &Value) -> bool {
        self.maps_back_to(own, shown) || self.is_unproven_form(mapped, shown)
    }

    /// As [`Self::likeness`], where we do not know that the backend was sent the value.
    pub(super) fn is_unproven_form(&self, value: &Value, shown: &Value) -> bool {
        let may_be_cut = || self.origin != Origin::Key && spelled(shown).chars().count() >= SHORTEST_UNPROVEN_CUT;
        self.likeness(value, shown).is_some_and(|likeness| likeness != Likeness::Cut || may_be_cut())
    }

    /// Several words of the backend's can stand for one of the peer's.
    pub(super) fn maps_back_to(&self, own: &Value, shown: &Value) -> bool {
        self.words.is_some() && self.to_task(shown, shown, own).is_ok_and(|word| same(&word, own))
    }

    /// Whether it is one of the ways in which a backend shows an empty field.
    pub(super) fn is_nothing(&self, value: &Value) -> bool {
        match value {
            Value::Null | Value::Bool(false) => true,
            value if *value == self.nothing => true,
            value if self.time.is_count() && number(value) == Some(0.0) => true,
            Value::String(text) => is_placeholder(text) || gist(text).is_empty(),
            Value::Array(elements) => elements.is_empty(),
            Value::Object(members) => members.is_empty(),
            Value::Number(_) | Value::Bool(true) => false,
        }
    }

    fn advances_to(&self, sent: &str, shown: &str) -> bool {
        !self.advances.advances.is_empty() && sent != shown && self.advances.advances_to(sent, shown)
    }

    fn of_lists(&self, sent: &[Value], shown: &[Value]) -> Option<Likeness> {
        if sent.len() != shown.len() {
            return None;
        }
        let mut in_order = sent.iter().zip(shown).map(|(sent, shown)| self.likeness(sent, shown));
        in_order.try_fold(Likeness::Same, |worst, likeness| Some(worst.max(likeness?))).or_else(|| {
            // Each level of lists within lists would double the time.
            let is_flat = |element: &Value| match element {
                Value::Object(members) => members.values().all(|it| !it.is_array() && !it.is_object()),
                element => !element.is_array(),
            };
            let mut left = (sent.len() <= MAX_UNORDERED && sent.iter().all(is_flat)).then(|| Vec::from_iter(shown))?;
            for element in sent {
                let is_it = |shown: &&Value| self.likeness(element, shown).is_some_and(|it| it <= Likeness::Adjusted);
                left.swap_remove(left.iter().position(is_it)?);
            }
            Some(Likeness::Adjusted)
        })
    }

    fn of_times(&self, sent: Moment, shown: Moment) -> Option<Likeness> {
        let zone = self.time.zone().ok().flatten();
        let own_zone = shown.offset.filter(|_| sent.offset.is_some()).map(jiff::tz::TimeZone::fixed);
        let [local, shown_local] = [sent, shown].map(|moment| moment.in_zone(zone.as_ref().or(own_zone.as_ref())));
        if local.civil() == shown_local.civil() {
            return Some(Likeness::Same);
        }
        // A backend that knows no zones may keep the hour that it was sent, or that in UTC.
        let readings = [local, sent, sent.in_zone(Some(&jiff::tz::TimeZone::UTC))];
        let is_its_day = |shown: Moment| shown.is_day() && readings.iter().any(|sent| sent.date == shown.date);
        let is_its_minute =
            |sent: &Moment| (0..60).contains(&sent.civil().duration_since(shown_local.civil()).as_secs());
        let candidates = if shown_local.offset.is_some() { &readings[..1] } else { &readings[..] };
        let is_day_with_any_hour = sent.time.is_none() && sent.date == shown_local.date;
        (is_its_day(shown) || is_its_day(shown_local) || candidates.iter().any(is_its_minute) || is_day_with_any_hour)
            .then_some(Likeness::Adjusted)
    }
}

/// A text counts if it is nothing but a number, with a point or a comma.
pub(super) fn as_number(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::String(text) => text.trim().replacen(',', ".", 1).parse().ok(),
        _ => None,
    }
}

pub(super) fn flag(value: &Value) -> Option<bool> {
    match spelled(value).trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" => Some(true),
        "false" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    as_number(value)
        .and_then(|number| number.as_f64())
        .or_else(|| value.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok())
}

fn of_numbers(sent: &Value, shown: &Value) -> Option<Likeness> {
    let (ours, theirs) = (number(sent)?, number(shown)?);
    let exact = as_number(sent).zip(as_number(shown)).map(|(sent, shown)| same(&sent.into(), &shown.into()));
    match exact {
        // Two texts may be versions or codes, of which `1.10` and `1.1` are two.
        Some(true) if sent.is_string() && shown.is_string() => return Some(Likeness::Adjusted),
        Some(true) => return Some(Likeness::Same),
        None => return (ours == theirs).then_some(Likeness::Adjusted),
        Some(false) if ours.fract() == 0.0 => return None,
        Some(false) => {}
    }
    let decimals = as_number(shown)?.as_str().split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let step = 10_f64.powi(-i32::try_from(decimals).ok()?);
    let error = (ours - theirs).abs();
    let is_truncated = error < step && theirs.abs() < ours.abs();
    (error <= step / 2.0 + ours.abs() * FLOAT_ERROR || is_truncated).then_some(Likeness::Rounded)
}

fn of_texts(sent: &Value, shown: &Value) -> Option<Likeness> {
    let (sent, shown) = (gist(&spelled(sent)), gist(&spelled(shown)));
    if sent == shown {
        return Some(Likeness::Same);
    }
    // In capitals, since `ß` becomes `SS`, and never the other way.
    let (sent, shown) = (sent.to_uppercase(), shown.to_uppercase());
    if sent == shown {
        return Some(Likeness::Adjusted);
    }
    let start = without_cut_marks(&shown);
    (!start.is_empty() && sent.starts_with(start)).then_some(Likeness::Cut)
}
