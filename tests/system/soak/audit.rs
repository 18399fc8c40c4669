//! Holds the evidence against the promise. It uses none of the product's code.

use serde_json::Value;

use super::backend::Write;
use super::evidence::{Evidence, Task, text};
use super::extras::{Kind, Outcome};
use super::side::Role;

/// Each way in which the promise was broken.
pub fn findings(evidence: &Evidence) -> Vec<String> {
    let mut findings = Vec::new();
    for task in &evidence.tasks {
        let found = [copies(task), operations(task), edits(task), orders(task)].concat();
        findings.extend(found.iter().map(|finding| format!("{}: {finding}", task.id)));
    }
    for outcome in &evidence.extras {
        findings.extend(extra(outcome).into_iter().map(|finding| format!("{}: {finding}", outcome.extra.id)));
    }
    // A row of an adoption fails if the hub has yet to create its task. Its order is on record all the same.
    let has_ended = |job: &&Value| job["state"] == "completed" || (job["state"] == "failed" && job["kind"] == "adopt");
    findings.extend(
        evidence.jobs.iter().filter(|job| !has_ended(job)).map(|job| format!("a job has not ended well: {job}")),
    );
    // To give up on every write would break no rule above.
    let writes = evidence.tasks.iter().flat_map(|task| task.writes.iter().map(move |write| (task, write)));
    let of_follower = writes.filter(|(_, write)| write.role == Role::Follower);
    let (confirmed, other): (Vec<_>, Vec<_>) =
        of_follower.partition(|(task, write)| operation(task, write)["state"] == "confirmed");
    if confirmed.len() <= other.len() {
        findings.push(format!("only {} of the follower's writes were confirmed", confirmed.len()));
    }
    findings
}

fn copies(task: &Task) -> Vec<String> {
    let [hub, contractor] = &task.views;
    let mut findings = Vec::new();
    let copies = [hub, contractor].map(|view| (view.document.clone(), view.status["updateCount"].clone()));
    if copies[0] != copies[1] {
        findings.push(format!("the copies differ: {copies:?}"));
    }
    for status in [&hub.status, &contractor.status] {
        let mut attention = members(&status["attention"]).iter().map(|entry| text(&entry["code"]));
        if status["state"] != "in_sync" || attention.any(|code| !["refused", "overruled"].contains(&code)) {
            findings.push(format!("it is {}: {status}", text(&status["state"])));
        }
    }
    findings
}

/// Each accepted write is one operation, which has ended, and the feed tells of that once.
fn operations(task: &Task) -> Vec<String> {
    let mut findings = Vec::new();
    for role in [Role::Master, Role::Follower] {
        let view = &task.views[role as usize];
        let accepted = sorted(task.writes.iter().filter(|write| write.role == role).map(|write| &*write.operation));
        let stored = sorted(view.operations.iter().map(|operation| text(&operation["id"])));
        if stored != accepted {
            findings.push(format!("the {} accepted {accepted:?}, and has the operations {stored:?}", role.link()));
        }
        for operation in &view.operations {
            let (id, state) = (text(&operation["id"]), text(&operation["state"]));
            let explained = role == Role::Follower && operation["reason"].is_string();
            if !(state == "confirmed" || (matches!(state, "rejected" | "overruled") && explained)) {
                findings.push(format!("{id} is {state}"));
            }
            let ends = view.events.iter().map(|event| &event["data"]).filter(|data| data["operationId"] == id);
            let told: Vec<_> = ends.map(|data| text(&data["state"])).collect();
            if told != [state] {
                findings.push(format!("{id} ended {state}, and {told:?} in the feed"));
            }
        }
    }
    findings
}

/// Each part of a write is in the master's copy, or was replaced by a writer who had read it, or is among its
/// operation's differences. And the copy holds nothing else.
fn edits(task: &Task) -> Vec<String> {
    let copy = &task.views[Role::Master as usize].document;
    let mut comments: Vec<_> = members(&copy["comments"]).iter().collect();
    let mut findings = Vec::new();
    for write in &task.writes {
        let differences = members(&operation(task, write)["differences"]);
        let reported =
            |path: &str, value: &Value| differences.iter().any(|it| it["path"] == path && it["ours"] == *value);
        let held = comments.iter().position(|comment| **comment == write.comment).map(|at| comments.remove(at));
        if held.is_none() && !reported("/comments", &write.comment) {
            findings.push(format!("the comment of {} was lost in silence", write.operation));
        }
        if !lineage(task, &write.field).contains(&&write.value) && !reported(&format!("/{}", write.field), &write.value)
        {
            findings.push(format!("the {} of {} was lost in silence", write.field, write.operation));
        }
    }
    findings.extend(comments.iter().map(|comment| format!("no write added {comment}, or not this often")));
    for (field, value) in copy.as_object().into_iter().flatten().filter(|(field, _)| *field != "comments") {
        if value == "BUILT" || !task.writes.iter().any(|write| write.field == *field && write.value == *value) {
            findings.push(format!("the master should not hold {value} in {field}"));
        }
    }
    findings
}

/// A field's last value, then the one that its writer had read, and so on. No two writes give a field one value.
fn lineage<'a>(task: &'a Task, field: &str) -> Vec<&'a Value> {
    let replaced = |value: &&Value| {
        task.writes.iter().find(|write| write.field == field && write.value == **value).map(|write| &write.replaced)
    };
    let last = &task.views[Role::Master as usize].document[field];
    std::iter::successors(Some(last), replaced).take(task.writes.len()).collect()
}

/// The side that did not create the task has one action, and it names the task's one work order.
fn orders(task: &Task) -> Vec<String> {
    let [order] = task.orders.as_slice() else { return vec![format!("it has {} work orders", task.orders.len())] };
    let deliveries: Vec<_> = task.views.iter().flat_map(|view| &view.deliveries).collect();
    match deliveries.as_slice() {
        [action] if action["target"] != "work-orders-2" => vec![format!("the target was not renamed: {action}")],
        [action] if action["state"] == "completed" && action["reference"] == **order => Vec::new(),
        _ => vec![format!("the order is {order}, and the action {deliveries:?}")],
    }
}

fn extra(Outcome { extra, copies, traces, orders }: &Outcome) -> Vec<String> {
    let [(_, hubs, _), (status, contractors, _)] = &copies[..] else { return vec!["a copy is missing".to_owned()] };
    let photos = [Role::Master, Role::Follower].map(|role| extra.photo(role));
    let is_erased = extra.kind == Kind::Erased;
    // The contractor's photo is its only write, and may be missing if it has been told so.
    let kept = if traces.contains(r#""state":"overruled""#) { 1 } else { 2 };
    let rules = [
        (*orders == 1, format!("it has {orders} work orders")),
        (if is_erased { *status == 410 } else { hubs == contractors }, format!("the contractor has {contractors}")),
        (is_erased != traces.contains(&extra.customer()), format!("erased is {is_erased}, and so is finding its text")),
        (
            extra.kind != Kind::Files || copies.iter().all(|copy| copy.2[..kept] == photos[..kept]),
            "a photo is not as it was sent".to_owned(),
        ),
    ];
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, finding)| finding).collect()
}

fn operation<'a>(task: &'a Task, write: &Write) -> &'a Value {
    let operations = &task.views[write.role as usize].operations;
    operations.iter().find(|operation| operation["id"] == write.operation).unwrap_or(&Value::Null)
}

fn members(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn sorted<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_unstable();
    ids
}
