//! Text from outside, on its way to a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::Context;

/// One line that a terminal shows and does not obey. A character that could move the cursor, start a command or
/// reorder the text is written as JSON would escape it, so compact JSON stays JSON and keeps its meaning.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if is_obeyed(character) => shown.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => shown.push(character),
        }
    }
    shown
}

/// Writes to standard output. A reader that has seen enough, as `head` does, is no failure.
pub fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

/// Fails unless the user says yes.
pub fn confirm(what_follows: &str) -> anyhow::Result<()> {
    eprint!("{} Go on? [y/N] ", printable(what_follows));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    let is_yes = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    anyhow::ensure!(is_yes, "nothing was done: answer yes, or add --yes");
    Ok(())
}

/// The control codes, and Unicode's separators and marks of direction.
fn is_obeyed(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
