//! `[backends.NAME]`, with its fields and its new tasks.

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting, calls, members, records, targets};

pub(super) const BACKEND: Kind =
    Table(&[OWN, targets::SELECTION, targets::CALLS, calls::TLS, targets::PACE, calls::FORMERLY]);

const OWN: &[Setting] = settings! {
    /// This names a built-in profile, or a file of your own, which gives defaults for all the other settings. A profile
    /// can therefore supply a setting that is marked as required. Yours are laid over the profile's key by key, and
    /// `false` turns one of its sections off. See docs/guides/profiles.md.
    profile: Profile, Unset("none");
    /// The path of each request is under this address, which cannot have a query.
    url: Url, Required;
    /// The records of test tasks are made under this address. Without it, they get none.
    test_url: Url, Unset("none");
    /// The token of `auth` goes alone in this header, in place of `Authorization`.
    token_header: Text, Unset("none");
    /// This is our key for a task's record. It needs `{taskId}`. With `new_tasks`, it cannot have `{task.FIELD}`.
    key: Text, Is("{orgId}-{taskId}");
    /// After the answer to a call is lost, the backend must show that call's effect within this time. **Raise it if
    /// `find` can lag by more, or a record can be made twice.**
    settle: Duration("0s", "1d"), Is("60s");
    /// Its requests and expressions can use these values, beside those of `[variables]`. A profile says which it needs.
    variables: Map("NAME", &Scalar), Unset("none");
    /// Each key here is a place in the task, and its value is the field's place in the record: `"/address" =
    /// "/subject"`. For more options, give a table. A backend has from 1 to 60 fields, and only one backend may write a
    /// given field to the peer.
    fields: Map("PLACE", &Either(&[Place, Table(&[MAPPED, ONLY, OPTIONS])])), Unset("none");
    /// A computed field goes only to the backend. Each key here is a place in the record, and its value is an
    /// expression over `task`, `link`, `orgId`, `taskId` and `key`: `"/title" = "task.street ~ ' ' ~ task.number"`. For
    /// more options, give a table.
    computed: Map("PLACE", &Either(&[Expression, Table(&[COMPUTED, OPTIONS])])), Unset("none");
    /// This gives options by a place in the record, for whichever field is there: `{ "/due" = { time = "%Y-%m-%d" } }`.
    /// It is mostly of use in a profile.
    places: Map("PLACE", &Table(&[ONLY, OPTIONS])), Unset("none");
    /// Each new record gets these values, by their places in it: `{ "/project_id" = 7 }`.
    fixed: Map("PLACE", &Scalar), Unset("none");
    /// For a status of ours, this lists those to which the backend moves it by itself, all in the backend's words: `{
    /// Open = ["Assigned"] }`. Such a step is not taken for a planner's edit.
    advances: Map("STATUS", &List(&Scalar)), Unset("none");
    /// This gives the requests about a record, and the places that every record has.
    records: records::RECORDS, Required;
    /// This keeps a task's comments in step with its record's. Each goes each way once. The link's `fields` say where
    /// the peer's comment has its words and its author.
    ///
    /// A record can list up to 1,000 comments and as many files, each on up to 20 pages and within 20 seconds, and two
    /// lists may not have the same id. Beyond that the list is out of step, and the fields go on.
    comments: Either(&[members::COMMENTS, Off]), Unset("none");
    /// This keeps a task's files in step with its record's. Files travel only on a link that has `files`, whose limits
    /// of size, count and type then hold for the planner's files too.
    files: Either(&[members::FILES, Off]), Unset("none");
    /// With this, a record that fits a condition and has no task becomes a new task, which GRIDSZ calls an InTask. It
    /// needs `key`, `created`, `update` and `changed` under `records`. A record that was made before the connector
    /// first ran with this section is taken only when a person asks, with `equitri backends take`.
    new_tasks: Either(&[Table(&[NEW_TASKS]), Off]), Unset("none");
};

const MAPPED: &[Setting] = settings! {
    /// The record shows the field here.
    at: Place, Required;
    /// A planner's value becomes this type, also where the task has no value yet. Set it if the backend shows numbers
    /// as text. A point or a comma then marks the decimals, and `1,200` is out of step because it could mean either.
    type: Choice(&["text", "number", "boolean"]), Unset("that of the task's value");
};

const ONLY: &[Setting] = settings! {
    /// With `to_backend`, a planner's edit of the field is put right, and noted in the task's history. With `to_peer`,
    /// the field is never sent to the backend, and the peer also gets the value with which the record begins. With
    /// `create`, it is sent only once, when the record is made.
    only: Choice(&["to_backend", "to_peer", "create"]), Unset("both ways");
};

const COMPUTED: &[Setting] = settings! {
    /// This gives the field's value.
    value: Expression, Required;
    /// With `create`, the field is sent only once, when the record is made.
    only: Choice(&["create"]), Unset("at each change");
};

const OPTIONS: &[Setting] = settings! {
    /// A request carries the field here: `{ at = "/status/id", write = "/status_id" }`.
    write: Place, Unset("where the record shows it");
    /// The map of this name, under `[maps]`, translates the field's words.
    map: Text, Unset("none");
    /// The backend gets this value for any word that the map lacks.
    default: Scalar, Unset("none");
    /// The field is a time, which the backend writes in this format.
    time: Text, Unset("ISO 8601");
    /// The field is a time, and one without an offset is in this zone, such as `"Europe/Amsterdam"`.
    zone: Text, Unset("none");
    /// The text is sent as HTML.
    html: Flag, Is("false");
    /// An update carries this value to empty the field, such as `""`.
    nothing: Scalar, Unset("JSON's `null`");
};

const NEW_TASKS: &[Setting] = settings! {
    /// The task is made on this link.
    link: Text, Required;
    /// The task belongs to this organisation.
    org_id: Text, Required;
    /// A record becomes a task if this holds: `"record.kind == 'fault'"`. After you change it, a record is judged anew
    /// at its next save.
    when: Expression, Required;
    /// This is the task's id. It needs `{reference}`, so that no record can become two tasks. A reference that cannot
    /// be part of an id is replaced by a digest. If another task has that id, the record is passed over with a warning
    /// in the log.
    task_id: Text, Unset("the backend's name, a hyphen and the reference");
    /// Each new task gets these values, by their places in it: `{ "/taskType" = "FAULT" }`.
    fixed: Map("PLACE", &Scalar), Unset("none");
    /// Each new task gets the values of these expressions over `record`, by their places in it.
    computed: Map("PLACE", &Expression), Unset("none");
};
