//! The pages of `docs/reference`. Each has a written introduction, and a part between two marks that is made here.

mod commands;
mod errors;
mod metrics;
mod settings;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::harness::repository::{root, source};

const BEGIN: &str =
    "<!-- Generated from the code by tests/system/reference. Do not edit from here to the next mark. -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

#[tokio::test]
async fn the_pages_are_what_the_code_generates() {
    let parts = [
        ("settings", settings::generated()),
        ("commands", commands::generated().await),
        ("errors", errors::generated()),
        ("metrics", metrics::generated().await),
    ];
    for (name, generated) in parts {
        let written = page(name);
        let (before, rest) = written.split_once(BEGIN).unwrap();
        let (_, after) = rest.split_once(END).unwrap();
        let renewed = format!("{before}{BEGIN}\n{}\n\n{END}{after}", generated.trim_end());
        if std::env::var_os("UPDATE_REFERENCE").is_some() {
            std::fs::write(path_of(name), &renewed).unwrap();
        }
        let mend = "run UPDATE_REFERENCE=1 cargo test --workspace --test system reference::";
        assert!(page(name) == renewed, "docs/reference/{name}.md is stale: {mend}");
    }
}

#[test]
fn the_environment_variables_are_those_that_the_code_reads() {
    let ours = |text: &str, mark: &str| {
        let start = format!("{mark}EQUITRI_");
        let names = text.split(&start).skip(1).filter_map(|rest| rest.split(mark).next());
        BTreeSet::from_iter(names.map(str::to_owned))
    };
    let read = ours(&source(&root().join("crates")), "\"");
    assert!(read.contains("URL"));
    assert_eq!(ours(&section("settings", "Environment variables"), "`"), read);
}

fn path_of(name: &str) -> PathBuf {
    root().join(format!("docs/reference/{name}.md"))
}

fn page(name: &str) -> String {
    std::fs::read_to_string(path_of(name)).unwrap().replace("\r\n", "\n")
}

/// What a page has under one heading of the second level.
fn section(name: &str, heading: &str) -> String {
    page(name).split("\n## ").find(|section| section.lines().next() == Some(heading)).unwrap().to_owned()
}

/// A Markdown table, and the empty line after it.
fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    format!(
        "{}|{}\n{}\n",
        line(header.map(str::to_owned)),
        "---|".repeat(N),
        String::from_iter(rows.into_iter().map(line))
    )
}
