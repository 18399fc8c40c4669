//! A client of the connector's API, which repeats a request as the manual says.

use std::rc::Rc;

use axum::http::Request;
use serde_json::Value;

use crate::engine::deployment::{Reply, request};
use crate::engine::tasks::members;
use crate::engine::world::{World, sleep};
use crate::sync::party::SECOND;

const MAX_TRIES: usize = 30;

pub struct Call<'a> {
    /// For the story.
    pub who: &'static str,
    pub method: &'static str,
    pub path: &'a str,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl<'a> Call<'a> {
    pub fn new(who: &'static str, method: &'static str, path: &'a str) -> Self {
        Self { who, method, path, headers: Vec::new(), body: String::new() }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }

    pub async fn once(&self, world: &Rc<World>) -> Reply {
        let Self { who, method, path, headers, body } = self;
        let head = Request::builder().method(*method).uri(*path).header("authorization", "Bearer desk");
        let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
        let reply = request(world, head.body(body.clone().into()).expect("its parts are plain")).await;
        if *method != "GET" {
            let named = ["code", "id"].into_iter().find_map(|name| reply.json[name].as_str()).unwrap_or_default();
            world
                .record
                .tell(who, format_args!("{method} {path} {}: {} {named}", body.replace('\n', " "), reply.status));
        }
        reply
    }

    /// Until it gets an answer other than 503.
    pub async fn send(&self, world: &Rc<World>) -> Reply {
        for _ in 1..MAX_TRIES {
            match self.once(world).await {
                Reply { status: 0 | 503, .. } => sleep(world.draw(..2 * SECOND)).await,
                reply => return reply,
            }
        }
        self.once(world).await
    }
}

pub async fn get(world: &Rc<World>, path: &str) -> Reply {
    Call::new("desk", "GET", path).send(world).await
}

/// The first page, which holds all that a run makes.
pub async fn list(world: &Rc<World>, path: &str) -> Vec<Value> {
    members(&get(world, path).await.json, "items").to_vec()
}

/// An operator's command.
pub async fn post(world: &Rc<World>, path: &str) -> Reply {
    Call::new("desk", "POST", path).send(world).await
}
