//! Made-up tasks, for a trial of a backend.

use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_protocol::backend::{Field, Origin, TimeFormat, ValueType};
use serde_json::{Value, json};

use super::Backend;

const DAY: Duration = Duration::from_secs(24 * 3600);

impl Backend {
    /// A task with a value for each field, and the same after an edit. What is `given` stays as it is in both.
    pub fn sample_tasks(&self, given: &Value, now: Timestamp) -> [Value; 2] {
        [1, 2].map(|version| {
            let mut task = if given.is_object() { given.clone() } else { json!({}) };
            for field in &self.fields {
                if let Origin::Task(path) = &field.origin
                    && path.get(&task).is_none()
                {
                    path.set(&mut task, sample(field, version, now));
                }
            }
            task
        })
    }
}

fn sample(field: &Field, version: u32, now: Timestamp) -> Value {
    match (&field.words, field.value_type) {
        // The backend's workflow may forbid any other step.
        (Some(map), _) => map.to_backend.first().map(|(word, _)| word.as_str()).into(),
        _ if field.time != TimeFormat::default() => {
            Timestamp::from_millis(now.seconds() / 3600 * 3_600_000 + (DAY * version).as_millis() as u64)
                .to_string()
                .into()
        }
        (_, Some(ValueType::Number)) => version.into(),
        (_, Some(ValueType::Boolean)) => (version == 2).into(),
        _ => format!("Test {version} by equitri: Søren & Zoë's fibre box, which is not real work").into(),
    }
}
