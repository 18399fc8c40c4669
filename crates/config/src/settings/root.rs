//! The sections of the file, and the keys of the small ones.

use super::Absent::*;
use super::Kind::*;
use super::targets::{EVENTS, SIGNING};
use super::{Kind, Setting, alerts, api, backends, calls, links, sources, targets};

/// The whole configuration.
pub const FILE: Kind = Table(&[settings! {
    /// A link joins the connector to one API of one peer, which is the other party. GRIDSZ has one API for the tasks
    /// that you create (InTask) and another for those that you receive (OutTask), so you need a link for each that you
    /// use. The peer calls the connector under `/equitri/NAME`. See docs/guides/peer.md.
    links: Map("NAME", &links::LINK), Unset("none");
    /// A target is a system of yours to which the connector sends events. Without a `key`, it gets a notice of each
    /// event at least once. With a `key`, each request is an action, which takes effect only once, as when it makes a
    /// work order. See docs/guides/own-backend.md.
    targets: Map("NAME", &targets::TARGET), Unset("none");
    /// A backend is your ERP or ticket system. The connector keeps each task in step with one record in it, in both
    /// directions. A backend and a target cannot have the same name. See docs/guides/erp.md.
    backends: Map("NAME", &backends::BACKEND), Unset("none");
    /// A source takes a webhook of your own system at `POST /v1/sources/NAME`. The body is JSON or a form, of up to 1
    /// MiB. Without a `template`, a message only tells the connector which records of a backend to read, which is the
    /// better choice wherever your system can be read. With a `template`, each message becomes a write to a task.
    sources: Map("NAME", &sources::SOURCE), Unset("none");
    /// This section says who may call the connector's API and use its console. See docs/guides/access.md.
    api: api::API, Unset("nobody");
    /// An alert is a chat channel or a mailbox. It is told when a task needs a person, and when a link, a target or a
    /// backend is failing. See docs/guides/alerts.md.
    alerts: Map("NAME", &alerts::ALERT), Unset("none");
    /// Use this section if calls to the internet must go through a proxy, or if a system on your own network has no
    /// HTTPS. In both lists, a range covers only the URLs that spell out an address, because no name is looked up for
    /// it.
    network: Table(&[NETWORK]), Unset("none");
    /// This section says how long finished things are kept. Open work never expires.
    retention: Table(&[RETENTION]), Unset("none");
    /// A write through the API can carry the header `Callback-Url`, which is called when the write's operation ends.
    /// This section says which addresses it may name.
    callbacks: Table(&[CALLBACKS, SIGNING, calls::TLS, targets::PACE]), Unset("none");
    /// With this section, a stack on AWS puts events on an EventBridge bus. An event's source is `equitri`, its detail
    /// type is the event's type, and its detail is the usual body without `task`. On one machine there is no bus, so
    /// these deliveries are skipped.
    bus: Table(&[BUS, targets::PACE]), Unset("none");
    /// Each template is a JSON body of your own design, under a name by which a target, a source or a callback refers
    /// to it.
    templates: Map("NAME", &Template), Unset("none");
    /// Every template and expression can use these values, as `variables.NAME`.
    variables: Map("NAME", &Scalar), Unset("none");
    /// A map gives the backend's word for each of the peer's, as in `PLANNED = "Scheduled"`. It is used in both
    /// directions, and letter case does not count. If several of the peer's words map to the same one, say which of
    /// them it becomes on the way back: `to_peer = { Open = "ACCEPTED" }`.
    maps: Map("NAME", &Words), Unset("none");
    /// After you remove a link, a target, a backend or a source, list its name here. Its unfinished work is then given
    /// up, so let that drain first. A name that just disappears may have been renamed, so the connector holds back the
    /// actions under each new name until you have said which it was.
    ///
    /// **Do not retire a name that was in truth renamed**, or the orders that wait are made a second time. Use
    /// `formerly` for that.
    retired: Table(&[RETIRED]), Unset("none");
}]);

const NETWORK: &[Setting] = settings! {
    /// Every HTTPS call to a peer, backend, target, callback, issuer or chat goes through this proxy, in a tunnel.
    /// Write its address, as in `"http://proxy.example.com:3128"`, or a table if it asks for an account. Only HTTP
    /// Basic is supported, and not NTLM, Kerberos or SOCKS.
    ///
    /// Loopback, plain HTTP, AWS's own services and a mail server are always called directly. Without this setting,
    /// calls to peers and issuers follow `HTTPS_PROXY` in the environment, and calls to backends and targets do not.
    ///
    /// If the proxy inspects TLS, name its authority as the `ca` of each link, target and issuer. A file that is
    /// downloaded from any other host trusts only the public authorities. The proxy looks each name up for itself, so
    /// **have it refuse private addresses**, as the connector does for callbacks and downloads.
    proxy: Either(&[Text, Table(&[PROXY])]), Unset("none");
    /// These names, addresses and ranges are called without the proxy. A name also covers every name under it.
    no_proxy: List(&Text), Unset("none");
    /// The URLs of these names, addresses and ranges may start with `http://`. A name covers only itself. **Whoever is
    /// on the network in between can read the tasks and your credentials**, so prefer `tls.ca` if the host has a
    /// certificate of your own. It does not apply to an issuer of tokens, a callback or a download.
    plain_http: List(&Text), Unset("none");
};

const PROXY: &[Setting] = settings! {
    /// This is the proxy's address.
    url: Text, Required;
    /// This is the name of your account at the proxy.
    username: Text, Unset("required with `password`");
    /// This is the password of that account.
    password: Secret, Unset("required with `username`");
};

const RETENTION: &[Setting] = settings! {
    /// Finished operations, history, events and deliveries are kept for this long, and old versions go with the
    /// history. A program that reads the feed less often than this misses events. A change applies to what finishes
    /// later.
    records: Duration("1d", "36500d"), Is("30d");
    /// A task in a final status is kept for this long after its last change. **It is then erased for good, also if it
    /// was stored before you set this.** A task that needs a person or has unfinished work stays.
    tasks: Duration("1d", "36500d"), Unset("for ever");
};

const CALLBACKS: &[Setting] = settings! {
    /// A callback may go to these names, addresses and ranges, on any port. A name that leads to a private address is
    /// refused when connecting, unless that address is listed too.
    allowed_hosts: List(&Text), Unset("none, so no callback is allowed");
    /// A callback's URL must be HTTPS. If you turn this off, its headers can travel in the clear.
    require_https: Flag, Is("true");
};

const BUS: &[Setting] = settings! {
    /// This is the name of the bus. Give the same as the stack's parameter `EventBus`, or the deliveries are rejected.
    /// EventBridge silently drops the events for a bus that does not exist, so `equitri doctor` and the deployment
    /// check that it does.
    name: Text, Required;
    /// The events of these types go to the bus.
    events: List(&EVENTS), Is(r#"["task.created", "task.updated", "task.attention", "operation.ended"]"#);
};

const RETIRED: &[Setting] = settings! {
    /// These links are gone for good.
    links: List(&Text), Unset("none");
    /// These targets are gone for good. The list can also have `"bus"` and `"callbacks"`.
    targets: List(&Text), Unset("none");
    /// These backends are gone for good.
    backends: List(&Text), Unset("none");
    /// These sources are gone for good.
    sources: List(&Text), Unset("none");
};
