//! Sends one message to the desk, in a chat or by mail.

mod chat;
mod mail;

use equitri_config::NetworkSettings;
use equitri_config::alerts::{Alert, Channel};
use equitri_protocol::alerts::{LONGEST_SEND, Letter};
use url::Url;

use crate::{Network, Secrets};

/// The error quotes neither a secret nor the answer, which may repeat the message.
pub async fn send(
    network: (&dyn Network, &NetworkSettings),
    secrets: &Secrets,
    alert: &Alert,
    letter: &Letter,
    console: Option<&Url>,
) -> Result<(), String> {
    let console = alert.console.as_ref().or(console);
    let sending = async {
        match &alert.channel {
            Channel::Slack(url) => chat::post(network, secrets, alert, url, &chat::for_slack(letter, console)).await,
            Channel::Teams(url) => chat::post(network, secrets, alert, url, &chat::for_teams(letter, console)).await,
            Channel::Mail(settings) => mail::send(secrets, alert, settings, letter, console).await,
        }
    };
    tokio::time::timeout(LONGEST_SEND, sending).await.map_err(|_| "no answer came in time".to_owned())?
}
