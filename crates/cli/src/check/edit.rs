//! The conversations that the follower begins.

use std::time::Duration;

use equitri_protocol::{Count, MIN_INDICATION_GAP};
use serde_json::Value;

use super::checker::{Checker, Shown};
use super::rules::{Breach, Rule};
use super::task::Task;

pub(super) const RULES: [Rule; 4] =
    [Rule::AnnouncesEdit, Rule::RepeatsIndication, Rule::SpacesIndications, Rule::TakesSync];

/// In multiples of `--wait`: a person is slower than a program, and the first repeat usually comes after a minute.
const WAITS_FOR_EDIT: u32 = 10;
const WAITS_FOR_REPEAT: u32 = 4;

pub(super) async fn by_the_user(checker: &Checker) -> Result<(), Breach> {
    let task = Task::new(checker);
    task.converse(Count::FIRST, &task.sample).await?;
    eprintln!("edit this task in the follower now, as by adding a comment: {}/{}", task.key.org_id, task.key.task_id);
    let heard = async |what, waits: u32, index: usize| {
        task.expect(what, checker.wait * waits, |task| task.indications.get(index).copied()).await
    };
    let unannounced = |cause| Breach(Rule::AnnouncesEdit, cause);

    let (announced, first) = heard("INDICATION", WAITS_FOR_EDIT, 0).await.map_err(unannounced)?;
    let (shown, _) = task.copy().await.map_err(unannounced)?;
    if announced == Count::FIRST || shown < announced {
        return Err(unannounced(format!("it edited version 1, announced {announced} and shows {shown}")));
    }
    checker.results.kept(Rule::AnnouncesEdit);

    // Its answer is the follower's to choose.
    task.sync(&checker.links.usual, Count::FIRST).await.ok();
    let repeat = heard("second INDICATION", WAITS_FOR_REPEAT, 1).await;
    if let Ok((_, second)) = repeat {
        checker.results.judge(Rule::SpacesIndications, far_enough(second - first));
    }
    checker.results.judge(Rule::RepeatsIndication, repeat.map(drop));

    let (count, copy) = task.copy().await.map_err(unannounced)?;
    checker.results.judge(Rule::TakesSync, take(&task, count, copy).await);
    // Its read-back must find the master still there.
    task.watch().await;
    Ok(())
}

/// An INDICATION that nobody asked for is an echo, or an edit by the follower's own system.
pub(super) async fn answer_unasked(task: &Task<'_>) {
    let results = &task.checker.results;
    let (announced, taken) = task.heard(|task| (task.indications.last().map(|(count, _)| *count), task.edit_taken));
    let Some(announced) = announced.filter(|_| !taken) else { return results.kept(Rule::NeverEchoes) };
    let Ok((count, copy)) = task.copy().await else { return };
    if !task.is_edit(&copy) {
        let cause = format!("it announced version {announced}, which has nothing but what the master sent");
        results.broken(Breach(Rule::NeverEchoes, cause));
    }
    // Or else the follower would announce it for ever.
    take(task, count, copy).await.ok();
}

async fn take(task: &Task<'_>, count: Count, copy: Value) -> Result<(), String> {
    let checker = task.checker;
    task.show(Shown::Version(count, copy));
    checker.change(&task.key, |task| task.edit_taken = true);
    task.sync(&checker.links.usual, count).await.map_err(|failure| failure.cause)
}

fn far_enough(gap: Duration) -> Result<(), String> {
    if gap < MIN_INDICATION_GAP { Err(format!("two came {} ms apart", gap.as_millis())) } else { Ok(()) }
}
