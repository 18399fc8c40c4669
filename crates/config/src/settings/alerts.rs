//! `[alerts.NAME]`

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting};

pub(super) const ALERT: Kind = Table(&[COMMON, CHAT, MAIL]);

const COMMON: &[Setting] = settings! {
    /// The messages go to a channel in Slack or Teams, or to a mailbox.
    format: Choice(&["slack", "teams", "mail"]), Required;
    /// At most one message is sent in this time.
    every: Duration("1s", "1d"), Is("5m");
    /// A message also has each task's title, and what the peer or the target answered. **That can be customers' data,
    /// and no erasure reaches a message that has been sent.**
    details: Flag, Is("false");
    /// Each message links to the console at this address. Set it if `equitri serve` listens on every address or stands
    /// behind a proxy, since its messages have no link otherwise.
    console: Url, Unset("the connector's own address");
    /// This PEM file has a private authority to trust for the chat or the mail server.
    ca: File, Unset("none");
};

pub(crate) const CHAT: &[Setting] = settings! {
    /// This is the channel's incoming webhook, or in Teams that of a workflow. Give it as a secret, since whoever has
    /// it can post.
    url: TextOrSecret, Unset("required for a chat");
};

pub(crate) const MAIL: &[Setting] = settings! {
    /// This is the mail server: `"smtp://mail.example.com:587"`. `smtp://` demands STARTTLS, on port 587 by default; on
    /// loopback without `ca`, it is plain and on port 25. `smtps://` is TLS from the start, on port 465.
    /// `smtp+plain://` has no TLS and so allows no password: it is for a relay on your own network.
    smtp: Text, Unset("required for mail");
    /// The connector signs in to the mail server with this name.
    username: TextOrSecret, Unset("required with `password`");
    /// This is the password for that name.
    password: Secret, Unset("required with `username`");
    /// The messages come from this address.
    from: Text, Unset("required for mail");
    /// The messages go to these addresses.
    to: Either(&[Text, List(&Text)]), Unset("required for mail");
};
