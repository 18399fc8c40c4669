//! Whether each secret can be read, and is fit for its use.

use anyhow::Context;
use equitri_config::delivery::{TargetAuth, signing_key};
use equitri_config::source::Verification;
use equitri_config::{Config, Outbound, SecretRef};
use equitri_wire::{Clock, Secrets};
use futures::future::join_all;
use secrecy::ExposeSecret;

use super::{Diagnosis, Finding};

const MIN_TOKEN_CHARS: usize = 16;

/// A secret, and the setting that names it.
struct Named<'a> {
    setting: String,
    reference: &'a SecretRef,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It lets a caller in.
    Accepted,
    Presented,
    Signing,
    PrivateKey,
}

/// Takes AWS credentials only if a secret needs them.
pub(super) async fn reader(config: &Config) -> Secrets {
    let secrets = Secrets::new(Clock::default());
    if !uses_secrets_manager(config) {
        return secrets;
    }
    let sdk = crate::aws::sdk_config().await;
    secrets.with_secrets_manager(move || aws_sdk_secretsmanager::Client::new(&sdk))
}

pub(super) fn uses_secrets_manager(config: &Config) -> bool {
    all(config).iter().any(|named| matches!(named.reference, SecretRef::SecretsManager { .. }))
}

/// The reader of a configuration's secrets, once it has read each of them.
pub async fn readable_secrets(config: &Config) -> anyhow::Result<Secrets> {
    let secrets = reader(config).await;
    for Named { setting, reference, .. } in all(config) {
        secrets.get(reference).await.context(setting)?;
    }
    Ok(secrets)
}

pub(super) async fn examine(config: &Config, secrets: &Secrets) -> Vec<Finding> {
    let all = all(config);
    let values = join_all(all.iter().map(|named| secrets.get(named.reference))).await;
    let read = || all.iter().zip(&values);
    let diagnosis = |named: &Named, value: &str| {
        let twin = read().find(|(other, held)| {
            let same_value = held.as_ref().is_ok_and(|held| held.expose_secret() == value);
            other.purpose == Purpose::Accepted && other.setting != named.setting && same_value
        });
        let fresh = "use a value of its own, such as the output of: openssl rand -hex 32";
        match (named.purpose, twin) {
            (Purpose::Signing, _) if signing_key(value).is_none() => Diagnosis::failed(
                "is not a signing secret",
                "make it whsec_ and the output of: openssl rand -base64 32",
            ),
            (purpose, _) if purpose != Purpose::PrivateKey && value.contains(char::is_control) => {
                Diagnosis::failed("has a line break in it", "store it as one line")
            }
            (Purpose::Accepted, Some((twin, _))) => {
                Diagnosis::doubtful(format!("is the same as {}", twin.setting), fresh)
            }
            (Purpose::Accepted, _) if value.len() < MIN_TOKEN_CHARS => {
                Diagnosis::doubtful("is short enough to guess", fresh)
            }
            _ => Diagnosis::sound(format!("{} can be read", named.reference)),
        }
    };
    let findings = read().map(|(named, value)| match value {
        Ok(value) => diagnosis(named, value.expose_secret()).about(&named.setting),
        Err(error) => Diagnosis::failed(error, mend(named.reference)).about(&named.setting),
    });
    findings.collect()
}

fn mend(reference: &SecretRef) -> String {
    match reference {
        SecretRef::SecretsManager { id, .. } => format!(
            "check that {id} holds the value in your AWS region, and that your credentials may read it \
             (with single sign-on, run `aws sso login` first)"
        ),
        SecretRef::Env(name) => format!("set the environment variable {name}"),
        SecretRef::File(path) => format!("put the value in {}, and let this user read it", path.display()),
        SecretRef::Plain(_) => "write the value after plain:".to_owned(),
    }
}

fn all(config: &Config) -> Vec<Named<'_>> {
    let mut all = Vec::new();
    let mut add = |setting, reference, purpose| all.push(Named { setting, reference, purpose });
    for (name, key) in &config.keys {
        add(format!("api.keys.{name}.secret"), &key.secret, Purpose::Accepted);
    }
    let console = config.identity_provider.as_ref().and_then(|provider| provider.console.as_ref());
    if let Some(secret) = console.and_then(|console| console.client_secret.as_ref()) {
        add("api.jwt.console.client_secret".to_owned(), secret, Purpose::Presented);
    }
    if let Some((_, password)) = config.network.proxy.as_ref().and_then(|proxy| proxy.account.as_ref()) {
        add("network.proxy.password".to_owned(), password, Purpose::Presented);
    }
    for (name, link) in &config.links {
        for (index, token) in link.accept.tokens.iter().enumerate() {
            add(format!("links.{name}.accept_tokens[{index}]"), token, Purpose::Accepted);
        }
        for header in link.headers.iter().filter(|header| header.is_secret) {
            add(format!("links.{name}.headers.{}", header.name), &header.value, Purpose::Presented);
        }
        for (key, secret) in presented(&link.auth) {
            add(format!("links.{name}.auth.{key}"), secret, Purpose::Presented);
        }
    }
    for (name, source) in &config.sources {
        let signs = matches!(source.verify, Verification::StandardWebhooks(_));
        for (index, secret) in source.verify.secrets().iter().enumerate() {
            add(
                format!("sources.{name}.verify[{index}]"),
                secret,
                if signs { Purpose::Signing } else { Purpose::Accepted },
            );
        }
    }
    for target in config.deliveries.targets.values() {
        let section = target.section();
        let auth = match &target.auth {
            Some(TargetAuth::Bearer(auth)) => presented(auth),
            Some(TargetAuth::Basic { username, password }) => {
                vec![("basic.username", username), ("basic.password", password)]
            }
            None => Vec::new(),
        };
        for (key, secret) in auth {
            add(format!("{section}.auth.{key}"), secret, Purpose::Presented);
        }
        for (key, secret) in target.destinations().filter_map(|(key, url)| Some((key, url.secret()?))) {
            add(format!("{section}.{key}"), secret, Purpose::Presented);
        }
        for (header, value) in &target.headers {
            add(format!("{section}.headers.{header}"), value, Purpose::Presented);
        }
        for (index, secret) in target.secrets.iter().enumerate() {
            add(format!("{section}.secrets[{index}]"), secret, Purpose::Signing);
        }
    }
    for (index, secret) in config.deliveries.callbacks.secrets.iter().enumerate() {
        add(format!("callbacks.secrets[{index}]"), secret, Purpose::Signing);
    }
    for (name, alert) in &config.alerts {
        for (key, secret) in alert.secrets() {
            add(format!("alerts.{name}.{key}"), secret, Purpose::Presented);
        }
    }
    for identity in config.tls_settings().filter_map(|tls| tls.identity.as_ref()) {
        add(identity.key_setting.clone(), &identity.key, Purpose::PrivateKey);
    }
    all
}

fn presented(auth: &Outbound) -> Vec<(&'static str, &SecretRef)> {
    match auth {
        Outbound::Token(token) => vec![("token", token)],
        Outbound::OAuth2(oauth) => {
            vec![("oauth2.client_id", &oauth.client_id), ("oauth2.client_secret", &oauth.client_secret)]
        }
    }
}
