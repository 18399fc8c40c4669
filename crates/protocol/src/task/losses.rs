//! The writes that did not take. Their attention names them until each is mended or dismissed.

use serde::{Deserialize, Serialize};

use super::{Contents, Decider};
use crate::history::clip;
use crate::operation::Operation;
use crate::{AttentionCode, Difference, OperationId, Outcome, Pointer, ShownDifference};

const MAX_LOSSES: usize = 100;
const MAX_PATHS_NAMED: usize = 5;
/// A long path must leave room for the peer's reason.
const MAX_PATH_CHARS: usize = 40;
// With these two, the latest loss and the names of the others fit in one attention's message.
const MAX_ACCOUNT_CHARS: usize = 340;
const MAX_OTHERS_NAMED: usize = 3;

/// A write that did not take. A later write to one of its paths mends it, once that is confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Loss {
    code: AttentionCode,
    serial: u64,
    paths: Vec<Pointer>,
    /// The write, and what happened to it, where that is on record.
    #[serde(default)]
    account: Option<(OperationId, String)>,
    /// The first few values that it has lost, each beside the master's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    differences: Vec<ShownDifference>,
}

impl Decider<'_> {
    pub(super) fn note_loss(
        &mut self,
        contents: &mut Contents,
        code: AttentionCode,
        operation: &Operation,
        outcome: &Outcome,
    ) {
        let paths = list(outcome.differences.iter().map(|difference| &difference.path));
        let why: Vec<_> = outcome.reason.iter().chain(&outcome.clarification).map(String::as_str).collect();
        let (id, state, why) = (&operation.id, outcome.state.as_str(), why.join(": "));
        let to = if paths.is_empty() { paths } else { format!(" to {paths}") };
        let advice = self.advice(contents, operation, outcome).filter(|_| code == AttentionCode::Overruled);
        let text = clip(&format!("The write {id}{to} was {state}: {why}"), MAX_ACCOUNT_CHARS);
        let (serial, paths) = (self.task.serial, operation.paths.clone());
        let shown = |it: &Difference| ShownDifference::new(&it.path.to_string(), &it.theirs, &it.ours, state);
        let differences = outcome.differences.iter().take(MAX_PATHS_NAMED).map(shown).collect();
        let losses = &mut contents.pending.losses;
        losses.push(Loss { code, serial, paths, account: Some((id.clone(), text)), differences });

        let mut places = (0..losses.len()).filter(|index| losses[*index].code == code);
        if let Some((oldest, next)) = places.next().zip(places.next()).filter(|_| losses.len() > MAX_LOSSES) {
            // The next now stands for the forgotten one too, so no write can mend it: a person has to dismiss it.
            losses[next].paths.clear();
            losses.remove(oldest);
        }
        self.restate_losses(contents, code);
        self.advise(code, advice);
    }

    /// Names the `compare` setting that would fit, if this write loses where one had lost before it was made.
    fn advice(&self, contents: &Contents, operation: &Operation, outcome: &Outcome) -> Option<String> {
        let shape = &self.policy.shape;
        let earlier = contents
            .pending
            .losses
            .iter()
            .filter(|loss| loss.code == AttentionCode::Overruled && loss.serial < operation.serial);
        let again = outcome.differences.iter().find(|difference| {
            let path = difference.path.up_to_array(contents.base_value());
            let is_set = path == shape.comments.path || path == shape.attachments.path;
            !is_set && earlier.clone().flat_map(|loss| &loss.paths).any(|lost| lost.overlaps(&path))
        })?;
        let (path, setting) = (&again.path, again.fitting_setting(&shape.status, contents.base_value()));
        Some(format!(
            "Writes to {path} keep losing. If that is the master's habit, add under the link's compare: {setting}"
        ))
    }

    pub(super) fn mend_losses(&mut self, contents: &mut Contents, confirmed: &Operation) {
        let touched =
            |loss: &Loss| loss.paths.iter().any(|lost| confirmed.paths.iter().any(|path| path.overlaps(lost)));
        let losses = &mut contents.pending.losses;
        let mended: Vec<_> = losses.extract_if(.., |loss| loss.serial < confirmed.serial && touched(loss)).collect();
        for Loss { code, .. } in mended {
            self.restate_losses(contents, code);
        }
    }

    /// Makes the attention say what is lost now: the latest in full, and the others by name.
    pub(super) fn restate_losses(&mut self, contents: &Contents, code: AttentionCode) {
        let mut latest_first = contents.pending.losses.iter().rev().filter(|loss| loss.code == code);
        let Some(latest) = latest_first.next() else { return self.clear(code) };
        let others: Vec<_> = latest_first.by_ref().take(MAX_OTHERS_NAMED).map(Loss::name).collect();
        let mut message = match &latest.account {
            Some((_, text)) => text.clone(),
            None => format!("The write to {} did not take.", list(latest.paths.iter())),
        };
        if !others.is_empty() {
            let more = if latest_first.next().is_some() { ", and earlier ones" } else { "" };
            message += &format!(" (Also still lost: {}{more}.)", others.join(", "));
        }
        self.raise(code, &message);
        let losses = contents.pending.losses.iter().rev().filter(|loss| loss.code == code);
        self.illustrate(code, losses.flat_map(|loss| loss.differences.clone()));
    }
}

impl Contents {
    /// Forgets the losses of one code that came before a serial number. `false` if there were none.
    pub(super) fn forget_losses(&mut self, code: AttentionCode, before: u64) -> bool {
        self.pending.losses.extract_if(.., |loss| loss.code == code && loss.serial < before).count() > 0
    }
}

impl Loss {
    fn name(&self) -> String {
        self.account
            .as_ref()
            .map_or_else(|| format!("a write to {}", list(self.paths.iter())), |(id, _)| id.to_string())
    }
}

fn list<'a>(paths: impl Iterator<Item = &'a Pointer>) -> String {
    let mut texts: Vec<_> = paths.take(MAX_PATHS_NAMED).map(|path| clip(&path.to_string(), MAX_PATH_CHARS)).collect();
    texts.dedup();
    texts.join(", ")
}
