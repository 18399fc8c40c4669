//! The file of an adoption, or a list of orders: CSV, as a spreadsheet saves it.
//!
//! A row that is misread can cost a second order. So whatever could mean two things is a fault, and one fault stops
//! the whole file.

use std::collections::HashMap;
use std::fmt;

use equitri_protocol::delivery::MAX_REFERENCE_BYTES;
use equitri_protocol::job::{AdoptionRow, FailedRow};
use equitri_protocol::{Id, TaskKey};
use equitri_store::jobs::MAX_ROWS;

use super::spreadsheet::{as_text, from_text, is_placeholder, is_reformatted, is_rounded};

/// What the gateway passes on to a function.
pub const MAX_FILE_BYTES: usize = 4_000_000;
const SEPARATORS: [u8; 4] = *b";,\t|";
const COLUMNS: [&str; 5] = ["link", "orgId", "taskId", "reference", "item"];
/// The header is looked for in this many rows.
const MAX_TITLE_ROWS: usize = 100;
const MAX_FAULTS_SHOWN: usize = 20;
const MAX_CHARS_SHOWN: usize = 40;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileFaults(pub Vec<RowFault>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowFault {
    /// As a spreadsheet numbers it. `None` for a fault of the whole file.
    pub row: Option<usize>,
    /// It goes on from the row's name.
    pub problem: String,
}

/// A row of a list of the orders that a target has.
pub(crate) struct ListedOrder {
    pub row: usize,
    /// The order's key, or its task's id.
    pub name: String,
    pub reference: String,
}

struct Line {
    number: usize,
    cells: Vec<String>,
    /// For each cell, whether it was marked as text, and so is meant as it stands.
    is_marked: Vec<bool>,
    /// A quotation mark has swallowed the rows after it.
    is_unclosed: bool,
}

struct Header {
    /// The place of each of [`COLUMNS`].
    places: [Option<usize>; 5],
    width: usize,
}

pub fn read(bytes: &[u8]) -> Result<Vec<AdoptionRow>, FileFaults> {
    let text = text_of(bytes)?;
    let has_header = |separator: &u8| lines(&text, *separator).take(MAX_TITLE_ROWS).any(|line| line.is_header());
    let missing = || "the file has no row that names the columns link, orgId and taskId".to_owned();
    let mut lines = lines(&text, SEPARATORS.into_iter().find(has_header).ok_or_else(missing)?);
    let names = lines.find(Line::is_header).ok_or_else(missing)?;
    let header = Header::of(&names)?;

    let (mut rows, mut faults, mut seen) = (Vec::<AdoptionRow>::new(), Vec::new(), HashMap::new());
    // Two exports that are pasted together have the header twice.
    for line in lines.filter(|line| line.cells != names.cells && line.cells.iter().any(|cell| !cell.is_empty())) {
        if rows.len() + faults.len() == MAX_ROWS {
            return Err(format!("the file has more than {MAX_ROWS} rows: split it").into());
        }
        match header.read(&line) {
            Err(fault) => faults.push(RowFault::new(line.number, fault)),
            Ok(row) => match rows.get(*seen.entry((row.task.clone(), row.item.clone())).or_insert(rows.len())) {
                None => rows.push(row),
                Some(first) if first.reference == row.reference => {}
                Some(first) => faults
                    .push(RowFault::new(row.row, format!("has the task of row {}, with another reference", first.row))),
            },
        }
    }
    FileFaults::check(faults)?;
    if rows.is_empty() { Err("the file has no rows under its header".to_owned().into()) } else { Ok(rows) }
}

/// Each row has a key or a task's id, and then a reference. With other columns, a header has to name those two.
pub(crate) fn read_orders(bytes: &[u8]) -> Result<Vec<ListedOrder>, FileFaults> {
    let text = text_of(bytes)?;
    let filled = |separator| lines(&text, separator).filter(|line| line.cells.iter().any(|cell| !cell.is_empty()));
    let columns = |line: &Line| {
        let name = line.places_of("key").pop().or_else(|| line.places_of("taskId").pop());
        Some((line.number, [name?, line.places_of("reference").pop()?]))
    };
    let by_header = |separator| Some((separator, filled(separator).take(MAX_TITLE_ROWS).find_map(|it| columns(&it))?));
    let bare = |separator| filled(separator).all(|line| line.cells.len() == 2).then_some((separator, (0, [0, 1])));
    let layout = SEPARATORS.into_iter().find_map(by_header).or_else(|| b"\t;,| ".iter().copied().find_map(bare));
    let unfit = || {
        "each row needs two cells: a key or a task's id, and then the reference. With more, name the columns key and reference".to_owned()
    };
    let (separator, (header, places)) = layout.ok_or_else(unfit)?;

    let (mut rows, mut faults) = (Vec::new(), Vec::new());
    for line in filled(separator).filter(|line| line.number > header).take(MAX_ROWS) {
        let cell = |(place, column): (usize, &str)| {
            let text =
                line.cells.get(place).filter(|text| !text.is_empty()).ok_or_else(|| format!("has no {column}"))?;
            check(column, text, line.is_marked[place]).map(|()| text.clone())
        };
        match [(places[0], "key"), (places[1], "reference")].map(cell) {
            [Ok(name), Ok(reference)] => rows.push(ListedOrder { row: line.number, name, reference }),
            [Err(fault), _] | [_, Err(fault)] => faults.push(RowFault::new(line.number, fault)),
        }
    }
    FileFaults::check(faults)?;
    if rows.is_empty() { Err("the list has no rows".to_owned().into()) } else { Ok(rows) }
}

/// A file that [`read`] takes once its rows are corrected. It begins with the mark by which a spreadsheet knows UTF-8.
pub fn write_failures(failures: &[FailedRow]) -> Vec<u8> {
    let cells = |FailedRow { row, task, cause, reference, item, .. }: &FailedRow| {
        let ids = [&task.link, &task.org_id, &task.task_id].map(ToString::to_string);
        let rest = [reference.clone(), item.clone(), row.map(|row| row.to_string()), Some(cause.clone())];
        Vec::from_iter(ids.into_iter().chain(rest.map(Option::unwrap_or_default)).map(|it| as_text(&it).into_owned()))
    };
    let header = Vec::from_iter(COLUMNS.into_iter().chain(["row", "cause"]).map(str::to_owned));
    let mut writer = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    for row in std::iter::once(header).chain(failures.iter().map(cells)) {
        writer.write_record(row).expect("the rows have one width, and go to memory");
    }
    writer.into_inner().expect("the rows go to memory")
}

fn text_of(bytes: &[u8]) -> Result<String, String> {
    if bytes.starts_with(b"PK\x03\x04") {
        return Err("the file is a workbook: save it as \"CSV UTF-8\"".to_owned());
    }
    Ok(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// For a target at which each order is one task's.
pub(super) fn check_references(rows: &[AdoptionRow]) -> Result<(), FileFaults> {
    let (mut first_with, mut faults) = (HashMap::new(), Vec::new());
    for row in rows.iter().filter(|row| row.reference.is_some()) {
        let first = *first_with.entry(&row.reference).or_insert(row);
        if first.task != row.task {
            faults.push(RowFault::new(row.row, format!("has the reference of row {}, for another task", first.row)));
        }
    }
    FileFaults::check(faults)
}

/// `text` has no line end but `\n`.
fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut record, mut number) = (csv::StringRecord::new(), 0);
    std::iter::from_fn(move || {
        let start = reader.position().byte() as usize;
        // Text in memory can only end.
        reader.read_record(&mut record).ok().filter(|has_more| *has_more)?;
        let raw = text.get(start..reader.position().byte() as usize)?;
        // The reader passes over empty lines, which a spreadsheet counts.
        number += 1 + raw.len() - raw.trim_start_matches('\n').len();
        let is_unclosed = record.iter().any(|cell| cell.contains('\n')) && raw.matches('"').count() % 2 == 1;
        let trimmed = record.iter().map(|cell| cell.trim_matches(is_blank));
        let (cells, is_marked) = trimmed.map(|cell| (from_text(cell).to_owned(), from_text(cell) != cell)).unzip();
        Some(Line { number, cells, is_marked, is_unclosed })
    })
}

/// Text that is copied from a web page brings invisible characters with it.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

impl Line {
    fn is_header(&self) -> bool {
        COLUMNS[..3].iter().all(|name| !self.places_of(name).is_empty())
    }

    /// `Task ID` and `task_id` are `taskId` too.
    fn places_of(&self, name: &str) -> Vec<usize> {
        let plain = |cell: &str| cell.replace([' ', '\u{a0}', '_', '-', '\n'], "");
        (0..self.cells.len()).filter(|place| plain(&self.cells[*place]).eq_ignore_ascii_case(name)).collect()
    }
}

impl Header {
    fn of(names: &Line) -> Result<Self, String> {
        let mut places = [None; 5];
        for (place, name) in places.iter_mut().zip(COLUMNS) {
            match names.places_of(name)[..] {
                [] => {}
                [only] => *place = Some(only),
                _ => return Err(format!("row {} names the column {name} twice", names.number)),
            }
        }
        let has_others = names.cells.iter().filter(|name| !name.is_empty()).count() > places.iter().flatten().count();
        if has_others && places[3].is_none() {
            return Err(format!(
                "row {} names no column reference, so every task would get an order: rename the column that has the \
                 orders' numbers, or add an empty one",
                names.number
            ));
        }
        Ok(Self { places, width: names.cells.len() })
    }

    fn read(&self, line: &Line) -> Result<AdoptionRow, String> {
        if line.is_unclosed {
            return Err("has a quotation mark that is never closed".to_owned());
        }
        if line.cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(
                "has more cells than the header: put a value that holds the separator in quotation marks".to_owned()
            );
        }
        let cell = |column: usize| {
            let text = self.places[column].and_then(|place| line.cells.get(place)).filter(|text| !text.is_empty());
            let is_marked = self.places[column].and_then(|place| line.is_marked.get(place)) == Some(&true);
            text.map(|text| check(COLUMNS[column], text, is_marked).map(|()| text.clone())).transpose()
        };
        let id = |column: usize| {
            let text = cell(column)?.ok_or_else(|| format!("has no {}", COLUMNS[column]))?;
            Id::try_from(text.clone())
                .map_err(|error| format!("has the {} {}, which {error}", COLUMNS[column], quoted(&text)))
        };
        let task = TaskKey { link: id(0)?, org_id: id(1)?, task_id: id(2)? };
        Ok(AdoptionRow { row: line.number, task, reference: cell(3)?, item: cell(4)? })
    }
}

