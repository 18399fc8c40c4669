//! `[links.NAME]`, but for its `wire`.

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting, calls, wire};

pub(super) const LINK: Kind = Table(&[PEER, calls::TLS, calls::FORMERLY, CHECKS, PACE, LAYOUT]);

const PEER: &[Setting] = settings! {
    /// The peer's paths are under this address. Redirects are not followed, except for files.
    url: Url, Required;
    /// This is our name in the messages that we send.
    system_id: Text, Required;
    /// This is our role. Exactly one side of a link must be the master, whose version wins. Stored tasks keep their
    /// role, so make a new link instead of changing it.
    role: Choice(&["follower", "master"]), Is("follower");
    /// This is our own organisation. Set it only if `wire` has `{ourOrgId}` in a path, or a place for `sender_org_id`.
    org_id: Text, Unset("the task's");
    /// This is how the connector proves itself to the peer. Give either `token` or `oauth2`.
    auth: Table(&[calls::BEARER]), Required;
    /// The peer may present any of these tokens. To rotate one without a refused call, list the new one beside the old.
    /// A link needs this, `accept_jwt`, or both.
    accept_tokens: List(&Secret), Unset("none");
    /// The peer may present a JWT of this issuer. It must be signed with RSA, ECDSA (P-256 or P-384) or Ed25519, and
    /// must have `exp`, which gets 60 seconds of leeway.
    accept_jwt: Table(&[JWT, calls::AUDIENCE_CLAIM]), Unset("none");
    /// The peer may call only from these addresses and ranges, as in `["192.0.2.0/24"]`. Any other caller gets 403.
    /// Behind a proxy, the address is the proxy's, unless `equitri serve` has `--trust-proxy`.
    accept_from: List(&Text), Unset("any address");
    /// These headers go with every call to the peer, but not to its token endpoint: `{ X-Api-Version = "1" }`.
    headers: Map("HEADER", &TextOrSecret), Unset("none");
};

const JWT: &[Setting] = settings! {
    /// The token's `iss` must be this.
    issuer: Text, Required;
    /// The token must be meant for this audience.
    audience: Text, Required;
    /// The issuer has its JSON Web Key Set at this address. The keys are cached as a secret is.
    keys_url: Url, Required;
    /// The token's `sub` must be this. **Without it, every client that can get this audience from the issuer can act as
    /// the peer.**
    subject: Text, Unset("any");
};

const CHECKS: &[Setting] = settings! {
    /// These statuses allow no further change. Without them no task is ever finished, and each is fetched again daily.
    /// Here and in the next two settings, a status may be in any letter case.
    final_statuses: List(&Text), Unset("none");
    /// This lists the statuses that may follow each status: `{ NEW = ["PLANNED", "CANCELLED"] }`. A status that is not
    /// listed may be followed by any. A master's version may have taken several steps at once, since we do not see each
    /// one.
    transitions: Map("STATUS", &List(&Text)), Unset("any");
    /// This lists the places that a task must fill in each status: `{ PLANNED = ["/plannedDate"] }`.
    required: Map("STATUS", &List(&Place)), Unset("none");
    /// Each task must fit this schema. Write `"outtask.yaml#/components/schemas/Task"` for an OpenAPI 3.0 or 3.1 file,
    /// `"api.json#/definitions/Task"` for Swagger 2.0, or `"task.json"` for a JSON Schema. Like the three settings
    /// above, it applies to each fetched version and each write. A version that fails is not stored, gets no SYNC and
    /// raises `invalid_task`. A write that fails gets 422.
    schema: File, Unset("none");
    /// With `enforce`, a peer that outgrows your copy of its schema stops those tasks. With `warn`, a task that does
    /// not fit is stored all the same, and raises `invalid_task`.
    schema_mode: Choice(&["enforce", "warn"]), Is("enforce");
};

