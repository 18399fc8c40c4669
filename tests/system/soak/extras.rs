//! Tasks beside the contested ones, for the features that those do not reach: files, adoption and erasure.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::backend::{insist, insist_with, read};
use super::side::{Role, Side};
use super::target::Target;

const PAUSE: Duration = Duration::from_secs(3);
const PHOTO_BYTES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Each side attaches a photo.
    Files,
    /// Its order was made by hand.
    Adopted,
    /// The contractor erases it once it has its order.
    Erased,
    /// The same, and then the hub changes it and the contractor refreshes it.
    Refreshed,
}

/// The hub creates it.
#[derive(Clone)]
pub struct Extra {
    pub kind: Kind,
    pub id: String,
}

/// What the two sides and the target show of it at the end.
#[derive(Clone)]
pub struct Outcome {
    pub extra: Extra,
    /// In the order of the roles: the status of reading it, the task, and the bytes of its photos.
    pub copies: Vec<(u16, Value, Vec<Vec<u8>>)>,
    /// The contractor's history, deliveries and operations, as text.
    pub traces: String,
    pub orders: usize,
}

impl Extra {
    pub fn new(number: usize) -> Self {
        let kinds = [Kind::Files, Kind::Adopted, Kind::Erased, Kind::Refreshed];
        Self { kind: kinds[number % kinds.len()], id: format!("X{number}") }
    }

    pub async fn live(&self, sides: &[Side; 2], target: &Target) {
        let [hub, contractor] = sides;
        if self.kind == Kind::Adopted {
            let file =
                format!("link;orgId;taskId;reference\ncontractor;ORG;{};{}", self.id, target.make_by_hand(&self.id));
            insist_with(contractor, Method::POST, "/v1/targets/work-orders/adopt", &[], file.into()).await.ok();
        }
        let first = json!({"status": "NEW", "customer": self.customer()});
        let headers = [("If-None-Match", "*"), ("Idempotency-Key", &*self.id)];
        insist(hub, Method::PUT, &self.path(Role::Master), &headers, Some(&first)).await.ok();
        match self.kind {
            Kind::Files => drop(tokio::join!(self.attach(hub), self.attach(contractor))),
            Kind::Adopted => {}
            Kind::Erased => self.erase(contractor).await,
            Kind::Refreshed => {
                self.erase(contractor).await;
                let change = json!({"status": "PLANNED"});
                insist(hub, Method::PATCH, &self.path(Role::Master), &[("If-Match", "*")], Some(&change)).await.ok();
                self.repeat_while_refused(contractor, Method::POST, "/refresh").await;
            }
        }
    }

    pub async fn outcome(&self, sides: &[Side; 2], target: &Target) -> Outcome {
        let (mut copies, mut traces) = (Vec::new(), String::new());
        for side in sides {
            let (api, path, mut photos) = (side.api().await, self.path(side.role), Vec::new());
            for role in [Role::Master, Role::Follower].into_iter().filter(|_| self.kind == Kind::Files) {
                let download = api.request(Method::GET, &format!("{path}/attachments/{}", role.link())).send();
                photos.push(download.await.unwrap().bytes().await.unwrap().into());
            }
            let read = api.get(&path).await;
            copies.push((read.status, read.json, photos));
        }
        let (api, path) = (sides[Role::Follower as usize].api().await, self.path(Role::Follower));
        for page in
            [format!("{path}/history"), format!("{path}/operations"), format!("/v1/deliveries?taskId={}", self.id)]
        {
            traces += &api.get(&page).await.text;
        }
        for version in api.list(&format!("{path}/history")).await.iter().filter_map(|entry| entry["version"].as_str()) {
            traces += &api.get(&format!("{path}/versions/{version}")).await.text;
        }
        Outcome { extra: self.clone(), copies, traces, orders: target.orders(&self.id).len() }
    }

    pub fn customer(&self) -> String {
        format!("Customer of {}.", self.id)
    }

    pub fn photo(&self, role: Role) -> Vec<u8> {
        format!("{} {role:?} ", self.id).bytes().cycle().take(PHOTO_BYTES).collect()
    }

    async fn attach(&self, side: &Side) {
        let (path, name) = (self.path(side.role), side.role.link());
        read(side, &path).await;
        let attachment = format!("{path}/attachments/{name}?name={name}.txt");
        insist_with(side, Method::PUT, &attachment, &[], self.photo(side.role)).await.ok();
    }

    async fn erase(&self, side: &Side) {
        read(side, &self.path(side.role)).await;
        self.repeat_while_refused(side, Method::DELETE, "").await;
    }

    /// An erasure is refused while the order is unfinished, and a refresh while the erasure is.
    async fn repeat_while_refused(&self, side: &Side, method: Method, command: &str) {
        let path = self.path(side.role) + command;
        loop {
            match insist(side, method.clone(), &path, &[], None).await {
                refused if refused.status == 409 => sleep(PAUSE).await,
                answer => return drop(answer.ok()),
            }
        }
    }

    fn path(&self, role: Role) -> String {
        format!("/v1/tasks/{}/ORG/{}", role.link(), self.id)
    }
}
