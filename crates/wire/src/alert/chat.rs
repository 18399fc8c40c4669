//! The incoming webhooks of Slack and of Teams. In both, a task's id or title stays text.

use equitri_config::alerts::Alert;
use equitri_config::{NetworkSettings, SecretRef};
use equitri_protocol::alerts::Letter;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use crate::{Certificates, Network, Outgoing, Secrets};

pub(super) async fn post(
    (network, settings): (&dyn Network, &NetworkSettings),
    secrets: &Secrets,
    alert: &Alert,
    url: &SecretRef,
    body: &Value,
) -> Result<(), String> {
    let text = secrets.get(url).await.map_err(|error| error.to_string())?;
    let parsed =
        settings.callable_url(text.expose_secret()).map_err(|it| format!("the secret {url} {}", it.problem))?;
    let request = Outgoing::new(Method::POST, parsed, Certificates::trusting(alert.ca.as_ref())?);
    match network.send(request.with_body("application/json", body.to_string())).await?.status() {
        status if status.is_success() => Ok(()),
        status => Err(format!("it answered {}", status.as_u16())),
    }
}

pub(super) fn for_slack(letter: &Letter, console: Option<&Url>) -> Value {
    // A mention and a link both begin with `<`, whether or not markup is on.
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let lines = [&letter.subject].into_iter().chain(&letter.lines).map(|line| escaped(line));
    let text = Vec::from_iter(lines.chain(console.map(|url| escaped(url.as_str())))).join("\n");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false})
}

/// An adaptive card, as a workflow's webhook takes it. A run of text is never read as Markdown.
pub(super) fn for_teams(letter: &Letter, console: Option<&Url>) -> Value {
    let block = |text: &str, weight: &str| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]});
    let lines = letter.lines.iter().map(|line| block(line, "Default"));
    let open = |url: &Url| json!({"type": "Action.OpenUrl", "title": "Open the console", "url": url});
    let card = json!({
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": Vec::from_iter([block(&letter.subject, "Bolder")].into_iter().chain(lines)),
        "actions": Vec::from_iter(console.map(open)),
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
}
