//! Whether each target answers, and whether its lookup can tell that an order was not made.

use equitri_config::Config;
use equitri_config::delivery::{Action, Destination, Fill, Lookup, Pattern, PatternError, Target};
use equitri_protocol::Pointer;
use equitri_protocol::delivery::{CallResult, Verdict};
use equitri_wire::target::{secret_url, trial};
use equitri_wire::{Clock, Internet, Secrets};
use futures::future::join_all;
use serde_json::Value;
use url::Url;

use super::{Diagnosis, Finding, backends, unknown_task};

pub(super) async fn examine(config: &Config, secrets: &Secrets) -> Vec<Finding> {
    let templates = config.verify_templates().err();
    let templates = templates.map(|error| Diagnosis::failed(error.problem, error.mend).about(error.place.key));
    let targets = join_all(config.deliveries.targets.values().map(|it| examine_target(config, it, secrets))).await;
    templates.into_iter().chain(targets.into_iter().flatten()).collect()
}

async fn examine_target(config: &Config, target: &Target, secrets: &Secrets) -> Vec<Finding> {
    let mut attempts = Vec::new();
    for (key, url) in target.destinations() {
        attempts.push((key, reach(config, target, url, secrets).await));
    }
    let action = target.action.as_ref().filter(|_| target.backend.is_none());
    if let Some(lookup) = action.and_then(|action| Some((action, action.lookup.as_ref()?))) {
        attempts.push(("lookup_url", look_up(config, target, lookup, secrets).await));
    }
    let finding = |(key, attempt): (_, Result<Diagnosis, Diagnosis>)| {
        attempt.unwrap_or_else(|early| early).about(format!("{}.{key}", target.section()))
    };
    let mut findings = Vec::from_iter(attempts.into_iter().map(finding));
    if let Some(backend) = &target.backend {
        findings.extend(backends::examine(config, (target, backend), secrets).await);
    }
    findings
}

async fn reach(config: &Config, target: &Target, url: &Destination, secrets: &Secrets) -> Result<Diagnosis, Diagnosis> {
    let url = match url {
        Destination::Written(pattern) => made_up_url(config, target, pattern)?,
        Destination::Secret(secret) => secret_url(secret, secrets, &config.network).await.map_err(unanswered)?,
    };
    trial::reach(&*Internet::with(&config.network, secrets), target, url, secrets).await.map_err(unanswered)?;
    Ok(Diagnosis::sound("its host answers; the path was not tried"))
}

async fn look_up(
    config: &Config,
    target: &Target,
    lookup: (&Action, &Lookup),
    secrets: &Secrets,
) -> Result<Diagnosis, Diagnosis> {
    let url = made_up_url(config, target, &lookup.1.url)?;
    let network = Internet::with(&config.network, secrets);
    let (status, proof) =
        trial::look_up(network, target, lookup, url, secrets, Clock::default().now()).await.map_err(unanswered)?;
    let answered = format!("the answer for a key that does not exist is {status}");
    Ok(match (proof.verdict, status, proof.remark) {
        (Verdict::NotFound, ..) => Diagnosis::sound(format!("{answered}, and counts as not found")),
        (Verdict::Done, ..) => Diagnosis::failed(
            format!("{answered}, and counts as found: an order that was never made would pass for done"),
            "set lookup_found to the place of the results in the answer, or correct lookup_url",
        ),
        (.., Some(remark)) => Diagnosis::failed(
            format!("{answered}, but {remark}"),
            "correct lookup_found or lookup_url; it must answer 404 with no web page, or 200 with JSON",
        ),
        (_, 401 | 403, _) => Diagnosis::failed(answered, "give the target's credentials under auth or headers"),
        (Verdict::Unavailable, ..) => Diagnosis::failed(answered, "try again later, or look at the target's log"),
        _ => Diagnosis::failed(answered, "correct lookup_url; it must answer 404, or 200 with no results"),
    })
}

fn unanswered(outcome: CallResult) -> Diagnosis {
    let mend = "check the address and the target's secrets, and that it is running and can be reached from here";
    Diagnosis::failed(outcome.detail, mend)
}

/// Fills every placeholder with a value that nobody uses.
fn made_up_url(config: &Config, target: &Target, pattern: &Pattern) -> Result<Url, Diagnosis> {
    let task = unknown_task(config.links.keys().next().unwrap_or(&target.name), None);
    let (id, mut item, mut made) = (task.task_id.as_str(), Value::Null, Vec::new());
    loop {
        match pattern.to_url(Fill {
            task: &task,
            document: Some(&item),
            item: Some(&item),
            key: Some(id),
            reference: Some(id),
        }) {
            Err(PatternError::Missing(field)) if !made.contains(&field) => {
                Pointer::new(field.split('.').skip(1)).set(&mut item, id.into());
                made.push(field);
            }
            url => return url.map_err(|error| Diagnosis::failed(error, "correct its placeholders")),
        }
    }
}
