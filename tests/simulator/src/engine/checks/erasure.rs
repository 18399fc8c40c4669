//! The text of an erased task is in no row and no file.

use std::io::Read;
use std::rc::Rc;

use flate2::read::DeflateDecoder;

use super::Shown;
use crate::engine::record::Promise;
use crate::engine::tasks::Content;
use crate::engine::world::World;

/// Each row's key, with its key and its body as text.
pub async fn stored_texts(world: &Rc<World>) -> Vec<(String, String)> {
    let mut texts = Vec::new();
    for row in world.deployment.rows().await {
        let mut text = format!("{} {:?}", row.key, row.places);
        DeflateDecoder::new(&row.body[..]).read_to_string(&mut text).ok();
        texts.push((row.key.to_string(), text));
    }
    texts
}

pub async fn check(world: &Rc<World>, shown: &Shown<'_>, stored: &[(String, String)]) {
    let (task, secret) = (shown.task, shown.task.secret());
    let violate = |how: String| world.record.violate(Promise::Erased, format_args!("{task}: {how}"));
    let mut holders = stored.iter().filter(|(_, text)| text.contains(&secret));
    if shown.copy.is_some() && holders.clone().next().is_none() {
        violate("the search cannot find the text of a task that is there".to_owned());
    }
    if !shown.is_erased() {
        return;
    }
    if let Some((key, _)) = holders.next() {
        violate(format!("its text is still in {key}"));
    }
    let mut files = Vec::from_iter(world.peers.files.borrow().values().filter(|it| it.starts_with(&secret)).cloned());
    files.extend(task.writes.borrow().iter().filter_map(|write| match &write.content {
        Content::File(content) => Some(content.clone()),
        _ => None,
    }));
    for content in files {
        if world.deployment.has_file(task, content.as_bytes()).await {
            violate(format!("the bucket still has {content:?}"));
        }
    }
}
