//! What the check does to the follower. Each scenario has a task of its own, so they run side by side.

use axum::http::StatusCode;
use equitri_protocol::{Count, Pointer};
use equitri_wire::{FetchAnswer, PeerFailure};
use futures::future::{LocalBoxFuture, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryFutureExt};

use super::checker::{Checker, Shown};
use super::edit;
use super::rules::{Breach, Rule};
use super::task::Task;

const FIRST: Count = Count::FIRST;

/// Fails if the follower cannot be talked to at all, which says nothing about its rules.
pub(super) async fn play(checker: &Checker, with_edit: bool) -> anyhow::Result<()> {
    let first = Task::new(checker);
    eprintln!("a first conversation, about the task {}/{}", first.key.org_id, first.key.task_id);
    let answer = first.introduce(first.sample.clone()).await?;
    if let Err(breach) = first.expect_fetch(answer).and_then(|()| first.expect_sync(FIRST)).await {
        checker.results.broken(breach);
        return Ok(());
    }
    first.judge_copy(Rule::KeepsTask, FIRST, &first.sample).await;

    let shape = &checker.links.usual.policy.shape;
    let connection = shape.connection.iter().find(|place| place.get(&first.sample).is_some_and(|it| !it.is_null()));
    let connection = connection.or(shape.connection.first()).unwrap_or(&shape.task_type);
    let mut scenarios: Vec<(_, LocalBoxFuture<_>)> = vec![
        ("an unknown task", unknown_task(checker).boxed_local()),
        ("wrong tokens", wrong_tokens(&first).boxed_local()),
        ("unknown headers", odd_headers(checker).boxed_local()),
        ("unknown fields", unknown_fields(checker).boxed_local()),
        ("a later version", later_version(checker).boxed_local()),
        ("a SYNC that fails", failed_sync(checker).boxed_local()),
        ("a FETCH that fails", no_task(checker, Shown::Outage, "a FETCH that got 503").boxed_local()),
        ("broken JSON", no_task(checker, Shown::BrokenJson, "broken JSON").boxed_local()),
        ("another connection", other_identity(checker, connection).boxed_local()),
        ("another type", other_identity(checker, &shape.task_type).boxed_local()),
    ];
    if with_edit {
        scenarios.push(("your edit", edit::by_the_user(checker).boxed_local()));
    } else {
        edit::RULES.into_iter().for_each(|rule| checker.results.not_observed(rule, "it needs --edit"));
    }
    let total = scenarios.len();
    let running: FuturesUnordered<_> = scenarios.into_iter().map(|(name, it)| it.map(move |end| (name, end))).collect();
    let mut ends = running.enumerate();
    while let Some((index, (name, end))) = ends.next().await {
        end.unwrap_or_else(|breach| checker.results.broken(breach));
        eprintln!("[{:>2}/{total}] {name}", index + 1);
    }

    let keys: Vec<_> = checker.state.borrow().tasks.keys().cloned().collect();
    let tasks: Vec<_> = keys.into_iter().map(|key| Task::known(checker, key)).collect();
    join_all(tasks.iter().map(edit::answer_unasked)).await;
    Ok(())
}

async fn unknown_task(checker: &Checker) -> Result<(), Breach> {
    let seen = match Task::new(checker).fetch(&checker.links.usual).await {
        FetchAnswer::Gone(StatusCode::NOT_FOUND) => Ok(()),
        FetchAnswer::Gone(status) => Err(format!("it answered {status}")),
        FetchAnswer::Failed(failure) => Err(failure.cause),
        FetchAnswer::Version(..) | FetchAnswer::Invalid(_) => Err("it answered with success".to_owned()),
    };
    checker.results.judge(Rule::UnknownTask, seen);
    Ok(())
}

/// About a task that the follower has, so that an answer in the 400s can only be for the token.
async fn wrong_tokens(held: &Task<'_>) -> Result<(), Breach> {
    let checker = held.checker;
    for (link, token) in [(&checker.links.wrong_token, "a wrong token"), (&checker.links.no_token, "no token")] {
        let new = Task::new(checker);
        new.show(Shown::Version(FIRST, new.sample.clone()));
        let fetch = match held.fetch(link).await {
            FetchAnswer::Version(..) | FetchAnswer::Invalid(_) => Ok(()),
            FetchAnswer::Gone(status) => Err(PeerFailure { status: Some(status), ..String::new().into() }),
            FetchAnswer::Failed(failure) => Err(failure),
        };
        let sync = held.sync(link, FIRST).await;
        for (message, answer) in
            [("an INDICATION", new.indicate(link, FIRST).await), ("a FETCH", fetch), ("a SYNC", sync)]
        {
            let seen = match answer {
                Ok(()) => Err(format!("{message} with {token} was answered with success")),
                Err(failure) if failure.status.is_some_and(|status| status.is_client_error()) => Ok(()),
                Err(failure) => Err(format!("for {message} with {token}, {failure}")),
            };
            checker.results.judge(Rule::ChecksToken, seen);
        }
    }
    Ok(())
}

