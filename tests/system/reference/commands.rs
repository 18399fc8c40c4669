//! `commands.md`: the program's own `--help`, for each command.

use super::table;
use crate::harness::equitri;

/// Each command that calls the API has these, so the page has them once.
const SHARED: [&str; 2] = ["--url <URL>", "--json"];

/// One page of `--help`.
#[derive(Default)]
struct Help {
    about: Vec<String>,
    usage: String,
    commands: Vec<String>,
    /// The arguments, options and environment variables, each with its description.
    inputs: Vec<(String, String)>,
    details: Vec<String>,
}

pub async fn generated() -> String {
    let shared = Help::of("tasks list").await.inputs.into_iter().filter(|(name, _)| SHARED.contains(&name.as_str()));
    let mut text = format!("## Options of the commands that call the API\n\n{}", inputs_table(shared));
    for name in Help::of("").await.commands {
        let help = Help::of(&name).await;
        text += &help.section("##", &name);
        for inner in &help.commands {
            let name = format!("{name} {inner}");
            text += &Help::of(&name).await.section("###", &name);
        }
    }
    text
}

impl Help {
    async fn of(command: &str) -> Self {
        let output = equitri().args(command.split_whitespace()).arg("--help").output().await.unwrap();
        let (mut help, mut list) = (Self::default(), "");
        for line in std::str::from_utf8(&output.stdout).unwrap().lines() {
            let (text, indent) = (line.trim(), line.len() - line.trim_start().len());
            let (name, description) = text.split_once("  ").unwrap_or((text, ""));
            match text {
                "Commands:" | "Arguments:" | "Options:" | "Environment:" => list = text,
                _ if text.starts_with("Usage: ") => help.usage = text["Usage: ".len()..].to_owned(),
                _ if help.usage.is_empty() => help.about.push(text.to_owned()),
                _ if indent == 0 || text.is_empty() => help.details.push(text.to_owned()),
                _ if list == "Commands:" => help.commands.extend((name != "help").then(|| name.to_owned())),
                // A description goes on under its name, further in than any name is.
                _ if indent > 6 => continue_description(&mut help.inputs.last_mut().unwrap().1, text),
                _ => help.inputs.push((name.to_owned(), description.trim().to_owned())),
            }
        }
        help
    }

    fn section(&self, level: &str, name: &str) -> String {
        let about = self.about.split(String::is_empty).filter(|lines| !lines.is_empty());
        let about = Vec::from_iter(about.map(|lines| sentence(&lines.join(" ")))).join("\n\n");
        let about = about.replace(" [default].", ". This is what its group does if you name no command.");
        let mut text = format!("{level} {name}\n\n{about}\n\n");
        // A group's options are those of its default command.
        if self.commands.is_empty() {
            let is_own = |(name, _): &&(String, String)| !SHARED.contains(&name.as_str()) && name != "-h, --help";
            text += &format!("```text\n{}\n```\n\n", self.usage);
            text += &inputs_table(self.inputs.iter().filter(is_own).cloned());
        }
        match self.details.join("\n").trim() {
            "" => text,
            details => format!("{text}{details}\n\n"),
        }
    }
}

fn continue_description(description: &mut String, line: &str) {
    let line = match line.strip_prefix("- ").and_then(|value| value.split_once(':')) {
        Some((value, meaning)) => format!("`{value}`: {}", sentence(meaning.trim())),
        None if line == "Possible values:" => return *description = sentence(description),
        None => line.to_owned(),
    };
    *description = format!("{description} {line}").trim().to_owned();
}

fn inputs_table(inputs: impl Iterator<Item = (String, String)>) -> String {
    let rows = Vec::from_iter(inputs.map(|(name, mut description)| {
        let default = take_note(&mut description, "default");
        let values = take_note(&mut description, "possible values");
        let variable = take_note(&mut description, "env");
        assert!(!description.is_empty(), "{name} has no description");
        let mut meaning = sentence(&description).replace('<', "&lt;");
        meaning.extend(values.map(|values| format!(" It is one of `{}`.", values.replace(", ", "`, `"))));
        meaning.extend(variable.map(|variable| format!(" The variable `{variable}` sets it too.")));
        let default = default.map(|it| if it.contains(' ') || it == "any" { it } else { format!("`{it}`") });
        [format!("`{name}`"), default.unwrap_or_default(), meaning]
    }));
    if rows.is_empty() { String::new() } else { table(["Argument", "Default", "Meaning"], rows) }
}

/// Takes `[label: value]` out of a description, and gives the value.
fn take_note(description: &mut String, label: &str) -> Option<String> {
    let (before, rest) = description.split_once(&format!("[{label}: "))?;
    let (value, after) = rest.split_once(']')?;
    let value = value.to_owned();
    *description = format!("{}{after}", before.trim_end());
    Some(value)
}

fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}
