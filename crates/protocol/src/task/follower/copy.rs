//! What a follower makes of the master's SYNC, and of its copy.

use super::rebase::Source;
use super::{Answer, Behind};
use crate::checks::Steps;
use crate::json::equality::same;
use crate::task::Task;
use crate::task::inbound::Miss;
use crate::{AttentionCode, Claim, Contents, Count, Decider, Document, Pointer, Refusal};

impl Task {
    /// Whether the master has gone back to an earlier count, and nobody has yet chosen between the two copies.
    pub(in crate::task) fn peer_is_behind(&self) -> bool {
        self.follower().and_then(|follower| follower.behind).is_some_and(|behind| !behind.overridden)
    }
}

impl Decider<'_> {
    pub(in crate::task) fn sync_from_master(&mut self, count: Count, refusal: Option<Refusal>) {
        let serial = self.next_serial();
        let ends_conversation = self.task.conversation.as_ref().is_some_and(|open| count >= open.count);
        let caught_up = Some(count) >= self.task.count && refusal.is_none();
        if let Some(follower) = self.task.follower_mut().filter(|_| caught_up) {
            follower.behind.take_if(|behind| behind.overridden);
        }
        self.prolong_doubt();
        match self.task.offer_mut() {
            Some(offer) if offer.fetched && count >= offer.count => {
                if offer.answer.is_some() {
                    return;
                }
                offer.answer = Some(Answer { serial, refusal, unshown: None });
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

    /// Takes in a version that we have fetched from the master.
    pub(in crate::task) fn follow(
        &mut self,
        contents: &mut Contents,
        claim: &Claim,
        count: Count,
        document: Document,
    ) -> Result<(), Miss> {
        self.check_read_back(count)?;
        let adopt = self.task.fetch.as_mut().filter(|fetch| fetch.serial < claim.serial);
        let adopt = adopt.is_some_and(|fetch| std::mem::take(&mut fetch.adopt));
        if let Some(held) = self.task.count.filter(|held| count < *held && !adopt) {
            return self.fall_behind(contents, held, count, &document);
        }
        self.set_behind(None);
        self.clear(AttentionCode::PeerBehind);
        let base = contents.base.as_ref().map(Document::value);
        let unchanged = base.is_some_and(|base| same(base, document.value()));
        if !adopt && !unchanged {
            let checked = self.policy.check(base, document.value(), Steps::Any);
            checked.map_err(|breach| Miss::Invalid(format!("version {count}: {breach}")))?;
        }
        // If the copy differs from what the SYNC made us assume, a write that we confirmed may be missing from it.
        if self.is_unverified() && self.policy.compare.same(&Pointer::default(), base, Some(document.value())) {
            self.clear(AttentionCode::Unverified);
        }
        self.set_unverified(false);
        self.has_masters_copy = true;
        // A master may change its copy without raising its count. Our offer would then overwrite that change.
        let offer_stands = self.task.offer().is_some_and(|offer| offer.answer.is_none());
        if !offer_stands || Some(count) != self.task.count || !unchanged {
            let source = if self.settles_doubt(claim) { Source::SettlingFetch } else { Source::Fetch };
            self.rebase(contents, Some((count, document)), source);
        }
        if adopt {
            // The peer may have gone back to an earlier count, and what it announced is then void.
            self.task.inbound.iter_mut().for_each(|inbound| inbound.count = inbound.count.min(count));
        }
        Ok(())
    }

    /// For `resend`: our copy is to replace the master's earlier version.
    pub(in crate::task) fn insist(&mut self) {
        let behind = self.task.follower().and_then(|follower| follower.behind);
        self.set_behind(behind.map(|behind| Behind { overridden: true, ..behind }));
        self.clear(AttentionCode::PeerBehind);
    }

    /// The master shows `count`, below the base's. We neither take that version nor overwrite it, until a person chooses.
    fn fall_behind(&mut self, contents: &Contents, held: Count, count: Count, document: &Document) -> Result<(), Miss> {
        let overridden = Some(Behind { count, overridden: true });
        if self.task.follower().is_some_and(|follower| follower.behind == overridden) {
            self.set_unverified(false);
            self.has_masters_copy = true;
            self.task.inbound.iter_mut().for_each(|inbound| inbound.count = inbound.count.min(count));
            return Ok(());
        }
        // Without read-backs the base is often ahead of a replica for a moment, which is no cause for alarm.
        if self.is_unverified() && !self.policy.read_back && !self.task.fetches_keep_failing() {
            return Err(Miss::Failed(format!("the peer shows version {count}, but has accepted {held}")));
        }
        self.set_behind(Some(Behind { count, overridden: false }));
        let logged = self.effects.history.len();
        self.raise(AttentionCode::PeerBehind, &format!("The peer shows version {count}, but has had {held}."));
        // The person who chooses can then read the master's version in the history.
        if let Some(raised) = self.effects.history.get_mut(logged) {
            raised.version(count, document, contents.base.as_ref());
        }
        Err(Miss::Behind)
    }

    fn set_behind(&mut self, behind: Option<Behind>) {
        if let Some(follower) = self.task.follower_mut() {
            follower.behind = behind;
        }
    }
}
