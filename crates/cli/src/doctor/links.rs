//! Whether a link's schema, issuer, token endpoint and peer work. A FETCH is the only message sent.

use std::slice;

use equitri_config::{CertificateFile, Link, Outbound, SchemaMode};
use equitri_protocol::{Count, Document, Pointer, TaskKey, Trace};
use equitri_wire::{Auth, Clock, FetchAnswer, PeerFailure, Peers};
use url::Url;

use super::{Diagnosis, Finding, unknown_task, wire};

const FORBIDDEN_MEND: &str = "ask the peer whether it admits your address and your organisation; \
                              one that lists only the stack's egress address refuses this machine";

pub(super) async fn examine(link: &Link, auth: &Auth, peers: &Peers, tasks: &[TaskKey]) -> Vec<Finding> {
    let mut findings = wire::examine(link, tasks.iter().any(|task| task.link == link.name));
    let mut add =
        |key: &str, diagnosis: Diagnosis| findings.push(diagnosis.about(format!("links.{}.{key}", link.name)));
    if let Some(schema) = &link.schema {
        add(
            "schema",
            schema.verify().map_or_else(|e| Diagnosis::failed(e.problem, e.mend), |()| Diagnosis::sound("compiles")),
        );
    }
    if let Some(jwt) = &link.accept.jwt {
        add("accept_jwt", issuer(auth, &jwt.keys_url, jwt.ca.as_ref()).await);
    }
    if let Err(failure) = peers.try_token(link).await {
        let mend = match link.auth {
            Outbound::OAuth2(_) if failure.credentials_refused => {
                "check client_id, client_secret and scope with the peer, and whether it needs client_auth or parameters"
            }
            Outbound::OAuth2(_) => "check token_url, and that the client's secrets can be read",
            Outbound::Token(_) => "mend that secret",
        };
        add("auth", Diagnosis::failed(format!("{failure}, so the peer was not called"), mend));
        return findings;
    }
    if let Outbound::OAuth2(_) = link.auth {
        add("auth", Diagnosis::sound("the token endpoint gave a token"));
    }

    let tasks: Vec<_> = tasks.iter().filter(|task| task.link == link.name).collect();
    if tasks.is_empty() {
        add("url", peer(link, peers).await);
    }
    for task in tasks {
        findings.push(real_task(link, peers, task).await.about(format!("task {task}")));
    }
    findings
}

pub(super) async fn issuer(auth: &Auth, keys_url: &Url, ca: Option<&CertificateFile>) -> Diagnosis {
    let mend = "set keys_url to the jwks_uri in the issuer's /.well-known/openid-configuration";
    match auth.count_keys(keys_url, ca).await {
        Ok(0) => Diagnosis::failed("the issuer has no key that can verify a token", mend),
        Ok(count) => Diagnosis::sound(format!("the issuer's keys can be read, and {count} can verify a token")),
        Err(cause) => Diagnosis::failed(cause, mend),
    }
}

async fn peer(link: &Link, peers: &Peers) -> Diagnosis {
    let (task, trace) = (unknown_task(&link.name, link.org_id.as_ref()), Trace { test: true, ..Trace::default() });
    match peers.fetch(link, &task, &trace).await {
        FetchAnswer::Gone(status) if status == 403 => {
            Diagnosis::failed("the peer answered 403 Forbidden", FORBIDDEN_MEND)
        }
        FetchAnswer::Gone(status) => {
            Diagnosis::sound(format!("the peer answers {status} for a task that does not exist"))
        }
        FetchAnswer::Version(..) | FetchAnswer::Invalid(_) => Diagnosis::failed(
            "the peer answers with success for a task that does not exist",
            "check that url and wire.paths.fetch lead to its API, and not to a web page",
        ),
        FetchAnswer::Failed(failure) if failure.status.is_some_and(|status| status == 400 || status == 422) => {
            Diagnosis::doubtful(format!("{failure} for a task that we made up"), "name a real one with --task")
        }
        FetchAnswer::Failed(failure) => call_failed(&failure),
    }
}

async fn real_task(link: &Link, peers: &Peers, task: &TaskKey) -> Diagnosis {
    match peers.fetch(link, task, &Trace::default()).await {
        FetchAnswer::Version(count, document) => version(link, task, count, &document),
        FetchAnswer::Invalid(error) => {
            Diagnosis::failed(error, "check wire.paths.fetch and wire.task against the peer's API")
        }
        FetchAnswer::Gone(status) if status == 403 => {
            Diagnosis::failed("the peer answered 403 Forbidden", FORBIDDEN_MEND)
        }
        FetchAnswer::Gone(status) => {
            Diagnosis::failed(format!("the peer answered {status}"), "check the ids, url and wire.paths.fetch")
        }
        FetchAnswer::Failed(failure) => call_failed(&failure),
    }
}

fn version(link: &Link, task: &TaskKey, count: Count, document: &Document) -> Diagnosis {
    if let Err(violation) = link.check_schema(task, document, count, Clock::default().now()) {
        return match link.schema_mode {
            SchemaMode::Enforce => {
                Diagnosis::failed(violation, r#"get the peer's current schema, or set schema_mode = "warn""#)
            }
            SchemaMode::Warn => Diagnosis::doubtful(violation, "get the peer's current schema"),
        };
    }
    let shape = &link.policy.shape;
    let fields = [
        ("status", slice::from_ref(&shape.status)),
        ("task_type", slice::from_ref(&shape.task_type)),
        ("connection", &shape.connection),
    ];
    let has_text = |place: &Pointer| place.get(document.value()).is_some_and(|it| it.is_string() || it.is_number());
    match fields.iter().find(|(_, places)| !places.iter().any(has_text)) {
        Some((key, places)) => {
            let places = Vec::from_iter(places.iter().map(Pointer::to_string)).join(" or ");
            Diagnosis::doubtful(format!("has no text at {places}"), format!("set fields.{key} to its place"))
        }
        None => Diagnosis::sound(format!("version {count} can be read")),
    }
}

fn call_failed(failure: &PeerFailure) -> Diagnosis {
    let mend = match failure.status {
        _ if failure.credentials_refused => "check auth, and wire.headers.token, with the peer",
        Some(status) if status.is_redirection() => "set url to the address that it redirects to",
        Some(status) if status.is_server_error() || status == 429 => "try again later, or ask the peer",
        Some(_) => "check url and wire.paths.fetch against the peer's API",
        None => "check url, and that the peer is running and can be reached from here",
    };
    Diagnosis::failed(failure, mend)
}
