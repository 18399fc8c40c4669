//! A source's messages: each through its template, and then against the mirror of those before it.

use std::sync::LazyLock;
use std::time::Duration;

use equitri_config::Config;
use equitri_protocol::source::{Background, Mirror, Rank, Replacement};
use equitri_protocol::{Document, Timestamp, parse_json};
use serde_json::{Value, json};

use crate::LINK;

const SETTINGS: &str = r#"
[maps.status]
NEW = "Open"

[templates]
from-erp = """{"status": {{ body.state | to_peer("status") }}, "plan": {{ body.plan }}, "comments": {{ body.notes }},
               "start": {{ body.start | from_local("%d-%m-%Y %H:%M", "Europe/Amsterdam") }}}"""
"#;
const PATIENCE: Duration = Duration::from_secs(3);

/// One body on each line.
pub fn messages(bytes: &[u8]) {
    static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::parse(&format!("{LINK}{SETTINGS}"), "").unwrap());
    let (templates, policy) = (&CONFIG.deliveries.templates, &CONFIG.links["plain"].policy);
    let task = json!({"status": "NEW", "plan": {"day": 2}, "comments": [{"id": 1, "text": "a"}]});
    let [before, after] = [json!({"plan": {"day": 1}}), task.clone()].map(|task| Document::new(task).unwrap());
    let replacements = &[Replacement { at: Timestamp::from_millis(1), before, after }];
    let background = Background { policy, task: &task, replacements, patience: PATIENCE, cannot_tell: &|_, _| false };

    let (mut mirror, mut now) = (Mirror::default(), Timestamp::default());
    for body in bytes.split(|byte| *byte == b'\n').filter_map(|line| parse_json(line).ok()) {
        now = now + Duration::from_secs(1);
        let rank = Rank::new(&body["order"], now);
        let patch = templates.render_patch("from-erp", &templates.message_context(body, Value::Null));
        if let (Some(rank), Ok(patch)) = (rank, patch) {
            mirror.read(&patch.value, &rank, &background);
        }
    }
    assert_eq!(serde_json::from_str::<Mirror>(&json!(mirror).to_string()).unwrap(), mirror);
}
