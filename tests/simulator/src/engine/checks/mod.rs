//! The verdict at the end of a run. It rests on the API's answers, on what the peers and the ERP hold, and on a search of
//! the raw table.

mod erasure;
mod feed;
mod members;
mod orders;
mod quiet;
mod records;
mod writes;

use std::rc::Rc;

use serde_json::Value;

use super::outside::records::PRIVATE;
use super::people::{auditor, desk, get};
use super::record::{Occurrence, Promise};
use super::tasks::Task;
use super::world::World;

/// A task as the connector shows it at the end.
struct Shown<'a> {
    task: &'a Task,
    /// `None` if it is erased, or was never stored.
    copy: Option<Value>,
    status: Value,
    deliveries: Vec<Value>,
}

pub async fn judge(world: &Rc<World>) {
    quiet::check(world).await;
    let stored = erasure::stored_texts(world).await;
    let backends = get(world, "/v1/backends").await.json;
    for (key, _) in stored.iter().filter(|(_, text)| text.contains(PRIVATE)) {
        world.record.violate(Promise::Private, format_args!("{key} holds what is private"));
    }
    for task in world.tasks.iter().filter(|task| task.maker.get().is_some()) {
        auditor::read_unpaired(world, task).await;
        let shown = Shown::read(world, task).await;
        if shown.is_erased() && task.erased_at.get().is_none() {
            world.record.count(Occurrence::Retention);
        }
        orders::check(world, &shown);
        records::check(world, &shown);
        members::check(world, &shown);
        members::check_started(world, &shown, &backends["items"][0]["newTasksSince"]);
        writes::check(world, &shown).await;
        feed::check(world, &shown);
        erasure::check(world, &shown, &stored).await;
    }
}

/// Whether the task, its record and the peer's copy say the same now.
pub async fn in_step(world: &Rc<World>, task: &Task) {
    let shown = Shown::read(world, task).await;
    records::check_in_step(world, &shown);
    members::check(world, &shown);
    writes::check(world, &shown).await;
}

impl<'a> Shown<'a> {
    async fn read(world: &Rc<World>, task: &'a Task) -> Self {
        let path = world.path(task);
        let copy = Some(get(world, &path).await).filter(|reply| reply.status == 200).map(|reply| reply.json);
        let status = get(world, &format!("{path}/status")).await.json;
        Self { task, copy, status, deliveries: desk::deliveries_of(world, task).await }
    }

    fn is_erased(&self) -> bool {
        self.status["erasedAt"].is_string()
    }
}