async fn odd_headers(checker: &Checker) -> Result<(), Breach> {
    let task = Task::new(checker);
    task.show(Shown::Version(FIRST, task.sample.clone()));
    let answer = task.indicate(&checker.links.odd_headers, FIRST).await;
    task.expect_fetch(answer).and_then(|()| task.expect_sync(FIRST)).await.map_err(|it| it.of(Rule::IgnoresHeaders))?;
    checker.results.kept(Rule::IgnoresHeaders);
    Ok(())
}

async fn unknown_fields(checker: &Checker) -> Result<(), Breach> {
    let task = Task::new(checker);
    let version = checker.sample.with_unknown_fields(&task.sample);
    match task.converse(FIRST, &version).await {
        Ok(()) => task.judge_copy(Rule::KeepsUnknownFields, FIRST, &version).await,
        Err(Breach(Rule::Syncs, _)) => {
            checker.results.not_observed(Rule::KeepsUnknownFields, "it did not take them, which its schema may forbid");
            task.watch().await;
            task.converse(FIRST.plus(1), &task.sample).await.map_err(|breach| breach.of(Rule::Recovers))?;
        }
        Err(breach) => return Err(breach),
    }
    Ok(())
}

/// The master has moved on between its INDICATION and the FETCH.
async fn later_version(checker: &Checker) -> Result<(), Breach> {
    let task = Task::synced(checker).await?;
    let comment = checker.sample.new_comment(&task.sample, checker.clock.now());
    let (count, version) = (FIRST.plus(3), checker.sample.with_comment(&task.sample, comment));
    task.show(Shown::Version(count, version.clone()));
    task.announce(FIRST.plus(1)).await?;
    task.expect_sync(count).await?;
    task.judge_copy(Rule::TakesHigherCount, count, &version).await;
    task.watch().await;
    Ok(())
}

async fn failed_sync(checker: &Checker) -> Result<(), Breach> {
    let task = Task::new(checker);
    checker.change(&task.key, |task| task.sync_failure = Some(StatusCode::INTERNAL_SERVER_ERROR));
    task.converse(FIRST, &task.sample).await?;
    let seen = match task.watch().await {
        (1, _) => Ok(()),
        (syncs, _) => Err(format!("one INDICATION brought {syncs} SYNCs")),
    };
    checker.results.judge(Rule::NeverRetriesSync, seen);

    checker.change(&task.key, |task| task.sync_failure = None);
    task.converse(FIRST, &task.sample).await.map_err(|breach| breach.of(Rule::AnswersRepeat))?;
    checker.results.kept(Rule::AnswersRepeat);
    Ok(())
}

async fn no_task(checker: &Checker, shown: Shown, what: &str) -> Result<(), Breach> {
    let task = Task::new(checker);
    task.show(shown);
    task.announce(FIRST).await?;
    expect_no_sync(&task, Rule::NeedsValidTask, what).await?;
    let stored = matches!(task.fetch(&checker.links.usual).await, FetchAnswer::Version(..));
    checker
        .results
        .judge(Rule::NeedsValidTask, if stored { Err(format!("it shows a task after {what}")) } else { Ok(()) });
    recover(&task, FIRST).await
}

async fn other_identity(checker: &Checker, place: &Pointer) -> Result<(), Breach> {
    let task = Task::synced(checker).await?;
    let Some(version) = checker.sample.with_another(&task.sample, place) else {
        checker.results.not_observed(Rule::KeepsIdentity, format!("the task has no text or number at {place}"));
        return Ok(());
    };
    task.show(Shown::Version(FIRST.plus(1), version));
    task.announce(FIRST.plus(1)).await?;
    expect_no_sync(&task, Rule::KeepsIdentity, &format!("a version with another {place}")).await?;
    // A copy that cannot be read, or is wrong elsewhere, breaks another rule.
    if let Ok((_, copy)) = task.copy().await {
        let changed = place.get(&copy).is_some_and(|held| Some(held) != place.get(&task.sample));
        checker
            .results
            .judge(Rule::KeepsIdentity, if changed { Err(format!("it stored the other {place}")) } else { Ok(()) });
    }
    recover(&task, FIRST.plus(2)).await
}

async fn expect_no_sync(task: &Task<'_>, rule: Rule, what: &str) -> Result<(), Breach> {
    let Some(sync) = task.watch().await.1 else { return Ok(()) };
    let refusal = sync.refusal.map(|it| format!(", which a master takes for acceptance despite its reason: {it}"));
    Err(Breach(rule, format!("it sent a SYNC after {what}{}", refusal.unwrap_or_default())))
}

/// It also leaves the follower with nothing that needs a person.
async fn recover(task: &Task<'_>, count: Count) -> Result<(), Breach> {
    task.converse(count, &task.sample).await.map_err(|breach| breach.of(Rule::Recovers))?;
    task.checker.results.kept(Rule::Recovers);
    Ok(())
}
