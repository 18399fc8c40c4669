//! What a seed decides before a run begins, and the configuration that follows from it.

use std::fmt::Write;

use fastrand::Rng;

use super::outside::records::RecordHabits;
use super::outside::records::members::Lists;
use crate::sync::habits::Habits;
use crate::sync::party::{MINUTE, Millis, SECOND};
use crate::sync::setup::Master;

/// The names with which the links begin. Each has a peer at `NAME.example`.
pub const LINKS: [&str; 2] = ["north", "south"];
/// What a rename adds to a name.
const RENAMED: &str = "-2";

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub tasks: usize,
    pub steps: usize,
    /// The longest pause between two steps.
    pub pace: Millis,
    /// The rules of each link's peer. Without them, the connector is the master.
    pub masters: [Option<Master>; 2],
    pub files: Option<FileMode>,
    /// Each line of a task gets an order, and not the task.
    pub has_lines: bool,
    /// Only `task.created` makes an order.
    pub orders_only_new_tasks: bool,
    pub on_unknown: OnUnknown,
    pub has_lookup: bool,
    pub rate_limit: Option<u32>,
    pub attempts: u32,
    /// A target takes every event.
    pub has_notices: bool,
    pub tasks_expire: bool,
    /// A backup is made and restored. Keys then stay as they are, and no two tasks spell the same: the runbook says why.
    pub restores: bool,
    pub faults: Faults,
    /// The ERP is joined as a backend, and not by a target for its orders and another for their follow-ups.
    pub backend: Option<RecordHabits>,
    pub is_calm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileMode {
    Inline,
    Url,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnUnknown {
    Lookup,
    Retry,
    Manual,
}

/// Each number is a chance in percent, at each opportunity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// A function dies at one of its awaits.
    pub deaths: u8,
    pub stalls: u8,
    pub lost_wake_ups: u8,
    pub repeated_wake_ups: u8,
    /// A message to or from a peer, or its answer.
    pub lost_messages: u8,
    pub untidy_answers: u8,
    /// A planner saves a record just after the connector has read it.
    pub edits_after_reads: u8,
    pub unkind_table: bool,
}

/// How the configuration has changed since the run began.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edition {
    pub link_is_renamed: bool,
    pub target_is_renamed: bool,
    /// The renamed target lacks its `formerly`, until the desk is told so.
    pub rename_is_unexplained: bool,
    pub key_is_changed: bool,
    pub polls_slowly: bool,
}

impl Setup {
    pub fn new(rng: &mut Rng) -> Self {
        let on_unknown = [OnUnknown::Lookup, OnUnknown::Retry, OnUnknown::Manual][rng.usize(..3)];
        let has_lines = rng.u8(..3) == 0;
        let setup = Self {
            tasks: [2, 3, 4, 9][rng.usize(..4)],
            steps: rng.usize(8..32),
            pace: [300, 5 * SECOND, MINUTE, 10 * MINUTE][rng.usize(..4)],
            masters: [Some(master(rng)), (rng.u8(..3) > 0).then(|| master(rng))],
            files: [None, Some(FileMode::Inline), Some(FileMode::Url)][rng.usize(..3)],
            has_lines,
            orders_only_new_tasks: !has_lines && rng.u8(..3) > 0,
            on_unknown,
            has_lookup: on_unknown == OnUnknown::Lookup || rng.bool(),
            rate_limit: (rng.u8(..3) == 0).then(|| rng.u32(1..3)),
            attempts: [2, 30][rng.usize(..2)],
            has_notices: rng.u8(..3) == 0,
            tasks_expire: rng.u8(..3) == 0,
            restores: rng.u8(..4) == 0,
            faults: if rng.u8(..10) == 0 { Faults::default() } else { Faults::new(rng) },
            backend: None,
            is_calm: false,
        };
        match rng.u8(..20) {
            0..8 => setup,
            8..18 => setup.with_backend(RecordHabits::new(rng)),
            _ => setup.calm(RecordHabits::new(rng)),
        }
    }

    fn with_backend(self, habits: RecordHabits) -> Self {
        Self {
            backend: Some(habits),
            has_lines: false,
            orders_only_new_tasks: true,
            on_unknown: if self.has_lookup { OnUnknown::Lookup } else { OnUnknown::Manual },
            ..self
        }
    }

    fn calm(self, mut habits: RecordHabits) -> Self {
        // To wait for a reread after each step would take thousands of polls.
        if habits.paging.is_some() && habits.webhooks < 100 {
            habits.members.iter_mut().filter(|it| it.lists == Lists::Unlisted).for_each(|it| it.lists = Lists::Polled);
        }
        let takes_all =
            |master| Master { refuses: false, enforces_transitions: false, habits: Habits::default(), ..master };
        Self {
            is_calm: true,
            faults: Faults::default(),
            masters: self.masters.map(|master| master.map(takes_all)),
            restores: false,
            tasks_expire: false,
            ..self.with_backend(RecordHabits { refuses_days: false, ignores: None, has_mapped_stamp: false, ..habits })
        }
    }

