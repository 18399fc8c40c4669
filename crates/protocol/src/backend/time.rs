//! Dates and times, as a task has them and as a backend writes them.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::{Offset, TimeZone};
use serde::Serialize;
use serde_json::Value;

use super::spelled;
use crate::Timestamp;
use crate::history::clip;

const MAX_QUOTED_CHARS: usize = 80;
/// The two formats that are numbers: the time since 1970.
const SECONDS: &str = "seconds";
const MILLISECONDS: &str = "milliseconds";
/// A count since 1970 that is larger than this is one of milliseconds.
const MOST_SECONDS: i64 = 100_000_000_000;

/// How a backend writes a time. The default is ISO 8601.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TimeFormat {
    /// As for `strftime`; or `seconds` or `milliseconds`.
    pub format: Option<String>,
    /// That of a time which has no offset.
    pub zone: Option<String>,
}

/// A date or a time, with as much as its text has said.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moment {
    pub date: Date,
    pub time: Option<Time>,
    pub offset: Option<Offset>,
}

impl TimeFormat {
    pub fn new(format: &str, zone: &str) -> Self {
        Self { format: Some(format.to_owned()), zone: Some(zone.to_owned()) }
    }

    /// An ISO 8601 date or time in this format. One without an offset is taken to be in the zone already.
    pub fn write(&self, time: &str) -> Result<Value, String> {
        let moment = Moment::iso(time).ok_or_else(|| format!("{} is not an ISO 8601 date or time", quoted(time)))?;
        let zone = self.zone()?.or(moment.offset.map(TimeZone::fixed)).unwrap_or(TimeZone::UTC);
        let instant = moment.instant(&zone).ok_or_else(|| format!("{} is out of range", quoted(time)))?;
        Ok(match self.format.as_deref() {
            None => {
                format!("{:.0}", instant.display_with_offset(zone.to_offset(instant))).replace("+00:00", "Z").into()
            }
            Some(SECONDS) => instant.as_second().into(),
            Some(MILLISECONDS) => instant.as_millisecond().into(),
            Some(format) => strtime::format(format, &instant.to_zoned_datetime(zone))
                .map_err(|error| format!("the format {} cannot be used: {error}", quoted(format)))?
                .into(),
        })
    }

    /// The way back: a text in exactly this format as an ISO 8601 time, with the zone's offset.
    pub fn read(&self, text: &str) -> Result<String, String> {
        let zone = self.zone()?.unwrap_or(TimeZone::UTC);
        let instant = self.in_format(text).and_then(|moment| moment.instant(&zone)).ok_or_else(|| self.unfit(text))?;
        Ok(instant.display_with_offset(zone.to_offset(instant)).to_string())
    }

    /// Says what is wrong with the format or the zone.
    pub fn check(&self) -> Result<(), String> {
        let sample = self.write("2026-03-04T09:27Z")?;
        let has_hour = self.format.as_deref().is_some_and(|format| format.contains("%H"));
        match self.moment(&sample) {
            Some(Moment { time: Some(_), offset: None, .. }) if self.zone.is_none() => {
                Err("the format has an hour and no offset, so it needs a zone".to_owned())
            }
            Some(_) if has_hour && self.stamp(&sample).is_none_or(|it| it.seconds() % 3600 != 27 * 60) => {
                Err("the format loses the minute, which is %M".to_owned())
            }
            Some(_) => Ok(()),
            None => Err("the format leaves out the year, the month or the day".to_owned()),
        }
    }

    /// The time of a record's last save. `None` also in the hour that comes twice in autumn, which gives no order.
    pub fn stamp(&self, value: &Value) -> Option<Timestamp> {
        let count = || match spelled(value).parse::<f64>().ok()? {
            count if count.fract() == 0.0 => Moment::since_1970(count as i64, None),
            seconds => Moment::since_1970((seconds * 1000.0) as i64, Some(MILLISECONDS)),
        };
        let (moment, zone) = (self.moment(value).or_else(count)?, self.zone().ok()?.unwrap_or(TimeZone::UTC));
        if moment.offset.is_none() && zone.to_ambiguous_timestamp(moment.civil()).is_ambiguous() {
            return None;
        }
        Some(Timestamp::from_millis(moment.instant(&zone)?.as_millisecond().try_into().ok()?))
    }

    /// A backend may show a time in ISO 8601 although it takes another format.
    pub(super) fn moment(&self, value: &Value) -> Option<Moment> {
        if value.is_object() {
            return Moment::from_parts(value);
        }
        let text = spelled(value);
        let from_dot_net = || Moment::since_1970(dot_net_milliseconds(&text)?, Some(MILLISECONDS));
        self.in_format(text.trim()).or_else(|| Moment::iso(&text)).or_else(from_dot_net)
    }

    /// Whether it is a number since 1970.
    pub(super) fn is_count(&self) -> bool {
        self.format.as_deref().is_some_and(|format| [SECONDS, MILLISECONDS].contains(&format))
    }

    pub fn zone(&self) -> Result<Option<TimeZone>, String> {
        let unknown = |name| format!("{} is not a time zone, such as Europe/Amsterdam", quoted(name));
        self.zone.as_deref().map(|name| TimeZone::get(name).map_err(|_| unknown(name))).transpose()
    }

    pub(super) fn unfit(&self, text: &str) -> String {
        format!("{} is no time of the form {}", quoted(text), quoted(self.format.as_deref().unwrap_or("ISO 8601")))
    }

