//! Proposes how to reach the peer: its address, our names, the credentials and the headers.

use url::Url;

use super::Exchange;
use super::text::{Section, list, quoted};
use crate::schema::{Api, Credentials, Parameter};
use crate::wire::{Field, Headers, Message, vocabulary};

const UNKNOWN_HOST: &str = "https://peer.example";

pub(super) fn propose(link: &mut Section, api: &Api, exchange: &Exchange, peer_token: &str) {
    let url = address(UNKNOWN_HOST, api.servers.first().map_or("", String::as_str));
    link.ask("url", quoted(url.trim_end_matches('/')), "the peer's base, for the environment that you use");
    link.ask("system_id", quoted("ERP"), "the name by which the peer knows your system");
    let names_sender = Message::ALL.iter().any(|message| exchange.place(*message, Field::SenderOrgId).is_some());
    if names_sender || super::layout::has_sole_org(exchange) {
        link.ask("org_id", quoted("OURS"), "the id by which the peer knows your organisation");
    }
    match &api.credentials {
        Some(Credentials::Client(token_url)) => {
            let token_url = quoted(address(&url, token_url));
            let value =
                format!(r#"{{ token_url = {token_url}, client_id = "ID", client_secret = "env:GRIDSZ_SECRET" }}"#);
            link.ask("auth.oauth2", value, "the peer gives you these");
        }
        _ => link.ask("auth.token", quoted("env:GRIDSZ_TOKEN"), "the peer gives you this token"),
    }
    link.remark("Give this token to the peer. To rotate it, list a second one.");
    link.set("accept_tokens", list([peer_token]));

    let mut headers = Vec::new();
    let mut is_settled = true;
    for header in required_headers(api, exchange).filter(|it| Headers::key_for(&it.name).is_none()) {
        headers.push(format!("{} = {}", quoted(&header.name), quoted(header.suggestion.as_deref().unwrap_or("1"))));
        is_settled &= header.choices.len() == 1;
    }
    if !headers.is_empty() {
        let doubt = (!is_settled).then_some("the file requires these, and does not settle their values");
        link.set_or_guess("headers", format!("{{ {} }}", headers.join(", ")), doubt);
    }
}

/// `wire.headers`, where the file has other names for the protocol's headers.
pub(super) fn header_names(wire: &Section, api: &Api, exchange: &Exchange) -> Section {
    let mut section = wire.inner("headers");
    if let Some(Credentials::Header(name)) = &api.credentials
        && vocabulary::plain(name) != "authorization"
    {
        section.guess("token", quoted(name), "the peer's calls to us must then carry their token there too");
    }
    let mut named = Vec::new();
    for header in required_headers(api, exchange) {
        if let Some(key) = Headers::key_for(&header.name).filter(|key| !named.contains(key)) {
            section.guess(key, quoted(&header.name), "by its name");
            named.push(key);
        }
    }
    section
}

/// Each once, and without those that we send by default or that carry our token.
fn required_headers<'a>(api: &Api, exchange: &Exchange<'a>) -> impl Iterator<Item = &'a Parameter> {
    let mut seen = Vec::new();
    if let Some(Credentials::Header(name)) = &api.credentials {
        seen.push(name.to_ascii_lowercase());
    }
    let required = Message::ALL.map(|message| exchange.of(message)).into_iter().flat_map(|it| it.required("header"));
    required.filter(move |header| {
        let name = header.name.to_ascii_lowercase();
        let is_new = !seen.contains(&name) && !Headers::default().is_set_by_us(&name);
        seen.push(name);
        is_new
    })
}

/// An address that the settings take: the file's may be only a path, or plain HTTP.
fn address(base: &str, given: &str) -> String {
    let Ok(mut url) = Url::parse(base).and_then(|base| base.join(given)) else { return base.to_owned() };
    if !crate::is_loopback(&url) && url.set_scheme("https").is_err() {
        return base.to_owned();
    }
    url.into()
}