    pub fn config(&self, edition: Edition) -> String {
        let tasks = if self.tasks_expire { r#"tasks = "24h""# } else { "" };
        let mut text = format!(
            r#"
            [api.keys.desk]
            secret = "plain:desk"
            access = "operate"
            [retention]
            records = "24h"
            {tasks}
            [callbacks]
            allowed_hosts = ["erp.example"]
            "#
        );
        (0..LINKS.len()).for_each(|link| text += &self.link(link, edition));
        text + &self.targets(edition)
    }

    fn link(&self, link: usize, edition: Edition) -> String {
        let (name, first_name) = (edition.link(link), LINKS[link]);
        let formerly = if name == first_name { String::new() } else { format!(r#"formerly = ["{first_name}"]"#) };
        let role = if self.masters[link].is_some() { "follower" } else { "master" };
        let files = self.files.map_or("", |mode| match mode {
            FileMode::Inline => r#"files = { mode = "inline" }"#,
            FileMode::Url => r#"files = { mode = "url" }"#,
        });
        format!(
            r#"
            [links.{name}]
            {formerly}
            url = "https://{first_name}.example"
            role = "{role}"
            system_id = "ERP"
            accept_tokens = ["plain:peer"]
            auth = {{ token = "plain:ours" }}
            final_statuses = ["DELIVERED"]
            index = {{ customer = "/customer" }}
            {files}
            "#
        )
    }

    fn targets(&self, edition: Edition) -> String {
        let orders = edition.orders();
        let formerly =
            if edition.target_is_renamed && !edition.rename_is_unexplained { r#"formerly = ["orders"]"# } else { "" };
        let events = if self.orders_only_new_tasks { r#""task.created""# } else { r#""task.created", "task.updated""# };
        let (lines, line) = if self.has_lines { (r#"for_each = "/lines""#, "-{item.id}") } else { ("", "") };
        let prefix = if edition.key_is_changed { "NEW-" } else { "" };
        let rate_limit = self.rate_limit.map(|limit| format!("rate_limit = {limit}")).unwrap_or_default();
        let retry = format!(r#"retry = {{ max = "1h", attempts = {} }}"#, self.attempts);
        let on_unknown = match self.on_unknown {
            OnUnknown::Lookup => r#"on_unknown = "lookup""#,
            OnUnknown::Retry => "on_unknown = \"retry\"\nkey_lifetime = \"4h\"",
            OnUnknown::Manual => r#"on_unknown = "manual""#,
        };
        let lookup = if self.has_lookup { r#"lookup_url = "https://erp.example/by-key/{key}""# } else { "" };
        let settings = format!("{formerly}\nkey = \"{prefix}{{orgId}}-{{taskId}}{line}\"\n{rate_limit}\n{retry}");
        let mut text = match self.backend {
            Some(habits) => habits.config(edition, self.has_lookup, self.files.is_some(), &settings),
            None => format!(
                r#"
                [targets.{orders}]
                {settings}
                events = [{events}]
                url = "https://erp.example/orders"
                {lines}
                {on_unknown}
                {lookup}

                [targets.updates]
                events = ["task.updated"]
                after = "{orders}"
                method = "PUT"
                url = "https://erp.example/orders/{{reference}}"
                {lines}
                {retry}
                "#
            ),
        };
        if self.files.is_some() {
            let after = if self.has_lines { String::new() } else { format!(r#"after = "{orders}""#) };
            let content = if self.restores { "-{item.sha256}" } else { "" };
            let photos = format!(
                r#"
                [targets.photos]
                events = ["attachment.added"]
                {after}
                url = "https://erp.example/photos/{{link}}/{{taskId}}"
                file = "raw"
                key = "photo-{{taskId}}-{{item.id}}{content}"
                {on_unknown}
                {lookup}
                {retry}
                "#
            );
            text += &photos;
        }
        if self.has_notices {
            let events = "task.created task.updated task.reverted task.attention operation.ended attachment.added";
            let events = Vec::from_iter(events.split(' '));
            writeln!(text, "[targets.notices]\nevents = {events:?}\nurl = \"https://erp.example/notices\"\n{retry}")
                .ok();
        }
        text
    }
}

impl Edition {
    pub fn link(self, link: usize) -> String {
        format!("{}{}", LINKS[link], if self.link_is_renamed && link == 0 { RENAMED } else { "" })
    }

    pub fn orders(self) -> String {
        format!("orders{}", if self.target_is_renamed { RENAMED } else { "" })
    }
}

impl Faults {
    /// Each run leaves some kinds out, since one frequent fault can hide what another would show.
    fn new(rng: &mut Rng) -> Self {
        let unkind_table = rng.u8(..3) > 0;
        let mut rate = |most| if rng.u8(..3) == 0 { 0 } else { rng.u8(1..=most) };
        Self {
            deaths: rate(25),
            stalls: rate(25),
            lost_wake_ups: rate(30),
            repeated_wake_ups: rate(50),
            lost_messages: rate(25),
            untidy_answers: rate(60),
            edits_after_reads: rate(10),
            unkind_table,
        }
    }
}

/// A master that moves a status on by itself, or is restored, is left to the simulation of the sync.
fn master(rng: &mut Rng) -> Master {
    let habits = if rng.bool() { Habits::new(rng) } else { Habits::default() };
    Master {
        literal: true,
        refuses: rng.bool(),
        enforces_transitions: rng.bool(),
        undoes: false,
        raises_count_on_merge: rng.bool(),
        retries_fetch: rng.bool(),
        habits: Habits { reacts: false, is_restored: false, ..habits },
    }
}
