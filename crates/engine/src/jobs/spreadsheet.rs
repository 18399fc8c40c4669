//! What a spreadsheet does to the text in a CSV file, and how a cell is kept from that.

use std::borrow::Cow;

/// A spreadsheet shows longer numbers as `1.23457E+11`, and saves them so.
const MAX_PLAIN_DIGITS: usize = 11;

/// Puts an apostrophe before what a spreadsheet would run as a formula, or rewrite as a number or a date.
pub fn as_text(cell: &str) -> Cow<'_, str> {
    if would_change(cell) { format!("'{cell}").into() } else { cell.into() }
}

/// Undoes [`as_text`], and the `="007"` with which other programs do the same.
pub fn from_text(cell: &str) -> &str {
    let guarded = cell.strip_prefix('\'').filter(|rest| would_change(rest));
    guarded.or_else(|| cell.strip_prefix("=\"")?.strip_suffix('"')).unwrap_or(cell)
}

/// Whether it is a long number that a spreadsheet has rounded, as in `1,23457E+11`.
pub fn is_rounded(cell: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || ".,".contains(c));
    cell.split_once("E+")
        .or_else(|| cell.split_once("e+"))
        .is_some_and(|(digits, power)| is_number(digits) && is_number(power))
}

/// Whether it reads as a whole number that has been given decimals or groups, as in `1041.0`, `1041,00` or `1,041`.
pub fn is_reformatted(cell: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = |text: &str| {
        let groups = Vec::from_iter(text.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'']));
        let fits =
            |(place, group): (usize, &&str)| is_digits(group) && (group.len() == 3 || (place == 0 && group.len() < 3));
        groups.len() > 1 && !text.starts_with('0') && groups.iter().enumerate().all(fits)
    };
    let without_zeros =
        cell.rsplit_once(['.', ',']).filter(|(_, zeros)| is_digits(zeros) && zeros.trim_matches('0').is_empty());
    is_grouped(cell) || without_zeros.is_some_and(|(whole, _)| is_digits(whole) || is_grouped(whole))
}

/// Whether it is a formula's error, such as `#N/A`, `#NV` or `#VERW!`, or a common word for a missing value.
pub fn is_placeholder(cell: &str) -> bool {
    let is_error = |name: &str| {
        name.starts_with(char::is_uppercase) && name.chars().all(|c| c.is_uppercase() || "/!?.".contains(c))
    };
    let words = ["-", "–", "?", "0", "n/a", "n.a.", "n.v.t.", "nvt", "k.a.", "null", "none", "#div/0!"];
    cell.strip_prefix('#').is_some_and(is_error) || words.contains(&cell.to_lowercase().as_str())
}

fn would_change(cell: &str) -> bool {
    let cell = cell.trim_start_matches('\'');
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r', '\n']);
    let is_numeric = cell.starts_with(|c: char| c.is_ascii_digit())
        && cell.chars().all(|c| c.is_ascii_digit() || ".,-/:eE".contains(c));
    let is_plain = cell.len() <= MAX_PLAIN_DIGITS && cell.parse::<u64>().is_ok_and(|number| number.to_string() == cell);
    is_formula || (is_numeric && !is_plain) || is_reformatted(cell)
}
