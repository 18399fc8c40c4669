//! What a follower makes of the master's SYNC, and of its copy.

use super::Answer;
use crate::checks::Steps;
use crate::json::equality::same;
use crate::task::inbound::Miss;
use crate::{Claim, Contents, Count, Decider, Document, Refusal};

impl Decider<'_> {
    pub(in crate::task) fn sync_from_master(&mut self, count: Count, refusal: Option<Refusal>) {
        let serial = self.next_serial();
        let ends_conversation = self.task.conversation.as_ref().is_some_and(|open| count >= open.count);
        match self.task.offer_mut() {
            Some(offer) if offer.fetched && count >= offer.count => {
                if offer.answer.is_some() {
                    return;
                }
                offer.answer = Some(Answer { serial, refusal });
                self.end_conversation();
                if self.policy.read_back {
                    self.want_fetch();
                }
                return;
            }
            None if ends_conversation => self.end_conversation(),
            _ => {}
        }
        if Some(count) > self.task.count {
            self.want_fetch();
        }
    }

    /// Whether a SYNC has come and no FETCH will follow it, which happens with `read_back` off.
    pub(in crate::task) fn sync_decides(&self) -> bool {
        self.task.answer().is_some() && self.task.fetch.is_none()
    }

    /// Takes the SYNC at its word, for want of the master's copy.
    pub(in crate::task) fn decide_by_sync(&mut self, contents: &mut Contents) {
        let accepted = self.task.offer().filter(|_| self.task.answer().is_some_and(|a| a.refusal.is_none()));
        let theirs = match accepted {
            Some(offer) => Some(offer.count).zip(contents.offer.clone()),
            None => self.task.count.zip(contents.base.clone()),
        };
        self.set_unverified(self.is_unverified() || accepted.is_some());
        self.task.last_fetch = self.now;
        self.rebase(contents, theirs, false);
    }

    pub(in crate::task) fn follow(
        &mut self,
        contents: &mut Contents,
        claim: &Claim,
        count: Count,
        document: Document,
    ) -> Result<(), Miss> {
        let adopt = self.task.fetch.as_mut().filter(|fetch| fetch.serial < claim.serial);
        let adopt = adopt.is_some_and(|fetch| std::mem::take(&mut fetch.adopt));
        let base = contents.base.as_ref().map(Document::value);
        let unchanged = base.is_some_and(|base| same(base, document.value()));
        if let Some(held) = self.task.count.filter(|held| count < *held && !adopt) {
            return Err(Miss::Failed(format!("the peer shows version {count}, but has shown {held}")));
        }
        if !adopt && !unchanged {
            let checked = self.policy.check(base, document.value(), Steps::Any);
            checked.map_err(|breach| Miss::Invalid(format!("version {count}: {breach}")))?;
        }
        let doubted = self.is_unverified() || adopt;
        self.set_unverified(false);
        let offer_stands = self.task.offer().is_some_and(|offer| offer.answer.is_none());
        if !offer_stands || Some(count) != self.task.count || (doubted && !unchanged) {
            self.rebase(contents, Some((count, document)), true);
        }
        if adopt {
            // The peer may have gone back to an earlier count, and what it announced is then void.
            self.task.inbound.iter_mut().for_each(|inbound| inbound.count = inbound.count.min(count));
        }
        Ok(())
    }
}
