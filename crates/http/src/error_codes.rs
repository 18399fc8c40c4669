//! Every code that an error can have. `docs/reference/errors.md` is made from this list, and in a debug build
//! [`crate::Problem`] takes no other.

pub struct ErrorCode {
    pub status: u16,
    pub code: &'static str,
    /// What happened and what to do, as Markdown.
    pub advice: &'static str,
}

macro_rules! error_codes {
    ($($(#[doc = $line:literal])+ $status:literal $code:ident;)+) => {
        &[$(ErrorCode { status: $status, code: stringify!($code), advice: concat!($($line),+).trim_ascii() }),+]
    };
}

pub const ERROR_CODES: &[ErrorCode] = error_codes! {
    /// The body is not valid JSON. Correct it.
    400 invalid_json;
    /// An id is not usable. It has 1 to 128 characters, without `/`, `\`, `%`, `?`, `#`, control characters or spaces
    /// at its ends, and is not `.` or `..`.
    400 invalid_id;
    /// The query has an unknown parameter, or a value that does not fit. Correct the one that `detail` names.
    400 invalid_query;
    /// The cursor is not one that this list gave. Pass the last page's `next` unchanged, or start without one.
    400 invalid_cursor;
    /// The body is not what this route takes, or was cut off. Correct what `detail` names.
    400 invalid_body;
    /// The patch is malformed. Correct it.
    400 invalid_patch;
    /// A `Callback-` header is malformed or too long. Each may have 8 KiB, and the three together 9 KiB.
    400 invalid_callback;
    /// `Idempotency-Key` must have 1 to 255 printable ASCII characters.
    400 invalid_idempotency_key;
    /// The write has no precondition. Send `If-Match` with the ETag that you read, or with `*` to write whatever is
    /// there. To create a task, send `If-None-Match: *`.
    400 precondition_required;
    /// The peer's message does not fit the link's `wire` settings. `equitri links` shows what came, and the settings
    /// that would read it.
    400 invalid_message;
    /// The key or token is missing, wrong or expired. Send a valid one. The connector's log says why it was refused.
    401 unauthenticated;
    /// The caller lacks the access or the link that this needs, or a peer calls from outside `accept_from`. Use another
    /// key, or widen that setting.
    403 forbidden;
    /// The configuration has no link of that name, or your key does not reach it. Check the name.
    404 unknown_link;
    /// There is no such task. Check its ids. If the peer has it, a refresh brings it in.
    404 unknown_task;
    /// The task has no such version, or it has expired. The task's history names those that it has.
    404 unknown_version;
    /// There is no such operation, or it has expired with `retention.records`.
    404 unknown_operation;
    /// There is no such delivery, or it has expired with `retention.records`.
    404 unknown_delivery;
    /// The configuration has no target of that name. Check the name.
    404 unknown_target;
    /// The configuration has no backend of that name. Check the name.
    404 unknown_backend;
    /// The task has no record in that backend, or the backend has no record with that reference.
    404 unknown_record;
    /// There is no such job, or it has expired with `retention.records`.
    404 unknown_job;
    /// The configuration has no alert of that name. Check the name.
    404 unknown_alert;
    /// The configuration has no source of that name. Check the webhook's address.
    404 unknown_source;
    /// The source has no such message, or it has expired with `retention.records`.
    404 unknown_message;
    /// The peer does not show this task. Check its ids, or ask the peer.
    404 unknown_to_peer;
    /// The task has no such file. List its attachments to see their ids.
    404 unknown_attachment;
    /// The link has no `files`, so its attachments are plain JSON. Add that setting to carry files.
    404 files_not_configured;
    /// There is nothing at this path. If a peer gets this, `equitri links` shows the path that it called.
    404 not_found;
    /// The path does not take that method. Check the request against the API's description.
    405 method_not_allowed;
    /// A `test` of the JSON Patch does not hold. Read the task again, and decide anew.
    409 patch_test_failed;
    /// The operation has ended, so it cannot be cancelled. To undo it, write the old value.
    409 operation_ended;
    /// The peer may be taking the operation. It can be cancelled once three INDICATIONs have had no SYNC.
    409 operation_offered;
    /// The task has reached its loop limit. Stop what keeps changing it, and release it first.
    409 task_halted;
    /// The task is not halted, so there is nothing to release.
    409 task_not_halted;
    /// The task has no version to announce, so there is nothing to resend.
    409 nothing_to_send;
    /// We are the master of this link, so our copy is the truth and our writes are final. Write a correction instead.
    409 link_is_master;
    /// This needs a call to the peer, and the link is paused. Resume it first.
    409 link_paused;
    /// The delivery has already finished. If it has to go once more, use `send-again`.
    409 delivery_finished;
    /// An attempt is under way. Wait for its end, and look again.
    409 delivery_in_progress;
    /// Nobody knows whether the action took effect, so it is not sent blindly. Look in the target, and resolve the
    /// delivery.
    409 outcome_unknown;
    /// An earlier attempt may have had its effect, so the request cannot change. Look in the target, and resolve the
    /// delivery.
    409 may_have_acted;
    /// The request cannot be built from the task as it is now. `detail` says why.
    409 cannot_rebuild;
    /// Another task holds that reference. Correct the one that is wrong, or set the target's `shared_references` if one
    /// order really serves both.
    409 reference_taken;
    /// The table has not been restored from a backup, so there is nothing to settle.
    409 not_restored;
    /// The task and its record do not differ there. Read the record again.
    409 not_out_of_step;
    /// The record cannot become a task. `detail` says why: it may have one already, or the backend may be paused or
    /// lack `new_tasks`.
    409 record_not_taken;
    /// The other side cannot hold that value, as when a map lacks the word. Keep the other value, or mend the map.
    409 unfit_value;
    /// The task has unfinished work. Wait for that, or force the erasure and give it up.
    409 unfinished_work;
    /// The task is still being erased. Try again in a minute.
    409 erasure_under_way;
    /// The job cannot be cancelled. `detail` says why.
    409 cannot_cancel;
    /// Only a dry run that has come to its end can be run for real, and only while its rows are kept. Wait for it, or
    /// start a new job.
    409 cannot_run;
    /// That command does not apply here. Choose one of the `commands` that the loss or the delivery lists.
    409 command_not_offered;
    /// Somebody has mended or dismissed this loss already. Nothing more is needed.
    409 loss_ended;
    /// Only a message that has failed can be retried or ignored.
    409 message_not_failed;
    /// The file's bytes are not there yet. Try again, or wait for the event `attachment.added`.
    409 file_pending;
    /// The peer's file could not be taken. Mend the cause in `detail`, and then retry the file.
    409 file_failed;
    /// The backend added this attachment without its bytes, so the connector has none to give.
    409 file_elsewhere;
    /// Events after this cursor may have expired, or the table has been restored. Read the feed from its start, and
    /// drop the ids that you have.
    410 cursor_expired;
    /// The task has been erased. Only a refresh brings it back.
    410 task_erased;
    /// It has changed since you read it, or the task that you meant to create exists. Read it again, and decide anew.
    412 precondition_failed;
    /// The body, the task or the file is too large. A task without its files may have 2 MiB, and a file as much as the
    /// link's `max_file`.
    413 too_large;
    /// The request's address is too long. Shorten its path or its query.
    414 uri_too_long;
    /// The route does not take this `Content-Type`. On AWS, send a text file that is not UTF-8 as
    /// `application/octet-stream`, with its own type in the query's `contentType`.
    415 unsupported_media_type;
    /// The result is not a usable task, or does not fit the link's `wire` settings. Correct what `detail` names.
    422 invalid_task;
    /// The task would not fit the link's schema. `detail` names the place and the rule.
    422 schema_violation;
    /// The write changes the task's connection (`DHid`) or its type (`taskType`), which may never change. Leave those
    /// as they are.
    422 immutable_field;
    /// The task has a final status, which allows no further change. Add comments and files before you close a task.
    422 task_final;
    /// The link's `transitions` do not allow this step. The task's status lists its `nextStatuses`.
    422 transition_not_allowed;
    /// The link's `required` demands a field in this status. Write it together with the status.
    422 field_required;
    /// Comments and attachments cannot be edited, replaced or removed. Add a new one with an id of its own.
    422 append_only;
    /// The JSON Patch cannot be applied to this task. Correct the operation that `detail` names.
    422 patch_failed;
    /// This `Idempotency-Key` was used for another request. Give each write a key of its own.
    422 idempotency_key_reused;
    /// `Depends-On` names an operation that cannot be waited for. One of another task must already have ended.
    422 invalid_dependency;
    /// `[callbacks]` does not allow this URL. Use HTTPS, and list its host in `allowed_hosts`.
    422 callback_not_allowed;
    /// `Callback-Template` names no template of the configuration. Check the name.
    422 unknown_template;
    /// The file has faults, so nothing was done. Correct each of its `rows`, and send it again.
    422 invalid_adoption_file;
    /// The target cannot be used for this. `detail` says why.
    422 unfit_target;
    /// The attachment is not a usable file. Correct what `detail` names.
    422 invalid_file;
    /// There is no such upload, or it has expired. Ask for a new upload URL, and send the file there first.
    422 invalid_upload;
    /// The link's `types` do not allow this file. Convert it, or add its type there.
    422 file_type_not_allowed;
    /// The task would have more files than the link's `max_count`. Raise that if the peer allows more.
    422 too_many_files;
    /// The task's files would be larger than the link's `max_task`. Send a smaller file, or raise that if the peer
    /// allows more.
    422 files_too_large;
    /// The peer could not be given the task's files. Either the link's `files` have changed, and the task needs a
    /// refresh, or they are too large for one answer on AWS while `redirect` is off.
    422 cannot_be_served;
    /// The task has 1,000 writes, or 6 MiB of them, waiting for the peer. Find out why the peer does not take them, and
    /// then write again.
    429 too_many_pending;
    /// The peer has fetched a task whose files cannot be served. `detail` says why.
    500 cannot_be_served;
    /// A stored item is faulty, or the connector itself has failed. The log has the cause.
    500 internal;
    /// The peer did not answer, or its answer could not be used. `equitri links` shows how the link stands.
    502 peer_failed;
    /// The test message did not get through. Mend the channel's settings by the cause in `detail`.
    502 alert_failed;
    /// The peer leaves calls unanswered, or its `Retry-After` or the link's `rate_limit` holds this one back. Try again
    /// later.
    503 peer_busy;
    /// The table or the store of files is busy or down, as on a full disk. Try again.
    503 store_unavailable;
    /// The caller cannot be checked, because a secret or the issuer cannot be reached. Try again, and read the log if
    /// it lasts.
    503 auth_unavailable;
    /// Too many bodies are arriving at once. Those whose signature has yet to be checked share 32 MiB. Try again.
    503 busy;
    /// The connector on one machine is finishing its calls, and will then stop. Try again once it is back.
    503 stopping;
};
