//! Whether each channel of alerts takes a message. People read it, so it is sent only on request.

use equitri_config::Config;
use equitri_config::alerts::{Alert, Channel};
use equitri_protocol::alerts::Letter;
use equitri_wire::{Internet, Secrets, alert};
use futures::future::join_all;

use super::{Diagnosis, Finding};

pub(super) async fn examine(config: &Config, secrets: &Secrets, sends: bool) -> Vec<Finding> {
    let network = Internet::with(&config.network, secrets);
    let examine = async |alert: &Alert| {
        let mend = match alert.channel {
            Channel::Mail(_) => "check smtp, username, password, from and to with whoever runs the mail server",
            Channel::Slack(_) | Channel::Teams(_) => "check that url is the channel's current webhook",
        };
        let diagnosis = match sends {
            false => Diagnosis::doubtful("has not been tried", "send it a message with --test-alerts"),
            true => match alert::send((&*network, &config.network), secrets, alert, &Letter::test(), None).await {
                Ok(()) => Diagnosis::sound("has taken a test message: look whether it has arrived"),
                Err(cause) => Diagnosis::failed(cause, mend),
            },
        };
        diagnosis.about(format!("alerts.{}", alert.name))
    };
    join_all(config.alerts.values().map(examine)).await
}
