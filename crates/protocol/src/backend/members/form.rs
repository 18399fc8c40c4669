//! Whether one side's comment or file is only its form of the other's.

use super::MemberKind;
use crate::backend::text::{gist, without_cut_marks};

/// A shorter text is too easily the start or a part of another by chance.
const TELLING_CHARS: usize = 20;

/// The closest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resemblance {
    Same,
    /// It is cut, or has more words around it, and enough is left to rule out chance.
    Form,
    /// It could be a form, as a short text within a longer one, or a photo that has been compressed again.
    Possible,
}

/// Each is a comment's words or a file's name, with the file's size where that is known.
pub fn resemblance(kind: MemberKind, sent: (&str, Option<u64>), shown: (&str, Option<u64>)) -> Option<Resemblance> {
    match kind {
        MemberKind::Comment => of_words(&gist(sent.0).to_uppercase(), &gist(shown.0).to_uppercase()),
        MemberKind::File => {
            // Many systems replace the characters that a file system forbids.
            let letters = |name: &str| String::from_iter(gist(name).to_uppercase().matches(char::is_alphanumeric));
            let has_other_size = sent.1.zip(shown.1).is_some_and(|(sent, shown)| sent != shown);
            let close = if has_other_size { Resemblance::Possible } else { Resemblance::Same };
            (letters(sent.0) == letters(shown.0)).then_some(close)
        }
    }
}

fn of_words(sent: &str, shown: &str) -> Option<Resemblance> {
    if sent == shown {
        return Some(Resemblance::Same);
    }
    let kept = without_cut_marks(shown);
    if sent.is_empty() || kept.is_empty() {
        return None;
    }
    let start = sent.char_indices().nth(TELLING_CHARS).map_or(sent, |(end, _)| &sent[..end]);
    let Some(from_start) = kept.find(start).map(|place| &kept[place..]) else {
        return (sent.starts_with(kept) || shown.contains(sent)).then_some(Resemblance::Possible);
    };
    let is_telling = start.len() < sent.len() && (shown.contains(sent) || sent.starts_with(from_start));
    Some(if is_telling { Resemblance::Form } else { Resemblance::Possible })
}
