//! `[links.NAME.wire]`

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting};

const PLACE_OR_OFF: Kind = Either(&[Place, Off]);

pub(super) const WIRE: Kind = Table(&[settings! {
    /// These are the peer's paths, under the link's `url`. Each segment is a plain word, `{orgId}`, `{taskId}`, or
    /// `{ourOrgId}` for the link's `org_id`. An id in the path is the one that counts, and a body that names another
    /// `taskId` gets 400.
    paths: Table(&[PATHS]), Unset("as below");
    /// These are our own paths, under `/equitri/NAME`. They default to the peer's, with `{orgId}` in place of
    /// `{ourOrgId}`. If you write `{ourOrgId}` here, every task of the link is under `org_id`, and a write that would
    /// create one elsewhere gets 422.
    our_paths: Table(&[OUR_PATHS]), Unset("as `paths`");
    /// This gives the place of each field in the body of an INDICATION, in both directions. `false` leaves a field out.
    indication: Table(&[COUNT, SYSTEM, SENDER, IDS, CONSTANTS]), Unset("as below");
    /// This gives the place of each field in the body of a SYNC, in both directions.
    sync: Table(&[COUNT, SYSTEM, SENDER, IDS, SYNC, CONSTANTS]), Unset("as below");
    /// This gives the place of each field in the answer to a FETCH, in both directions.
    ///
    /// These fields and the constants are the task's envelope. They are taken out of fetched versions and of writes, so
    /// do not make a constant of a field that your backend must see. A write that gives a constant another value gets
    /// 422.
    task: Table(&[COUNT, TASKS_SYSTEM, SENDER, CONSTANTS]), Unset("as below");
    /// This sets a place for all three messages at once. A message's own table overrides it.
    envelope: Table(&[COUNT, ENVELOPES_SYSTEM, SENDER]), Unset("none");
    /// These fields go in each of our three messages, up to 4 KiB: `{ "/header/priority" = "NORMAL" }`.
    constants: Map("PLACE", &Any), Unset("none");
    /// This gives the names of the protocol's headers.
    headers: Table(&[HEADERS]), Unset("as below");
    /// This is the peer's OpenAPI file. `equitri config check` and `equitri doctor` hold the link's settings against
    /// it. A running connector does not read it, so check again when the peer sends a new one.
    openapi: File, Unset("none");
}]);

const PATHS: &[Setting] = settings! {
    /// An INDICATION is a POST to this path.
    indication: Text, Is("/indication");
    /// A FETCH is a GET of this path. It needs `{taskId}`, and on a link without `org_id` also `{orgId}`.
    fetch: Text, Is("/{orgId}/tasks/{taskId}");
    /// A SYNC is a PUT to this path. It needs the same ids as `fetch`.
    sync: Text, Unset("as `fetch`");
};

const OUR_PATHS: &[Setting] = settings! {
    /// The peer sends its INDICATIONs to this path.
    indication: Text, Unset("as in `paths`");
    /// The peer fetches our copy at this path.
    fetch: Text, Unset("as in `paths`");
    /// The peer sends its SYNCs to this path.
    sync: Text, Unset("as `fetch` here, or else as in `paths`");
};

const COUNT: &[Setting] = settings! {
    /// This holds the version's count. It cannot be left out.
    update_count: Place, Is("/updateCount");
};

const SYSTEM: &[Setting] = settings! {
    /// This holds the name of the sender's system.
    system_id: PLACE_OR_OFF, Is("/systemId");
};

const TASKS_SYSTEM: &[Setting] = settings! {
    /// This holds the name of the sender's system.
    system_id: PLACE_OR_OFF, Is("false");
};

const ENVELOPES_SYSTEM: &[Setting] = settings! {
    /// This holds the name of the sender's system.
    system_id: PLACE_OR_OFF, Unset("each message's own");
};

const SENDER: &[Setting] = settings! {
    /// This holds the sender's organisation.
    sender_org_id: PLACE_OR_OFF, Is("false");
    /// This holds the time of sending.
    created: PLACE_OR_OFF, Is("false");
};

const IDS: &[Setting] = settings! {
    /// This holds the task's organisation.
    org_id: PLACE_OR_OFF, Is("/orgId");
    /// This holds the task's id.
    task_id: PLACE_OR_OFF, Is("/taskId");
};

const SYNC: &[Setting] = settings! {
    /// This holds the reason for a refusal, which is cut at 2,000 characters. It cannot be left out.
    reason: Place, Is("/reason");
    /// This holds the explanation of a refusal, which is cut at 2,000 characters.
    clarification: PLACE_OR_OFF, Is("/clarification");
    /// This holds the status of the master's version. We send it, and do not read it.
    status: PLACE_OR_OFF, Is("false");
};

const CONSTANTS: &[Setting] = settings! {
    /// These fields go in this message alone, beside those of `wire.constants`.
    constants: Map("PLACE", &Any), Unset("none");
};

const HEADERS: &[Setting] = settings! {
    /// This header carries the token. Any other than `authorization` carries it alone, without `Bearer`.
    token: Text, Is("authorization");
    /// This header marks a test. We send this one, and also accept `x-gridsz-test` and `x-gridz-test`.
    test: Text, Is("x-gridsz-test");
    /// This header has an id that is new on each call.
    request_id: Text, Is("x-request-id");
    /// This header has an id that the calls of one conversation share.
    correlation_id: Text, Is("x-correlation-id");
    /// This header has the time of the call.
    request_time: Text, Is("requesttime");
};