    fn in_format(&self, text: &str) -> Option<Moment> {
        let format = self.format.as_deref()?;
        if self.is_count() {
            return Moment::since_1970(text.parse().ok()?, Some(format));
        }
        let fields = strtime::parse(format, text).ok()?;
        if let Some(instant) = fields.timestamp() {
            return Some(Moment::at(instant, Offset::UTC));
        }
        let time = fields.hour().and_then(|_| fields.to_time().ok());
        Some(Moment { date: fields.to_date().ok()?, time, offset: fields.offset() })
    }
}

impl Moment {
    pub fn iso(text: &str) -> Option<Self> {
        // ISO 8601 also allows `20260304`, but in a record that is more likely an order's number.
        let text = Some(text.trim()).filter(|text| text.as_bytes().get(4) == Some(&b'-'))?;
        let pieces = Pieces::parse(text).ok()?;
        Some(Self {
            date: pieces.date(),
            time: pieces.time(),
            offset: pieces.offset().map(|it| it.to_numeric_offset()),
        })
    }

    pub fn at(instant: jiff::Timestamp, offset: Offset) -> Self {
        let civil = offset.to_datetime(instant);
        Self { date: civil.date(), time: Some(civil.time()), offset: Some(offset) }
    }

    /// Whether it names a day alone. Many systems show that as its first second, and some as its last.
    pub fn is_day(&self) -> bool {
        self.time.is_none_or(|time| time == Time::midnight() || time == Time::constant(23, 59, 59, 0))
    }

    /// Of an hour that comes twice it takes the first. A time in an hour that is skipped moves on by that hour.
    pub fn instant(&self, zone: &TimeZone) -> Option<jiff::Timestamp> {
        self.offset.map_or_else(|| zone.to_timestamp(self.civil()), |offset| offset.to_timestamp(self.civil())).ok()
    }

    /// As a clock in the zone shows it.
    pub fn in_zone(self, zone: Option<&TimeZone>) -> Self {
        let placed = zone.filter(|_| self.time.is_some()).and_then(|zone| Some((self.instant(zone)?, zone)));
        placed.map_or(self, |(instant, zone)| Self::at(instant, zone.to_offset(instant)))
    }

    /// In ISO 8601, written as `model` is: in UTC, with an offset, or with none.
    pub fn spelled_like(self, model: &str) -> String {
        let model = Pieces::parse(model.trim()).ok().filter(|model| model.time().is_some());
        match (self.time, self.offset, model.map(|model| model.offset())) {
            (None, ..) => self.date.to_string(),
            (_, None, _) | (.., Some(None)) => self.civil().to_string(),
            (_, Some(offset), model) => match offset.to_timestamp(self.civil()) {
                Ok(instant) if offset.is_zero() || matches!(model, Some(Some(PiecesOffset::Zulu))) => {
                    instant.to_string()
                }
                Ok(instant) => instant.display_with_offset(offset).to_string(),
                Err(_) => self.civil().to_string(),
            },
        }
    }

    pub fn civil(&self) -> DateTime {
        self.date.to_datetime(self.time.unwrap_or(Time::midnight()))
    }

    /// From an object such as `{"year": 2026, "month": 3, "day": 4}`, which may have the hour too.
    fn from_parts(parts: &Value) -> Option<Self> {
        let part = |name: &str| i8::try_from(parts[name].as_i64()?).ok();
        let date = Date::new(parts["year"].as_i64()?.try_into().ok()?, part("month")?, part("day")?).ok()?;
        let time = |hour| Time::new(hour, part("minute").unwrap_or(0), part("second").unwrap_or(0), 0).ok();
        Some(Self { date, time: part("hour").and_then(time), offset: None })
    }

    fn since_1970(count: i64, unit: Option<&str>) -> Option<Self> {
        let is_milliseconds = unit.map_or(count > MOST_SECONDS, |unit| unit == MILLISECONDS);
        let instant =
            jiff::Timestamp::from_millisecond(if is_milliseconds { count } else { count.checked_mul(1000)? });
        Some(Self::at(instant.ok()?, Offset::UTC))
    }
}

/// Whether it is one of the dates that stand for "none" where a column cannot be empty, in whatever format.
pub(super) fn is_placeholder(text: &str) -> bool {
    if !text.chars().all(|c| c.is_ascii_digit() || "-./:TZ+ ".contains(c)) {
        return dot_net_milliseconds(text).is_some_and(|milliseconds| milliseconds <= 0);
    }
    let mut groups = text.trim().split(|c: char| !c.is_ascii_digit());
    let mut date = [(); 3].map(|()| groups.next().unwrap_or_default());
    date.sort_by_key(|group| (group.len(), *group));
    let ([first, second, year], days) = (date.map(|group| group.parse::<u32>().ok()), [(1, 1), (12, 30), (12, 31)]);
    match (first.zip(second), year.filter(|_| date[2].len() == 4)) {
        (Some((0, 0)), Some(0)) | (Some((1, 1)), Some(1970)) => true,
        (Some(day), Some(0 | 1 | 1752 | 1753 | 1899 | 1900 | 9999)) => days.contains(&day),
        _ => false,
    }
}

/// Of a time that is written as `/Date(1772614800000)/`.
fn dot_net_milliseconds(text: &str) -> Option<i64> {
    text.strip_prefix("/Date(")?.split([')', '+']).next()?.parse().ok()
}

fn quoted(text: &str) -> String {
    format!("{:?}", clip(text, MAX_QUOTED_CHARS))
}
