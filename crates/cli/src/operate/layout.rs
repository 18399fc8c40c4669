//! The API's JSON as tables and as labelled values.

use equitri_engine::MAX_COUNTED;
use serde_json::Value;

use crate::terminal::printable;

/// A longer cell pushes its own row along, and does not widen every other.
const MAX_COLUMN_WIDTH: usize = 80;

pub const FAULTY_ROWS: &[Field] = &[Field("row", Source::Member("row")), Field("problem", Source::Member("problem"))];

/// A heading or a label, and where an item's value for it comes from.
pub struct Field(pub &'static str, pub Source);

pub enum Source {
    Member(&'static str),
    /// A member that is a time, shown to the second.
    Time(&'static str),
    /// A member that the API counts only up to a limit.
    Counted(&'static str),
    /// `link/orgId/taskId`, as the commands take it.
    Task,
    Made(fn(&Value) -> String),
}

/// One row for each item.
pub fn table(items: &[Value], columns: &[Field]) -> Vec<String> {
    let headings = columns.iter().map(|Field(heading, _)| heading.to_uppercase()).collect();
    let cell = |text: String| if text.is_empty() { "-".to_owned() } else { text };
    let row = |item| columns.iter().map(|Field(_, source)| cell(source.of(item))).collect();
    align(std::iter::once(headings).chain(items.iter().map(row)).collect())
}

/// One line for each field that has a value.
pub fn details(item: &Value, fields: &[Field]) -> Vec<String> {
    let lines = fields.iter().map(|Field(label, source)| vec![(*label).to_owned(), source.of(item)]);
    align(lines.filter(|line| !line[1].is_empty()).collect())
}

/// A table that follows something else, or nothing if it would be empty.
pub fn section(items: &[Value], columns: &[Field]) -> Vec<String> {
    if items.is_empty() { Vec::new() } else { [vec![String::new()], table(items, columns)].concat() }
}

/// Nothing for `null` and `false`.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(false) => String::new(),
        Value::Bool(true) => "yes".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn members(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

impl Source {
    pub fn of(&self, item: &Value) -> String {
        match self {
            Self::Time(name) => {
                let time = text(&item[name]);
                time.split_once('.').map_or_else(|| time.clone(), |(seconds, _)| format!("{seconds}Z"))
            }
            Self::Counted(name) if item[name].as_u64() >= Some(MAX_COUNTED as u64) => format!("{}+", item[name]),
            Self::Member(name) | Self::Counted(name) => text(&item[name]),
            Self::Task => ["link", "orgId", "taskId"].map(|name| text(&item[name])).join("/"),
            Self::Made(make) => make(item),
        }
    }
}

fn align(mut rows: Vec<Vec<String>>) -> Vec<String> {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in &mut rows {
        for (cell, width) in row.iter_mut().zip(&mut widths) {
            // An escape is wider than its character.
            *cell = printable(&cell);
            *width = cell.chars().count().clamp(*width, MAX_COLUMN_WIDTH);
        }
    }
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
