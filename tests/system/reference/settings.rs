//! `settings.md`: a section for each table of the configuration.

use equitri_config::Config;
use equitri_config::settings::{Absent, FILE, Kind, Setting};

use super::{section, table};

/// The page so far. A setting that several tables have is described under the first, and the others point there.
#[derive(Default)]
struct Page {
    text: String,
    described: Vec<(&'static Setting, String)>,
}

pub fn generated() -> String {
    let mut page = Page::default();
    FILE.settings().for_each(|setting| page.add_section("##", setting.key, setting));
    page.text
}

#[test]
fn each_name_that_a_template_can_use_is_on_the_page() {
    let config = Config::parse("templates.any = '{{ qqqq }}'", "").unwrap();
    let mend = config.verify().unwrap_err().mend;
    let names = Vec::from_iter(mend.strip_prefix("use one of ").unwrap().split(", "));
    let written = section("settings", "Templates and expressions");
    let lacking = Vec::from_iter(names.iter().filter(|name| !written.contains(**name)));
    assert!(lacking.is_empty(), "{lacking:?}");
}

impl Page {
    fn add_section(&mut self, level: &str, heading: &str, setting: &'static Setting) {
        let (path, kind) = table_within(heading, &setting.kind);
        let heading = if level == "##" { heading } else { &path };
        self.text += &format!("{level} {heading}\n\n{}\n\n", linked(&setting.description()));
        if kind.settings().next().is_none() {
            self.text += &format!("Value: {}.\n\n", value(&setting.kind));
        } else if level == "##" {
            self.text += &format!("These keys stand under `[{path}]`.\n\n");
        }

        let earlier = |setting| self.described.iter().find(|(known, _)| *known == setting).map(|(_, at)| at.clone());
        let settings = Vec::from_iter(kind.settings().map(|setting| (setting, earlier(setting))));
        let own = Vec::from_iter(settings.iter().filter(|(_, at)| at.is_none()).map(|(setting, _)| *setting));
        if !own.is_empty() {
            self.text += &table(["Key", "Value", "Default", "Meaning"], own.iter().map(|setting| row(&path, setting)));
        }
        let shared = Vec::from_iter(settings.iter().filter_map(|(setting, at)| Some((setting.key, at.as_ref()?))));
        let shared = Vec::from_iter(shared.chunk_by(|one, other| one.1 == other.1).map(|run| {
            let keys = Vec::from_iter(run.iter().map(|(key, _)| format!("`{key}`")));
            format!("{} as in {}", listed(&keys, "and"), link_to(run[0].1))
        }));
        if !shared.is_empty() {
            self.text += &format!("It {}takes {}.\n\n", if own.is_empty() { "" } else { "also " }, shared.join("; "));
        }

        self.described.extend(own.iter().map(|setting| (*setting, heading.to_owned())));
        for setting in own.into_iter().filter(|setting| has_section(setting)) {
            self.add_section("###", &format!("{path}.{}", setting.key), setting);
        }
    }
}

/// For a table whose keys the user chooses, the path and the kind of one member.
fn table_within(path: &str, kind: &'static Kind) -> (String, &'static Kind) {
    match kind {
        Kind::Map(word, member) => (format!("{path}.{word}"), member),
        _ => (path.to_owned(), kind),
    }
}

fn has_section(setting: &'static Setting) -> bool {
    table_within("", &setting.kind).1.settings().next().is_some()
}

fn row(table: &str, setting: &'static Setting) -> [String; 4] {
    let default = match setting.absent {
        Absent::Required => "required".to_owned(),
        Absent::Is(_) => format!("`{}`", setting.default_value().unwrap()).replace("\",\"", "\", \""),
        Absent::Unset(words) => words.to_owned(),
    };
    let meaning = match has_section(setting) {
        true => format!("See {}.", link_to(&table_within(&format!("{table}.{}", setting.key), &setting.kind).0)),
        false => linked(&setting.description()).replace("\n\n", " "),
    };
    [format!("`{}`", setting.key), value(&setting.kind), default, meaning]
}

fn value(kind: &'static Kind) -> String {
    match kind {
        Kind::Text => "text".into(),
        Kind::Flag => "`true` or `false`".into(),
        Kind::Off => "`false`".into(),
        Kind::Scalar => "plain value".into(),
        Kind::Any => "any value".into(),
        Kind::Integer(least, most) => format!("{least} to {most}"),
        Kind::Duration(shortest, longest) => format!("`{shortest}` to `{longest}`"),
        Kind::Size(megabytes) => format!("size up to `{megabytes}MB`"),
        Kind::Choice(words) => listed(&Vec::from_iter(words.iter().map(|word| format!("`{word}`"))), "or"),
        Kind::Url => "URL".into(),
        Kind::Secret => "[secret](#secrets)".into(),
        Kind::TextOrSecret => "text or [secret](#secrets)".into(),
        Kind::Place => "place".into(),
        Kind::File => "file".into(),
        Kind::Profile => {
            let names = equitri_config::backend::profile::BUILT_IN.iter().map(|it| format!("`{}`", it.name));
            listed(&Vec::from_iter(names.chain(["file".to_owned()])), "or")
        }
        Kind::Request => "[request](#requests-to-a-backend)".into(),
        Kind::Expression => "[expression](#templates-and-expressions)".into(),
        Kind::Template => "[template](#templates-and-expressions)".into(),
        Kind::Words => "table of words".into(),
        Kind::List(Kind::Either(_)) => "list of those".into(),
        Kind::List(item @ Kind::Choice(_)) => format!("list of {}", value(item)),
        Kind::List(Kind::Secret) => "list of [secrets](#secrets)".into(),
        Kind::List(item) => format!("list of {}s", value(item)),
        Kind::Map(word, member) => format!("table: {} = {}", word.to_lowercase(), value(member)),
        Kind::Table(_) => "table".into(),
        Kind::Either(forms) => listed(&Vec::from_iter(forms.iter().map(value)), "or"),
    }
}

fn listed(words: &[String], conjunction: &str) -> String {
    match words {
        [others @ .., last] if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

fn link_to(heading: &str) -> String {
    format!("[{heading}](#{})", heading.replace('.', "").to_lowercase())
}

/// A description names a page of the manual by its path, since an editor shows it too. Here that becomes a link.
fn linked(description: &str) -> String {
    let word = |word: &str| match word.strip_prefix("docs/").and_then(|rest| rest.split_once(".md")) {
        Some((page, rest)) => format!("[{page}](../{page}.md){rest}"),
        None => word.to_owned(),
    };
    Vec::from_iter(description.split(' ').map(word)).join(" ")
}
