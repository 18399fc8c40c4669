//! A backend that polls the feed, as the manual tells it to.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use super::api::get;
use crate::engine::record::{Occurrence, Promise};
use crate::engine::tasks::{members, text};
use crate::engine::world::World;

/// No run has so many pages of events.
const MAX_PAGES: usize = 500;

#[derive(Default)]
pub struct Feed {
    /// Each once, as they first came.
    pub events: RefCell<Vec<Value>>,
    cursor: RefCell<Option<String>>,
    /// The ids since it last began at the start.
    seen: RefCell<BTreeSet<String>>,
    is_reading: Cell<bool>,
}

impl Feed {
    /// Until a page is empty.
    pub async fn read(&self, world: &Rc<World>) {
        if self.is_reading.replace(true) {
            return;
        }
        for _ in 0..MAX_PAGES {
            let after = self.cursor.borrow().as_ref().map(|cursor| format!("&after={cursor}")).unwrap_or_default();
            let page = get(world, &format!("/v1/events?limit={}{after}", world.pick(&[5, 100, 100]))).await;
            if page.status == 410 && world.deployment.forgotten().is_some() {
                world.record.tell("feed", format_args!("refuses the cursor, so its reader begins at the start"));
                drop((self.cursor.take(), self.seen.take()));
                continue;
            }
            if page.status != 200 {
                world.record.violate(Promise::Feed, format_args!("it has answered {} {}", page.status, page.json));
                break;
            }
            self.cursor.replace(Some(text(&page.json["next"]).to_owned()));
            members(&page.json, "items").iter().for_each(|event| self.take(world, event));
            if members(&page.json, "items").is_empty() {
                break;
            }
        }
        self.is_reading.set(false);
    }

    fn take(&self, world: &World, event: &Value) {
        let data = &event["data"];
        let detail = ["state", "code", "updateCount"].map(|name| &data[name]).into_iter().find(|it| !it.is_null());
        let line = format!(
            "{}/{}: {} {}",
            text(&data["link"]),
            text(&data["taskId"]),
            event["type"],
            detail.unwrap_or(&Value::Null)
        );
        world.record.tell("feed", format_args!("{line} {}", text(&data["operationId"])));
        if !self.seen.borrow_mut().insert(text(&event["id"]).to_owned()) {
            world.record.violate(Promise::Feed, format_args!("it has given an event twice: {line}"));
        }
        world.record.count(match text(&data["state"]) {
            "overruled" => Occurrence::OverruledWrite,
            "rejected" => Occurrence::RejectedWrite,
            _ => Occurrence::FeedEvent,
        });
        let mut events = self.events.borrow_mut();
        if events.iter().all(|earlier| earlier["id"] != event["id"]) {
            events.push(event.clone());
        }
    }
}