fn check(column: &str, text: &str, is_marked: bool) -> Result<(), String> {
    let problem = match () {
        () if text.contains(char::REPLACEMENT_CHARACTER) => "is not UTF-8: save the file as \"CSV UTF-8\"",
        () if text.len() > MAX_REFERENCE_BYTES => "is too long",
        () if text.contains(char::is_control) => "holds a line break or another control character",
        () if is_rounded(text) => {
            "is a number that a spreadsheet has rounded: format the column as text, and fill it again"
        }
        () if !is_marked && is_reformatted(text) => {
            "is ambiguous, since a spreadsheet writes a whole number so: write it as it was, or put ' before it if this \
             is how it is spelled"
        }
        () if column == "reference" && is_placeholder(text) => "names no order: leave the cell empty if there is none",
        () => return Ok(()),
    };
    Err(format!("has the {column} {}, which {problem}", quoted(text)))
}

fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(MAX_CHARS_SHOWN).collect::<String>())
}

impl RowFault {
    pub(crate) fn new(row: usize, problem: impl Into<String>) -> Self {
        Self { row: Some(row), problem: problem.into() }
    }
}

impl FileFaults {
    pub(crate) fn check(faults: Vec<RowFault>) -> Result<(), Self> {
        if faults.is_empty() { Ok(()) } else { Err(Self(faults)) }
    }
}

impl From<String> for FileFaults {
    fn from(fault: String) -> Self {
        Self(vec![RowFault { row: None, problem: fault }])
    }
}

impl fmt::Display for FileFaults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, rest) = self.0.split_at(self.0.len().min(MAX_FAULTS_SHOWN));
        let sentence =
            |it: &RowFault| it.row.map_or_else(|| it.problem.clone(), |row| format!("row {row} {}", it.problem));
        f.write_str(&Vec::from_iter(shown.iter().map(sentence)).join("; "))?;
        if rest.is_empty() { Ok(()) } else { write!(f, "; and {} more", rest.len()) }
    }
}
