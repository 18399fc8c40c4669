//! The user's AWS account: its concurrency, and profiles that hold no key themselves.

use serde_json::json;

use super::*;
use crate::harness::{Mock, PROFILE_KEY, Profile, Reply};

/// Plays the peer, Secrets Manager and Lambda. Gives a configuration that is meant for AWS.
async fn account(concurrency: Option<u32>) -> (Mock, String) {
    let aws = Mock::start().await;
    aws.answer(move |request| match (request.path.as_str(), concurrency) {
        ("/", _) => Reply::json(200, json!({"SecretString": "our-token"})),
        ("/2016-08-19/account-settings", None) => Reply::status(403),
        ("/2016-08-19/account-settings", Some(free)) => {
            Reply::json(200, json!({"AccountLimit": {"UnreservedConcurrentExecutions": free}}))
        }
        _ => Reply::status(404),
    });
    let config = link("peer", &aws.url) + "auth.token = 'secretsmanager:equitri/peer'";
    (aws, config)
}

#[tokio::test]
async fn a_low_concurrency_is_warned_of() {
    for (concurrency, label, says) in
        [(Some(1000), "ok", "1000"), (Some(10), "warn", "only 10 "), (None, "warn", "lambda:GetAccountSettings")]
    {
        let (aws, config) = account(concurrency).await;
        let examined = doctor(&config, &[], &[("AWS_ENDPOINT_URL", &aws.url)]).await;
        examined.assert(label, "aws.concurrency", &[says]);
        examined.assert_failures(0);
        let asked = aws.take().pop().unwrap();
        assert!(asked.header("authorization").unwrap().contains("/eu-west-1/lambda/aws4_request"));
    }
}

#[tokio::test]
async fn a_profile_gives_its_credentials_once_for_all_calls() {
    for profile in [Profile::with_process().await, Profile::with_single_sign_on().await] {
        let (aws, config) = account(Some(1000)).await;
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("equitri.toml"), config).unwrap();
        let mut command = equitri();
        profile.give_to(command.current_dir(dir.path()).arg("doctor").env("AWS_ENDPOINT_URL", &aws.url));
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");

        let is_signed = |header: &str| header.contains(&format!("Credential={PROFILE_KEY}/"));
        assert_eq!(aws.take().iter().filter(|it| it.header("authorization").is_some_and(is_signed)).count(), 2);
        assert_eq!(profile.times_asked(), 1);
    }
}
