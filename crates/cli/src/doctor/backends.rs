//! Trying a backend from this machine.

use anyhow::Context;
use equitri_config::Config;
use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_protocol::Id;
use equitri_wire::backend::BackendClient;
use equitri_wire::backend::trial::{self, Grade};
use equitri_wire::target::TargetCredentials;
use equitri_wire::{Clock, Internet, Secrets};
use serde_json::{Value, json};

use super::{Diagnosis, Finding, secrets};

/// Makes only the calls that change nothing.
pub(super) async fn examine(config: &Config, declared: (&Target, &Backend), secrets: &Secrets) -> Vec<Finding> {
    let task = trial::made_up_task(config, declared.0, uuid::Uuid::new_v4().as_u128());
    let found = with_client(config, declared, secrets, None, async |client| trial::look(client, &task).await).await;
    let mend = "`equitri backends try` shows each request with a test record; docs/guides/profiles.md has the steps";
    let finding = |trial::Finding { subject, grade, message }| {
        let diagnosis = match grade {
            Grade::Ok => Diagnosis::sound(message),
            Grade::Warn => {
                Diagnosis::doubtful(message, "compare the request with the backend's API, or add it if that has one")
            }
            Grade::Fail => Diagnosis::failed(message, mend),
        };
        let section = if subject.contains('.') { "" } else { "records." };
        diagnosis.about(format!("{}.{section}{subject}", declared.0.section()))
    };
    found.into_iter().map(finding).collect()
}

/// Gives what the API's route would answer.
pub async fn round_trip(config: &Config, name: &Id, given: &Value) -> anyhow::Result<Value> {
    config.verify_templates()?;
    let declared = config.deliveries.backend(name.as_str()).context("the configuration has no backend of that name")?;
    let task = trial::made_up_task(config, declared.0, uuid::Uuid::new_v4().as_u128());
    let link = config.link(task.link.as_str()).filter(|_| declared.1.test_url.is_some());
    let (secrets, test_header) = (secrets::reader(config).await, link.map(|link| link.wire.headers.test.as_str()));
    let trying = with_client(config, declared, &secrets, test_header, async |client| {
        trial::round_trip(client, &task, given).await
    });
    Ok(json!({"findings": trying.await}))
}

async fn with_client<T>(
    config: &Config,
    (target, backend): (&Target, &Backend),
    secrets: &Secrets,
    test_header: Option<&str>,
    call: impl AsyncFnOnce(BackendClient<'_>) -> T,
) -> T {
    let (network, clock, timeout) = (Internet::with(&config.network, secrets), &Clock::default(), target.rules.timeout);
    let credentials = &TargetCredentials::new(network.clone(), secrets.clone(), clock.clone());
    call(BackendClient { target, backend, test_header, timeout, network: &*network, secrets, credentials, clock }).await
}
