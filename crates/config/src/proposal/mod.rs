//! Proposes a link's settings from the peer's OpenAPI file, as the text of a configuration.

mod access;
mod exchange;
mod fields;
mod layout;
mod text;

use std::path::Path;

pub(crate) use exchange::{Exchange, parameter};
use text::Section;
pub(crate) use text::quoted;

use crate::schema::Api;
use crate::wire::Message;

pub struct Proposal {
    /// One `[links.NAME]` for each API of the protocol that the file describes.
    pub text: String,
    /// The settings that the file does not settle, each with the reason.
    pub guesses: Vec<String>,
}

impl Proposal {
    /// The settings call the file `file_name`, and accept `peer_token`. The error completes a sentence about the file.
    pub fn from_openapi(file: &Path, file_name: &str, peer_token: &str) -> Result<Self, String> {
        let api = Api::load(file)?;
        let mut proposal = Self { text: String::new(), guesses: Vec::new() };
        for (index, exchange) in Exchange::find_all(&api)?.iter().enumerate() {
            let name = if index == 0 { "gridsz".to_owned() } else { format!("gridsz-{}", index + 1) };
            let gap = if index == 0 { "" } else { "\n" };
            proposal.text +=
                &format!("{gap}# Proposed from the peer's OpenAPI file. The peer calls us under /equitri/{name}.");

            let mut link = Section::new(format!("links.{name}"));
            access::propose(&mut link, &api, exchange, peer_token);
            match &exchange.of(Message::Fetch).body.fragment {
                Some(place) => link.set("schema", quoted(format!("{file_name}#{}", place.replace('%', "%25")))),
                None => link.remark("The task's schema is in another file: name it under `schema`."),
            }
            let fields = fields::propose(&mut link, exchange);
            let mut wire = link.inner("wire");
            wire.set("openapi", quoted(file_name));
            let mut sections = layout::propose(&mut wire, exchange);
            sections.push(access::header_names(&wire, &api, exchange));
            for section in [link, fields, wire].into_iter().chain(sections) {
                section.append_to(&mut proposal.text, &mut proposal.guesses);
            }
        }
        Ok(proposal)
    }
}
