//! Mail by SMTP, as plain text.

use equitri_config::alerts::{Alert, Mail, MailSecurity};
use equitri_protocol::alerts::Letter;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;
use url::Url;

use crate::Secrets;

pub(super) async fn send(
    secrets: &Secrets,
    alert: &Alert,
    settings: &Mail,
    letter: &Letter,
    console: Option<&Url>,
) -> Result<(), String> {
    let mut transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&settings.host)
        .port(settings.port)
        .tls(tls(alert, settings)?);
    if let Some((name, password)) = &settings.login {
        let read = futures::try_join!(secrets.get(name), secrets.get(password));
        let (name, password) = read.map_err(|error| error.to_string())?;
        transport =
            transport.credentials(Credentials::new(name.expose_secret().into(), password.expose_secret().into()));
    }
    let sent = transport.build::<Tokio1Executor>().send(message(settings, letter, console)?).await;
    sent.map(drop).map_err(|error| format!("the mail server: {error}"))
}

fn message(settings: &Mail, letter: &Letter, console: Option<&Url>) -> Result<Message, String> {
    let mailbox = |text: &String| text.parse::<Mailbox>().map_err(|error| format!("the address {text}: {error}"));
    let head = Message::builder().from(mailbox(&settings.from)?).subject(&letter.subject).message_id(None);
    let head = settings.to.iter().try_fold(head, |head, to| mailbox(to).map(|to| head.to(to)))?;
    let lines = letter.lines.iter().cloned().chain(console.map(|url| format!("Open the console: {url}")));
    head.header(ContentType::TEXT_PLAIN).body(Vec::from_iter(lines).join("\n\n")).map_err(|error| error.to_string())
}

fn tls(alert: &Alert, settings: &Mail) -> Result<Tls, String> {
    let wrap = match settings.security {
        MailSecurity::None => return Ok(Tls::None),
        MailSecurity::Tls => Tls::Wrapper,
        MailSecurity::StartTls => Tls::Required,
    };
    let mut parameters = TlsParameters::builder(settings.host.clone());
    for der in alert.ca.as_ref().map(|ca| ca.read()).transpose().map_err(|error| error.to_string())?.unwrap_or_default()
    {
        parameters = parameters.add_root_certificate(Certificate::from_der(der.to_vec()).map_err(|it| it.to_string())?);
    }
    parameters.build_rustls().map(wrap).map_err(|error| error.to_string())
}
