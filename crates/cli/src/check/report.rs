//! The results, for a person and for a CI server. Their causes hold text from the follower.

use super::rules::RuleResult;
use crate::terminal::printable;

const MAX_CAUSE_CHARS: usize = 400;

pub(super) fn text(results: &[(&str, RuleResult)]) -> String {
    let line = |(rule, result): &(&str, RuleResult)| match result {
        RuleResult::Kept => format!("ok    {rule}\n"),
        RuleResult::Broken(cause) => format!("FAIL  {rule}\n      {}\n", shown(cause)),
        RuleResult::NotObserved(why) => format!("-     {rule} (not observed: {})\n", shown(why)),
    };
    let (broken, not_observed) = tally(results);
    let kept = results.len() - broken - not_observed;
    let lines: String = results.iter().map(line).collect();
    format!("{lines}\nRules: {kept} kept, {broken} broken, {not_observed} not observed.\n")
}

pub(super) fn junit(results: &[(&str, RuleResult)]) -> String {
    let case = |(rule, result): &(&str, RuleResult)| match result {
        RuleResult::Kept => test_case(rule, None),
        RuleResult::Broken(cause) => test_case(rule, Some(("failure", cause))),
        RuleResult::NotObserved(why) => test_case(rule, Some(("skipped", why))),
    };
    let (broken, not_observed) = tally(results);
    let counts = format!(r#"tests="{}" failures="{broken}" errors="0" skipped="{not_observed}""#, results.len());
    test_suite(&counts, &results.iter().map(case).collect::<String>())
}

pub(super) fn junit_of_error(error: &anyhow::Error) -> String {
    let case = test_case("The check can be made", Some(("error", &format!("{error:#}"))));
    test_suite(r#"tests="1" failures="0" errors="1" skipped="0""#, &case)
}

/// How many are broken, and how many not observed.
fn tally(results: &[(&str, RuleResult)]) -> (usize, usize) {
    let count = |kind: fn(&RuleResult) -> bool| results.iter().filter(|(_, result)| kind(result)).count();
    (count(|it| matches!(it, RuleResult::Broken(_))), count(|it| matches!(it, RuleResult::NotObserved(_))))
}

fn test_suite(counts: &str, cases: &str) -> String {
    let declaration = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
    format!("{declaration}\n<testsuite name=\"equitri check\" {counts}>\n{cases}</testsuite>\n")
}

fn test_case(name: &str, outcome: Option<(&str, &str)>) -> String {
    let outcome = outcome.map(|(element, message)| format!("<{element} message=\"{}\"/>", attribute(message)));
    format!(
        "  <testcase classname=\"equitri\" name=\"{}\">{}</testcase>\n",
        attribute(name),
        outcome.unwrap_or_default()
    )
}

/// XML has no way to write a control code or the two noncharacters.
fn attribute(text: &str) -> String {
    let text = shown(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub(super) fn shown(text: &str) -> String {
    let cut = text.char_indices().nth(MAX_CAUSE_CHARS).map(|(end, _)| format!("{}…", &text[..end]));
    printable(cut.as_deref().unwrap_or(text))
}
