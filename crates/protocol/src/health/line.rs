//! The line of work that waits for a turn under a rate limit.
//!
//! Each piece of work is given its own turn and stores it, so a turn wakes one piece, however many wait.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Denial, Health, Limits, MAX_WAIT_FOR_TURN};
use crate::Timestamp;

const MAX_TICKETS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Line {
    ends: Timestamp,
    /// Those of the last second. One piece of work can be woken twice, and must not use up two turns.
    tickets: Vec<Ticket>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Ticket {
    /// A hash of the call's name.
    call: [u8; 4],
    given: Timestamp,
    turn: Timestamp,
}

impl Health {
    /// As [`Self::admit`], for work that stores the turn which it is put off to. Workers that ask for the same `call`
    /// get the same answer, and only one of them may then make it.
    pub fn admit_or_queue(&mut self, call: &str, limits: Limits, now: Timestamp) -> Result<Timestamp, Denial> {
        let digest = Sha256::digest(call);
        let call = [digest[0], digest[1], digest[2], digest[3]];
        let is_recent = |ticket: &Ticket| (ticket.given..=ticket.given + MAX_WAIT_FOR_TURN).contains(&now);
        let may_call = !self.is_stopped() && self.asked_to_wait(now).is_none();
        if let Some(ticket) = self.line.tickets.iter().find(|it| may_call && it.call == call && is_recent(it)) {
            return ticket.answer();
        }
        let turn = match self.admit(limits, now) {
            Ok(turn) if limits.per_second.is_some() => turn,
            Err(Denial::NextTurn(first_free)) => {
                let turn = self.line.ends.max(first_free);
                self.line.ends = turn + limits.gap();
                turn
            }
            other => return other,
        };
        let ticket = Ticket { call, given: now, turn };
        let tickets = &mut self.line.tickets;
        tickets.retain(is_recent);
        tickets.insert(0, ticket);
        tickets.truncate(MAX_TICKETS);
        ticket.answer()
    }
}

impl Ticket {
    fn answer(&self) -> Result<Timestamp, Denial> {
        if self.turn.since(self.given) > MAX_WAIT_FOR_TURN { Err(Denial::NextTurn(self.turn)) } else { Ok(self.turn) }
    }
}
