//! Holds the path, the headers and the query of a call against the peer's file.

use secrecy::ExposeSecret;

use super::Mismatch;
use crate::SecretRef;
use crate::link::Link;
use crate::proposal::{Exchange, parameter, quoted};
use crate::schema::{Api, Operation, Parameter};
use crate::wire::{Field, Headers, Message, PathPattern, Segment, split, vocabulary};

/// The operation that this message would call. One with plain words goes before one with parameters.
pub(super) fn operation<'a>(link: &Link, api: &'a Api, message: Message) -> Option<&'a Operation> {
    let ours = link.wire.peer_paths.of(message);
    let called =
        api.operations.iter().filter(|it| it.method == message.method() && leads_to(link, api, ours, &it.path));
    called.min_by_key(|operation| operation.path.matches('{').count())
}

pub(super) fn unknown_path(link: &Link, message: Message, meant: Option<&Exchange>) -> Mismatch {
    let (ours, key) = (link.wire.peer_paths.of(message), message.path_key());
    let mend = match meant {
        Some(exchange) => {
            let names_us = ours.segments.iter().any(|segment| matches!(segment, Segment::OurOrgId(_)));
            let org = if names_us || exchange.paths_name_caller() { "{ourOrgId}" } else { "{orgId}" };
            format!("set wire.paths.{key} = {}", quoted(exchange.path(message, org)))
        }
        None => format!("correct wire.paths.{key}, or name the peer's file for its task API"),
    };
    Mismatch { problem: format!("has no {} {ours}, where our {message} would go", message.method()), mend }
}

pub(super) fn parameters(link: &Link, message: Message, operation: &Operation) -> Vec<Mismatch> {
    let headers = operation.parameters.iter().filter(|it| it.location == "header");
    let query = operation.required("query").filter(|it| link.url.query_pairs().all(|(name, _)| name != it.name));
    let query = query.map(|Parameter { name, .. }| Mismatch {
        problem: format!("requires the query parameter {name}, which our {message} would not send"),
        mend: format!("end url with ?{name}=VALUE"),
    });
    headers.filter_map(|parameter| header(link, message, parameter)).chain(query).collect()
}

fn header(link: &Link, message: Message, parameter: &Parameter) -> Option<Mismatch> {
    let name = &parameter.name;
    let value = quoted(parameter.suggestion.as_deref().unwrap_or("VALUE"));
    let mend = format!("set headers = {{ {} = {value} }}", quoted(name));
    let Some(ours) = link.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)) else {
        let is_lacking = parameter.is_required && !link.wire.headers.is_set_by_us(&name.to_ascii_lowercase());
        let mend = Headers::key_for(name).map_or(mend, |key| format!("set wire.headers.{key} = {}", quoted(name)));
        let problem = format!("requires the header {name}, which our {message} would not send");
        return is_lacking.then_some(Mismatch { problem, mend });
    };
    let SecretRef::Plain(value) = &ours.value else { return None };
    let is_allowed = parameter.choices.is_empty() || parameter.choices.iter().any(|it| it == value.expose_secret());
    let problem = format!("does not allow the value that our {message} has in the header {name}");
    (!is_allowed).then_some(Mismatch { problem, mend })
}

/// The base can be split between `url` and the path in another way than the file splits it, so the ends are compared.
fn leads_to(link: &Link, api: &Api, ours: &PathPattern, theirs: &str) -> bool {
    let base = split(link.url.path()).map(|word| Segment::Literal(word.to_owned()));
    let whole = Vec::from_iter(base.chain(ours.segments.iter().cloned()));
    let ends_alike = |template: &str| {
        let parts = Vec::from_iter(split(template));
        (ours.segments.len()..=whole.len()).contains(&parts.len())
            && whole.iter().rev().zip(parts.iter().rev()).all(|(ours, theirs)| fits(ours, theirs))
    };
    let with_base = |server: &String| {
        let path =
            server.split_once("://").map_or(server.as_str(), |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
        let words = Vec::from_iter(split(path));
        (0..words.len()).any(|from| ends_alike(&format!("/{}{theirs}", words[from..].join("/"))))
    };
    let slash_agrees = ours.trailing_slash == theirs.ends_with('/');
    slash_agrees && (ends_alike(theirs) || api.servers.iter().any(with_base))
}

fn fits(ours: &Segment, theirs: &str) -> bool {
    let Some(name) = parameter(theirs) else {
        return match ours {
            Segment::Literal(word) => word == theirs,
            Segment::OurOrgId(id) => id.as_str() == theirs,
            Segment::OrgId | Segment::TaskId => false,
        };
    };
    match vocabulary::recognise_name(name) {
        Some(Field::TaskId) => *ours == Segment::TaskId,
        Some(Field::OrgId) => *ours != Segment::TaskId,
        _ => true,
    }
}
