//! `[sources.NAME]`

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting, calls};

pub(super) const SOURCE: Kind = Table(&[OWN, calls::FORMERLY, WITH_TEMPLATE]);

const SECRETS: Kind = Either(&[Secret, List(&Secret)]);

const OWN: &[Setting] = settings! {
    /// This is how a message proves that it comes from your system. Give one of `token`, `basic`, `hmac` and
    /// `standard_webhooks`. Each secret can be a list, so that you can rotate it.
    verify: Table(&[VERIFY]), Required;
    /// This says which task a message is about. Give `backend` or `target` with `reference`; or give `link`, `org_id`
    /// and `task_id`. A source never creates a task.
    task: Table(&[TASK]), Required;
    /// Only the messages for which this holds count, and the others are `ignored`. Use it if your system also reports
    /// records that belong to no task, since those messages would fail.
    when: Expression, Unset("all");
    /// Some senders want this parameter of the URL answered as text before they send any message.
    echo: Text, Unset("`validationToken` for a backend, or else none");
    /// The template of this name turns a message into a merge patch. A member whose value is missing from the message
    /// is left alone, and `null` removes it. A source for a backend cannot have one. `id`, `order`, `patience`,
    /// `download_as` and `allowed_addresses` are only for a source that has one.
    template: Text, Unset("required, except for a backend");
};

/// The settings that only a source with a template has a use for.
pub(crate) const WITH_TEMPLATE: &[Setting] = settings! {
    /// This gives a message's id. A message whose id has come before gets the first one's answer, and is not stored.
    id: Expression, Unset("the header `webhook-id` with Standard Webhooks, or else none");
    /// This gives a number or an ISO 8601 time that is higher in a later message. A message then changes no field that
    /// a later one has shown, although its comments still count. Without it, nothing tells an overtaken edit from a new
    /// one.
    order: Expression, Unset("the time of arrival");
    /// A message waits this long for its task, since a webhook often comes before the order's reference is known.
    /// Its write may take as long to come back from the master.
    patience: Duration("1s", "1d"), Is("15m");
    /// A file that a message names is downloaded with the `auth` and `headers` of this target, if it is at that
    /// target's origin.
    download_as: Text, Unset("the target under `task`");
    /// A file that a message names may also be downloaded from these private addresses and ranges, as for a link's
    /// `files`.
    allowed_addresses: List(&Text), Unset("none");
};

const VERIFY: &[Setting] = settings! {
    /// The request has this token. It is in `Authorization: Bearer`, unless one of the next three says otherwise.
    token: SECRETS, Unset("none");
    /// The token stands alone in this header, such as `"X-Api-Key"`.
    header: Text, Unset("none");
    /// The token is this parameter of the URL.
    query: Text, Unset("none");
    /// The token is at this place in the body, such as `"/clientState"`.
    body: Place, Unset("none");
    /// The sender signs in with HTTP Basic.
    basic: Table(&[BASIC]), Unset("none");
    /// The request has an HMAC of its body.
    hmac: Table(&[HMAC]), Unset("none");
    /// The request has a Standard Webhooks signature by this secret, made within five minutes of our time.
    standard_webhooks: SECRETS, Unset("none");
};

const BASIC: &[Setting] = settings! {
    /// The sender gives this name.
    username: Text, Required;
    /// The sender gives this password.
    password: SECRETS, Required;
};

const HMAC: &[Setting] = settings! {
    /// The sender signs with this key.
    secret: SECRETS, Required;
    /// This header has the signature.
    header: Text, Required;
    /// The signature is made with this hash.
    algorithm: Choice(&["sha256", "sha1", "sha512"]), Is("sha256");
    /// The signature is written in this encoding.
    encoding: Choice(&["hex", "base64"]), Is("hex");
    /// This text stands before the signature, such as `"sha256="`.
    prefix: Text, Unset("none");
    /// This header has a time that is signed too. It must be within five minutes of our time.
    timestamp: Text, Unset("none");
    /// This says how the time and the body are joined for signing, as in `"{timestamp}.{body}"`.
    signed: Text, Unset("any time, and then the body");
};

const TASK: &[Setting] = settings! {
    /// The message is about records of this backend, which are then read. Its body is not stored, so it does no harm if
    /// it is late, repeated or lost.
    backend: Text, Unset("none");
    /// The message is about the task whose action at this target has the reference.
    target: Text, Unset("none");
    /// This gives the reference, as in `"body.order"`. For a backend, it may give a list of up to 1,000.
    reference: Expression, Unset("required with `backend` or `target`");
    /// The message is about a task of this link.
    link: Text, Unset("none");
    /// This gives that task's organisation.
    org_id: Expression, Unset("required with `link`");
    /// This gives that task's id.
    task_id: Expression, Unset("required with `link`");
};