const PACE: &[Setting] = settings! {
    /// One whole call to the peer may take this long, including the request for its token. A peer that hangs holds a
    /// worker for this long. On AWS it holds at most eight, and its other work waits for the schedule.
    timeout: Duration("1s", "25s"), Is("10s");
    /// The peer gets at most this many calls in a second, from all workers together, and further work waits. It counts
    /// all three messages, at the cost of one write to the table for each. It does not count token requests, or the
    /// repeat after a 401.
    rate_limit: Integer(1, 1000), Unset("no limit");
    /// This paces repeated INDICATIONs and failed FETCHes, which are never given up. Apart from it, a peer's
    /// `Retry-After`, in seconds or as a date, holds back the FETCHes and INDICATIONs of the whole link for up to 4
    /// hours.
    retry: Table(&[calls::RETRY_MODE, RETRY]), Unset("as below");
    /// After the master's SYNC, the connector fetches its copy to see what it has stored. **Without this, a change that
    /// crossed one of the master's can be lost.**
    read_back: Flag, Is("true");
    /// While the master does not show what it has accepted, the read-back is repeated for this long, and later writes
    /// wait. **After that, the SYNC alone confirms the write**, and the task gets `unverified`.
    read_back_patience: Duration("1s", "1d"), Is("15m");
    /// The connector fetches the master's copy before each offer, at the cost of one more call. That makes crossed
    /// changes rarer, and shows a master that was restored from a backup before we overwrite it.
    fetch_before_offer: Flag, Is("false");
    /// Set this for a peer that remembers the counts that it has refused, so that none is used again. **Such an offer
    /// can overwrite a change of the master.**
    skip_refused_counts: Flag, Is("false");
    /// An unfinished task that has been quiet for this long is fetched again. It costs one call for each open task.
    refetch_after: Duration("1m", "3650d"), Is("1d");
    /// A task whose count reaches this number is taken to be in a loop, and is halted. The protocol says 500.
    loop_limit: Integer(2, 2_147_483_647), Is("500");
};

const RETRY: &[Setting] = settings! {
    /// This is the first wait. The range is the protocol's.
    interval: Duration("10s", "4h"), Is("1m");
    /// This is the longest wait.
    max: Duration("10s", "4h"), Is("4h");
};

const LAYOUT: &[Setting] = settings! {
    /// Tasks can be found by these values, up to 8: `{ postcode = "/address/postcode" }`. Each is one text, number or
    /// flag, of which the first 128 characters count. The status is always indexed. When you add one, a job indexes the
    /// stored tasks.
    index: Map("NAME", &Place), Unset("none");
    /// This says where a task keeps the few things that the connector reads. All else passes through.
    fields: Table(&[FIELDS]), Unset("as below");
    /// This says how the master alters what it stores, beyond the spellings that always count as the same. Without it,
    /// such writes end `overruled`. When that happens twice at one place, the task's remedy names the line that would
    /// fit, and `equitri check --master` prints these settings for a peer.
    ///
    /// In a place, `*` stands for each element of an array. A place cannot take in the status, the type, the
    /// connection, or all comments or attachments. It can name a stamp on each of them, as in
    /// `"/comments/*/createdBy"`.
    compare: Table(&[COMPARE]), Unset("none");
    /// With this, the link carries photos and documents as files, whose bytes do not count towards a task's 2 MiB.
    /// Without it, attachments pass through untouched, and none reaches a backend. If you add it later, a task's
    /// earlier attachments count as the peer's, and are taken when its attachments next change or one is retried. See
    /// docs/guides/files.md.
    files: Table(&[FILES]), Unset("none");
    /// This gives the paths, fields and headers of the protocol's three messages. The defaults are our reading of the
    /// protocol's description, and have not been tried against GRIDSZ. `equitri init --openapi` proposes these settings
    /// from the peer's OpenAPI file.
    ///
    /// An INDICATION or a SYNC may have 64 KiB. The answer to a FETCH may be gzipped, and its limit counts the unpacked
    /// bytes. A FETCH that gets 204, 403, 404 or 410 means that the peer does not show the task.
    wire: wire::WIRE, Unset("as below");
};

