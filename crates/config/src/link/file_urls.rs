//! The URLs at which a link's peer downloads our files.

use equitri_protocol::files::FileRef;
use equitri_protocol::{Id, Role, TaskKey};
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::Link;
use crate::wire::ESCAPED;

impl Link {
    /// Where the peer downloads a file of ours, from the connector's root.
    pub fn file_path(&self, task: &TaskKey, file: &FileRef) -> String {
        let [org_id, task_id] = [&task.org_id, &task.task_id].map(|id| utf8_percent_encode(id.as_str(), ESCAPED));
        format!("/equitri/{}/files/{}/{org_id}/{task_id}/{}", self.name, self.role_segment(), file.to_segment())
    }

    /// Reads what follows the link's name in such a path. `None` if it is another path, or the link serves no files.
    pub fn read_file_path(&self, path: &str) -> Option<(TaskKey, FileRef)> {
        self.files.as_ref().filter(|files| !files.rules.carrier.is_inline())?;
        let ["", "files", role, org_id, task_id, file] = path.split('/').collect::<Vec<_>>()[..] else { return None };
        (role == self.role_segment()).then_some(())?;
        let id = |text| percent_decode_str(text).decode_utf8().ok()?.parse::<Id>().ok();
        Some((
            TaskKey { link: self.name.clone(), org_id: id(org_id)?, task_id: id(task_id)? },
            FileRef::from_segment(file)?,
        ))
    }

    /// Turns the addresses of our own files in the peer's copy back into references, so that we download none of them.
    pub(super) fn recognise_our_files(&self, task: &mut Value) {
        let Some(files) = self.files.as_ref().filter(|files| !files.rules.carrier.is_inline()) else { return };
        files.rules.rewrite(task, |url| {
            let (_, path) = self.names().find_map(|name| url.rsplit_once(&format!("/equitri/{name}/")))?;
            let (_, file) = self.read_file_path(&format!("/{path}"))?;
            Some(file.to_string())
        });
    }

    /// Our role is in the path because the peer may be another connector, with a link of the same name.
    fn role_segment(&self) -> &'static str {
        if self.policy.role == Role::Master { "master" } else { "follower" }
    }
}
