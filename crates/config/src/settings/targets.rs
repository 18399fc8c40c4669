//! `[targets.NAME]`

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting, calls};

pub(super) const TARGET: Kind =
    Table(&[REQUEST, SIGNING, SELECTION, CALLS, calls::TLS, PACE, calls::FORMERLY, KEY, ACTION]);

pub(super) const EVENTS: Kind =
    Choice(&["task.created", "task.updated", "operation.ended", "task.attention", "task.reverted", "attachment.added"]);

const REQUEST: &[Setting] = settings! {
    /// The target gets the events of these types.
    events: List(&EVENTS), Required;
    /// Each request goes to this URL. Its path and query can have the placeholders `{link}`, `{orgId}`, `{taskId}`,
    /// `{key}`, `{reference}`, `{task.FIELD}`, and `{item}` or `{item.FIELD}`. If the address is itself a credential,
    /// as that of a chat's webhook is, give a secret that holds the whole URL.
    url: TextOrSecret, Required;
    /// The deliveries of test tasks go to this URL instead. Without it, a test starts no action and nothing that
    /// follows one. It can be a secret too.
    test_url: TextOrSecret, Unset("none");
    /// Each request has this method.
    method: Choice(&["POST", "PUT", "PATCH", "DELETE"]), Is("POST");
    /// The template of this name, under `[templates]`, makes the request's body.
    template: Text, Unset("the event as JSON");
    /// This is your own test of an answer, such as `"answer.body.result.code == 'CREATED'"`. Under a 2xx, true means
    /// `completed` and false means `rejected`, so let it be false only when nothing was made. If the answer lacks what
    /// it reads, or is a web page for which it is false, the outcome is still unknown. A 3xx or 4xx becomes `completed`
    /// only through an expression that reads `answer.status`, and a 5xx never does.
    success_when: Expression, Unset("judged by the status and the body");
    /// The target gets one delivery for each element of the array at this place, which may have up to 250.
    for_each: Place, Unset("none");
    /// This names a target or a backend whose action must come first. Deliveries wait until that has completed, and can
    /// then use its `{reference}`. They are skipped if it is skipped, or if the task has none. After an action with
    /// `for_each`, give the same `for_each`.
    after: Text, Unset("none");
    /// Each request carries the file of an `attachment.added`, which must be the only event, and the target needs a
    /// `key`. With `raw`, the body is the file, with its `Content-Type` and `Content-Disposition`. With `multipart`, it
    /// is a form with the file, and with each member of `template` as a field.
    file: Choice(&["raw", "multipart"]), Unset("the event as JSON");
    /// With `file = "multipart"`, the form has the file in this field.
    file_field: Text, Is("file");
    /// The target gets an event only if the task then has one of these statuses, in any letter case.
    statuses: List(&Text), Unset("all");
};

pub(super) const SIGNING: &[Setting] = settings! {
    /// Each request is signed once with each of these, as Standard Webhooks prescribes. A secret is `whsec_` followed
    /// by base64. To rotate, add the new one, change the receiver, and then remove the old one.
    secrets: List(&Secret), Unset("unsigned");
};

pub(super) const SELECTION: &[Setting] = settings! {
    /// Only the tasks of these links are sent to it.
    links: List(&Text), Unset("all");
    /// Only the events for which this holds are sent to it, as in `"task.taskType == 'INSTALL'"`. If the expression
    /// fails,
    /// the delivery is rejected. For a backend, this decides only whether a task gets a record.
    when: Expression, Unset("all");
    /// With `shadow`, each request is recorded and none is sent. See docs/guides/going-live.md.
    mode: Choice(&["live", "shadow"]), Is("live");
};

pub(super) const CALLS: &[Setting] = settings! {
    /// This is how the connector proves itself to your system. Give one of `token`, `oauth2` and `basic`. A 401 brings
    /// one new token and one repeat, also for an action.
    auth: Table(&[calls::BEARER, BASIC]), Unset("none");
    /// These headers go with every call: `{ Authorization = "env:ERP_AUTH", X-Tenant = "north" }`.
    headers: Map("HEADER", &TextOrSecret), Unset("none");
    /// Your system gets at most this many calls in a second, from all workers together. Each delivery that waits is
    /// given its
    /// own turn.
    rate_limit: Integer(1, 1000), Unset("no limit");
};