const FIELDS: &[Setting] = settings! {
    /// A task has its status here.
    status: Place, Is("/status");
    /// A task has its type here. Once it has a value, that may never change.
    task_type: Place, Is("/taskType");
    /// A task names the connection that it is about here. Once it has a value, that may never change. Give a list if
    /// the peer has another place for each type of task.
    connection: Either(&[Place, List(&Place)]), Is("/DHid");
    /// The values at these places name a task on the desk's cards. An object gives the values of its members.
    title: Either(&[Place, List(&Place)]), Is(r#"["/address"]"#);
    /// The console shows the date at this place at the top of a task's page.
    date: Place, Is("/planned");
    /// A task has its array of comments here.
    comments: Place, Is("/comments");
    /// Within a comment, this is its id.
    comment_id: Place, Is("/id");
    /// Within a comment, this is the time at which it was written.
    comment_created: Place, Is("/created");
    /// Within a comment, these are its words. A backend's comments and the desk's are written there.
    comment_text: Place, Is("/text");
    /// Within a comment, this is its author's name. Write `false` if the peer's comments have no place for one.
    comment_author: Either(&[Place, Off]), Is("/author");
    /// If the peer demands more of each comment, add it here, up to 4 KiB: `{ "/party" = "CONTRACTOR" }`.
    comment_constants: Map("PLACE", &Any), Unset("none");
    /// A task has its array of attachments here.
    attachments: Place, Is("/attachments");
    /// Within an attachment, this is its id.
    attachment_id: Place, Is("/id");
};

const COMPARE: &[Setting] = settings! {
    /// At these places the master's value always stands, as in `["/lines/*/price"]`. A write there is still sent, and
    /// is confirmed with an adjustment whatever the master makes of it. **So nobody is told if such a write is lost.**
    master_owned: List(&Place), Unset("none");
    /// These places are treated as `master_owned` ones are, and are also left out when the master fetches our copy.
    fetch_only: List(&Place), Unset("none");
    /// This names arrays, each with the place of an element's key: `{ "/lines" = "/id" }`. Both sides can then add,
    /// change and remove different elements without a clash, and the order does not count. The master must keep our
    /// keys. In a write where a key is missing or shared, or where only the order changes, the array counts as one
    /// value again.
    keyed: Map("PLACE", &Place), Unset("none");
    /// The order of these arrays does not count. Each is still one value.
    unordered: List(&Place), Unset("none");
    /// For a status of ours, this lists those to which the master moves it by itself: `{ NEW = ["CONFIRMED"] }`. They
    /// count as ours, so a write that waits may replace them.
    advances: Map("STATUS", &List(&Text)), Unset("none");
};

const FILES: &[Setting] = settings! {
    /// With `inline`, an attachment holds its file as base64. With `url`, it holds the file's address. GRIDSZ does not
    /// publish which it uses. If you later change or remove this, or move `content` or `url`, a write to a task that
    /// has files gets 422 `cannot_be_served`, since the peer would be shown our internal references.
    mode: Choice(&["inline", "url"]), Required;
    /// Within an attachment, this is its base64. The array and its ids are set under `fields`.
    content: Place, Is("/content");
    /// Within an attachment, this is its address.
    url: Place, Is("/url");
    /// Within an attachment, this is the file's name. Write `false` if the peer has no such field.
    name: Either(&[Place, Off]), Is("/name");
    /// Within an attachment, this is the file's media type. Write `false` if the peer has no such field.
    content_type: Either(&[Place, Off]), Is("/contentType");
    /// Within an attachment, this is the file's size, which a download must match. Write `false` if the peer has no
    /// such field.
    size: Either(&[Place, Off]), Is("/size");
    /// One file of either side may be this large.
    max_file: Size(50), Is("5MB");
    /// Your side can add files until a task's are this large together. The peer's files count too, as far as their
    /// attachments show a size.
    max_task: Size(250), Is("50MB");
    /// Your side can add files until a task has this many, counting the peer's.
    max_count: Integer(1, 200), Is("20");
    /// Your side can add only files with these extensions or media types, as in `["pdf", "image/*"]`. The bytes are not
    /// inspected.
    types: List(&Text), Unset("any");
    /// One download may take this long. In the mode `inline`, it also replaces the link's `timeout` for a FETCH.
    timeout: Duration("1s", "80s"), Is("30s");
    /// In the mode `inline`, `new` sends the content of only those files that the peer is not known to hold. **A peer
    /// that replaces its whole copy would lose the others.**
    contents: Choice(&["all", "new"]), Is("all");
    /// On AWS an answer holds about 4.6 MB of files in base64, or one file of 4 MB. Beyond that, the peer gets a 307 to
    /// a signed URL, which it must follow without its token. If it cannot, write `false`: a write that would need this
    /// then gets 422 `cannot_be_served`. One machine never redirects.
    redirect: Flag, Is("true");
    /// The URLs of our files begin with this, which is the connector's root as the peer knows it. Set it behind a proxy
    /// that changes the host or the path.
    our_url: Url, Unset("the address of the peer's FETCH");
    /// A file that is not at the origin of the link's `url` is downloaded without credentials, and only over HTTPS from
    /// a public address. These private addresses and ranges are allowed too, also over plain HTTP if the URL spells out
    /// the address. Each of up to three redirects is checked in the same way.
    allowed_addresses: List(&Text), Unset("none");
};
