//! The verdict at the end of a run. It rests on the API's answers, on what the peers and the ERP hold, and on a search of
//! the raw table.

mod erasure;
mod feed;
mod orders;
mod quiet;
mod writes;

use std::rc::Rc;

use serde_json::Value;

use super::people::{desk, get};
use super::record::Occurrence;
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
    for task in world.tasks.iter().filter(|task| task.maker.get().is_some()) {
        let path = world.path(task);
        let copy = Some(get(world, &path).await).filter(|reply| reply.status == 200).map(|reply| reply.json);
        let status = get(world, &format!("{path}/status")).await.json;
        let shown = Shown { task, copy, status, deliveries: desk::deliveries_of(world, task).await };
        if shown.is_erased() && task.erased_at.get().is_none() {
            world.record.count(Occurrence::Retention);
        }
        orders::check(world, &shown);
        writes::check(world, &shown).await;
        feed::check(world, &shown);
        erasure::check(world, &shown, &stored).await;
    }
}

impl Shown<'_> {
    fn is_erased(&self) -> bool {
        self.status["erasedAt"].is_string()
    }
}
