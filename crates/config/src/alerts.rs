//! `[alerts.NAME]`: a chat channel or a mailbox that is told when something needs a person.

use std::time::Duration;

use equitri_protocol::Id;
use url::Url;

use crate::read::{DAY, Entry, MINUTE, SECOND, Table};
use crate::settings::alerts::{CHAT, MAIL};
use crate::{CertificateFile, ConfigError, SecretRef};

#[derive(Debug)]
pub struct Alert {
    pub name: Id,
    pub channel: Channel,
    /// The least time between two messages.
    pub every: Duration,
    /// Messages may have a task's title, and what a peer or a target has answered.
    pub details: bool,
    /// Where people open the console. Default: at the connector's own address.
    pub console: Option<Url>,
    /// Trusted beside the public authorities.
    pub ca: Option<CertificateFile>,
}

/// A chat's URL is a secret, since whoever has it can post there.
#[derive(Debug)]
pub enum Channel {
    Slack(SecretRef),
    Teams(SecretRef),
    Mail(Box<Mail>),
}

#[derive(Debug)]
pub struct Mail {
    pub host: String,
    pub port: u16,
    pub security: MailSecurity,
    pub login: Option<(SecretRef, SecretRef)>,
    pub from: String,
    pub to: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MailSecurity {
    Tls,
    /// A server that does not offer it gets nothing.
    StartTls,
    None,
}

impl Alert {
    pub(crate) fn read(name: &Id, entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let format = table.get_with("format", |it| it.choice(&["slack", "teams", "mail"].map(|word| (word, word))))?;
        let format =
            format.ok_or_else(|| table.error("format", "is missing", r#"add format = "slack", "teams" or "mail""#))?;
        if let Some(key) = table.first_of(if format == "mail" { CHAT } else { MAIL }) {
            return Err(table.error(key, format!("has no use in the format {format}"), "remove it"));
        }
        let channel = match format {
            "mail" => Channel::Mail(Mail::read(&table)?.into()),
            "slack" => Channel::Slack(chat_url(&table)?),
            _ => Channel::Teams(chat_url(&table)?),
        };
        Ok(Self {
            name: name.clone(),
            channel,
            every: table.duration("every", SECOND..=DAY)?.unwrap_or(5 * MINUTE),
            details: table.get("details")?.unwrap_or_default(),
            console: table.get("console")?,
            ca: table.get("ca")?,
        })
    }

    pub fn format(&self) -> &'static str {
        match self.channel {
            Channel::Slack(_) => "slack",
            Channel::Teams(_) => "teams",
            Channel::Mail(_) => "mail",
        }
    }

    /// Each with its key.
    pub fn secrets(&self) -> Vec<(&'static str, &SecretRef)> {
        match &self.channel {
            Channel::Slack(url) | Channel::Teams(url) => vec![("url", url)],
            Channel::Mail(mail) => {
                mail.login.iter().flat_map(|(name, password)| [("username", name), ("password", password)]).collect()
            }
        }
    }
}

fn chat_url(table: &Table) -> Result<SecretRef, ConfigError> {
    let entry = table.entry("url").ok_or_else(|| table.error("url", "is missing", r#"add url = "env:CHAT_URL""#))?;
    match SecretRef::parse(entry.text()?) {
        Some(secret) => Ok(secret),
        None => entry.read::<Url>().map(|url| SecretRef::Plain(url.as_str().into())),
    }
}

impl Mail {
    fn read(table: &Table) -> Result<Self, ConfigError> {
        let example = r#""smtp://mail.example.com:587""#;
        let mend = format!("write it as {example}. smtps:// is TLS from the start, and smtp+plain:// is no TLS at all");
        let server = Url::parse(&table.require::<String>("smtp", example)?).ok();
        let server =
            server.filter(|url| url.username().is_empty() && url.password().is_none() && url.path().len() <= 1);
        let unfit = || table.error("smtp", "is not the address of a mail server", &mend);
        let (server, host) = server.as_ref().and_then(|url| Some((url, url.host_str()?))).ok_or_else(unfit)?;
        let host = host.trim_matches(['[', ']']).to_owned();
        let is_local = host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|it| it.is_loopback());
        let (security, port) = match server.scheme() {
            "smtps" => (MailSecurity::Tls, 465),
            "smtp" if is_local && table.entry("ca").is_none() => (MailSecurity::None, 25),
            "smtp" => (MailSecurity::StartTls, 587),
            "smtp+plain" => (MailSecurity::None, 25),
            _ => return Err(unfit()),
        };
        let login = match table.entry("username").or(table.entry("password")) {
            Some(_) if security == MailSecurity::None && !is_local => {
                return Err(table.error("smtp", "would send the password in the clear", "use smtp:// or smtps://"));
            }
            Some(_) => Some((username(table)?, table.require("password", r#""env:SMTP_PASSWORD""#)?)),
            None => None,
        };
        let missing = |key, example| table.error(key, "is missing", format!("add {key} = {example}"));
        let to =
            table.get_with("to", |it| it.items().unwrap_or_else(|_| vec![it.clone()]).iter().map(address).collect())?;
        Ok(Self {
            port: server.port().unwrap_or(port),
            host,
            security,
            login,
            from: table.get_with("from", address)?.ok_or_else(|| missing("from", r#""equitri@example.com""#))?,
            to: to.filter(|to: &Vec<_>| !to.is_empty()).ok_or_else(|| missing("to", r#"["desk@example.com"]"#))?,
        })
    }
}

fn username(table: &Table) -> Result<SecretRef, ConfigError> {
    let text: String = table.require("username", r#""equitri@example.com""#)?;
    Ok(SecretRef::parse(&text).unwrap_or_else(|| SecretRef::Plain(text.into())))
}

/// The mail library has the last word on it, which `doctor` reports.
fn address(entry: &Entry) -> Result<String, ConfigError> {
    let text = entry.text()?.trim();
    let is_one = text.matches('@').count() == 1 && !text.contains(char::is_control);
    let unfit = || entry.error("is not one mail address", r#"write "desk@example.com"; for several, a list"#);
    is_one.then(|| text.to_owned()).ok_or_else(unfit)
}
