//! Text that a backend has escaped, or wrapped as HTML.

use html5gum::{Token, Tokenizer};
use unicode_normalization::UnicodeNormalization;

/// Tags that begin a new line.
const BLOCKS: &[&str] = &[
    "h4",
    "h5",
    "h6",
    "p",
    "div",
    "br",
    "hr",
    "li",
    "ul",
    "ol",
    "pre",
    "blockquote",
    "table",
    "tbody",
    "tr",
    "td",
    "th",
    "h1",
    "h2",
    "h3",
];
const INLINE: [&str; 14] =
    ["a", "b", "i", "u", "s", "em", "strong", "span", "font", "code", "sub", "sup", "html", "body"];
/// How often a text is unescaped. Only `&` is escaped deeper than this, by a backend that does so at each save.
const MAX_ESCAPES: usize = 3;

/// The text as its reader sees it, with its line breaks.
pub(crate) fn plain(text: &str) -> String {
    without_escapes(without_markup(text, false).unwrap_or_else(|| text.to_owned()))
}

/// A comment's words for the peer, with the addresses of its links. In one that is no HTML, `<A>` is a word.
pub(super) fn words(text: &str, is_html: bool) -> String {
    let text = text.trim();
    let is_wrapped =
        [("<p>", "</p>"), ("<div>", "</div>")].iter().any(|it| text.starts_with(it.0) && text.ends_with(it.1));
    let words = (is_html || is_wrapped).then(|| without_markup(text, true)).flatten();
    without_escapes(words.filter(|words| !words.is_empty()).unwrap_or_else(|| text.to_owned()))
}

fn without_escapes(mut text: String) -> String {
    while text.contains("&amp;amp;") {
        text = text.replace("&amp;amp;", "&amp;").replace(";amp;amp;", ";amp;");
    }
    (0..MAX_ESCAPES).fold(text, |text, _| unescaped(text))
}

/// What the text says, without its markup, its escapes and the amount of its white space.
pub(super) fn gist(text: &str) -> String {
    // A backend may have escaped the markup that it was sent.
    Vec::from_iter(plain(&plain(text)).split_whitespace()).join(" ").nfc().collect()
}

/// A cut can leave dots, half an entity, or half a character.
pub(super) fn without_cut_marks(text: &str) -> &str {
    let start = text.strip_suffix("...").unwrap_or(text).trim_end_matches(['…', '\u{fffd}']);
    let is_half_entity = |rest: &str| rest.len() < 8 && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '#');
    start.rsplit_once('&').filter(|(_, rest)| is_half_entity(rest)).map_or(start, |(start, _)| start).trim_end()
}

pub(super) fn is_marked_up(text: &str) -> bool {
    plain(text) != text
}

pub fn as_html(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace("\r\n", "\n").replace('\n', "<br>")
}

/// `None` unless the text is HTML. One with a tag that we do not know is not, unless it begins with a paragraph or the
/// like: `use the <red> duct` keeps its word.
fn without_markup(text: &str, keeps_links: bool) -> Option<String> {
    if !text.contains('<') {
        return None;
    }
    let (mut words, mut has_tags, mut is_page) = (String::new(), false, false);
    // The address of the link that is open, and where its words begin.
    let mut link: Option<(String, usize)> = None;
    // The entities are left for `unescaped`, which is stricter than a browser.
    for Ok(token) in Tokenizer::new(text.replace('&', "&amp;").as_str()) {
        let name = match token {
            Token::String(text) => {
                words += &String::from_utf8_lossy(&text);
                continue;
            }
            Token::StartTag(tag) => {
                let address = tag.attributes.get(b"href".as_slice()).filter(|_| keeps_links);
                link = address.map(|it| (String::from_utf8_lossy(it).into_owned(), words.len())).or(link);
                tag.name
            }
            Token::EndTag(tag) => {
                let closed = link.take_if(|_| tag.name.as_slice() == b"a");
                if let Some((address, _)) = closed.filter(|(address, start)| !is_spelled_out(address, &words[*start..]))
                {
                    words += &format!(" ({address})");
                }
                tag.name
            }
            _ => continue,
        };
        let name = String::from_utf8_lossy(&name);
        is_page |= words.trim().is_empty() && (BLOCKS.contains(&&*name) || name == "html");
        match BLOCKS.contains(&&*name) {
            true if name == "br" || !words.ends_with('\n') => words.push('\n'),
            false if !is_page && !INLINE.contains(&&*name) => return None,
            _ => {}
        }
        has_tags = true;
    }
    has_tags.then(|| words.trim().to_owned())
}

/// Also for a link within the backend, which the peer could not follow.
fn is_spelled_out(address: &str, words: &str) -> bool {
    let Some((_, rest)) = address.split_once("://") else { return true };
    words.contains(rest.trim_end_matches('/'))
}

/// Only an entity with its semicolon counts, so the `&copy=2` in a link stays as it is.
fn unescaped(text: String) -> String {
    if !text.contains('&') {
        return text;
    }
    let mut parts = text.split('&');
    let mut guarded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_entity = part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';');
        guarded.extend([if is_entity { "&" } else { "&amp;" }, part]);
    }
    let guarded = guarded.replace('<', "&lt;");
    let text_of = |token| if let Ok(Token::String(text)) = token { Some(text) } else { None };
    Tokenizer::new(guarded.as_str()).filter_map(text_of).map(|it| String::from_utf8_lossy(&it).into_owned()).collect()
}
