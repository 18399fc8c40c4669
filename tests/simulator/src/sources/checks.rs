//! What must hold once everything is quiet. It looks only at the two copies, and at what a user was told.

use equitri_protocol::Pointer;
use serde_json::Value;

use super::{FIELDS, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Peer,
    Backend,
}

#[derive(Debug)]
pub struct Edit {
    pub side: Side,
    pub field: &'static str,
    pub value: Value,
    /// What its maker saw there.
    pub replaced: Value,
    /// It goes back to a value that one of the sides has had.
    pub sets_back: bool,
    /// A delivery has put another value in its place.
    pub overwritten: bool,
}

/// Gives the number of edits that fall under the stated limit: the backend goes back to an earlier value,
/// and a delivery replaces it. Its messages are then those of an echo, so nothing can report it.
pub fn at_rest(world: &World) -> Result<u64, String> {
    let mut like_an_echo = 0;
    let (master, ours) = (&world.master.task, world.connector.task());
    let backend = world.backend.record().ok_or("the backend never got the task")?;
    if let Some(field) =
        FIELDS.iter().find(|field| backend[**field] != master[**field] || ours[**field] != master[**field])
    {
        return Err(format!("the copies differ in {field}: master {master}, backend {backend}"));
    }
    let reported = |path: &str, is_it: &dyn Fn(&Value) -> bool| {
        world.connector.lost.iter().any(|lost| lost.path == Pointer::new([path]) && is_it(&lost.ours))
    };
    for (index, edit) in world.edits.iter().enumerate() {
        let stands = master[edit.field] == edit.value;
        let was_seen = world.edits[index + 1..].iter().any(|later| {
            // Its own side has changed its mind, or the other side has replaced it knowingly.
            later.field == edit.field && (later.side == edit.side || later.replaced == edit.value)
        });
        let was_reported = reported(edit.field, &|ours| *ours == edit.value)
            || world
                .connector
                .attention
                .iter()
                .any(|text| text.contains(&format!("{} at /{}", edit.value, edit.field)));
        if !(stands || was_seen || was_reported) {
            let is_like_an_echo = edit.side == Side::Backend && edit.overwritten && edit.sets_back;
            if !is_like_an_echo {
                return Err(format!("lost in silence: {edit:?}"));
            }
            like_an_echo += 1;
        }
    }
    for text in &world.comments {
        let copies =
            |task: &Value| task["comments"].as_array().into_iter().flatten().filter(|it| it["text"] == **text).count();
        let was_reported = reported("comments", &|ours| ours.to_string().contains(&format!("\"{text}\"")));
        if copies(backend) != 1 || copies(master) > 1 || (copies(master) == 0 && !was_reported) {
            return Err(format!("the comment {text} is not there once: master {master}, backend {backend}"));
        }
    }
    Ok(like_an_echo)
}