const BASIC: &[Setting] = settings! {
    /// The connector signs in with HTTP Basic.
    basic: Table(&[ACCOUNT]), Unset("none");
};

const ACCOUNT: &[Setting] = settings! {
    /// This is the name of the connector's account.
    username: TextOrSecret, Required;
    /// This is the password of that account.
    password: Secret, Required;
};

pub(super) const PACE: &[Setting] = settings! {
    /// One call may take this long.
    timeout: Duration("1s", "50s"), Is("10s");
    /// This says how a delivery that has failed is tried again. With the defaults, that goes on for over three days. A
    /// `Retry-After` is obeyed up to four hours, or up to `max` if that is longer.
    retry: Table(&[calls::RETRY_MODE, RETRY]), Unset("as below");
};

const RETRY: &[Setting] = settings! {
    /// This is the first wait.
    interval: Duration("1s", "7d"), Is("30s");
    /// This is the longest wait.
    max: Duration("1s", "7d"), Is("4h");
    /// After this many attempts, counting the first, the delivery is `exhausted` and waits for a person.
    attempts: Integer(1, 10_000), Is("30");
};

const KEY: &[Setting] = settings! {
    /// This makes the target's requests actions, which take effect once for each key: `"{orgId}-{taskId}"`. It needs
    /// `{taskId}`, or with `for_each` or `file` a field such as `{item.id}`. It can also have `{task.FIELD}`. The
    /// settings that follow are only for a target that has a key.
    key: Text, Unset("none");
};

/// The settings that only a target with a key has a use for.
pub(crate) const ACTION: &[Setting] = settings! {
    /// This says what happens when nobody knows whether an action took effect, as after a timeout. With `lookup`, the
    /// connector asks `lookup_url`. With `retry`, it sends the same bytes with the same `Idempotency-Key`, which your
    /// system must remember for `key_lifetime`. With `manual`, a person finds out.
    on_unknown: Choice(&["lookup", "retry", "manual"]), Unset("required with `key`");
    /// Your system remembers an `Idempotency-Key` for this long. Repeats end about an hour sooner, or at half of it if
    /// that is later. The action then waits for a person.
    key_lifetime: Duration("1s", "36500d"), Unset("required with `on_unknown = \"retry\"`");
    /// After a call times out, your system must show the order at `lookup_url` within this time. **If it can take
    /// longer, raise this, or the order may be made twice.**
    settle: Duration("0s", "1d"), Is("60s");
    /// The answer names what it has made here, such as the order's number. Give a place in its body, or `header:NAME`.
    reference: Text, Is("/id");
    /// The first group of this regular expression is the reference. `'\((.+)\)$'` takes `7f3a` from `…/orders(7f3a)`.
    reference_pattern: Text, Unset("the whole value");
    /// A GET of this URL says whether the order exists. It has the target's headers and signature, and needs a
    /// placeholder such as `{key}`. `equitri doctor` looks up a key that does not exist, and says what the answer
    /// proves.
    lookup_url: Url, Unset("required for lookups");
    /// The answer to a lookup has the result here, or its list, count or flag. An empty value, 0, false or null there
    /// means that the order was not made.
    lookup_found: Place, Unset("the whole answer");
    /// The answer to a lookup has the reference here. It is looked for within what was found (the first of a list), and
    /// then within the whole answer.
    lookup_reference: Text, Unset("as `reference`");
    /// Each key is looked up before it is first sent, to find the orders that were made before you went live.
    lookup_first: Flag, Is("false");
    /// Several tasks may have one reference. Set this only if one order really serves several tasks: what a later
    /// delivery does to that order, it does for all of them.
    shared_references: Flag, Is("false");
};
