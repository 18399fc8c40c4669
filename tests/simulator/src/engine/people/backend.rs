//! The backend's writes.

use std::rc::Rc;

use serde_json::json;

use super::api::Call;
use super::planner::first_version;
use crate::engine::record::Occurrence;
use crate::engine::tasks::{AcceptedWrite, Content, Task, text};
use crate::engine::world::World;

pub async fn create(world: &Rc<World>, task: &Task) {
    world.record.count(Occurrence::BackendTask);
    let path = world.path(task);
    let call = Call::new("backend", "PUT", &path).header("if-none-match", "*").body(first_version(world, task));
    send(world, task, call, Content::Creation).await;
}

pub async fn write(world: &Rc<World>, task: &Task) {
    world.record.count(Occurrence::BackendWrite);
    let (path, serial) = (world.path(task), world.serial());
    let words = format!("{} wrote {serial}", task.secret());
    let content = match world.draw(..10) {
        0..3 => Content::Field("crew", format!("f{serial}")),
        // A master that refuses takes no such value.
        3 => Content::Field("note", format!("bad{serial}")),
        4 => Content::Field("note", words),
        5..7 if world.setup.files.is_some() => Content::File(words),
        _ => Content::Comment(words),
    };
    let patch = |body| Call::new("backend", "PATCH", &path).header("if-match", "*").body(body);
    let upload = format!("{path}/attachments/f{serial}?name=meter{serial}.txt");
    let call = match &content {
        Content::Field(name, value) => patch(json!({*name: value})),
        Content::Comment(words) => patch(json!({"comments": [{"id": serial, "text": words}]})),
        Content::File(words) => {
            world.record.count(Occurrence::BackendFile);
            return send(world, task, Call::new("backend", "PUT", &upload).body(words), content).await;
        }
        Content::Creation => return,
    };
    send(world, task, call.header("content-type", "application/json"), content).await;
}

async fn send(world: &Rc<World>, task: &Task, call: Call<'_>, content: Content) {
    task.typed_in_api.borrow_mut().push(content.clone());
    let (began, has_callback) = (world.now(), world.happens(40));
    let mut call = call.header("idempotency-key", world.serial());
    if has_callback {
        call = call.header("callback-url", "https://erp.example/callbacks");
    }
    let reply = call.send(world).await;
    if reply.status == 202 {
        let operation = text(&reply.json["id"]).to_owned();
        task.writes.borrow_mut().push(AcceptedWrite { operation, began, accepted: world.now(), content, has_callback });
    }
}
