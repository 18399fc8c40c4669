//! The table that decides what becomes of one change. Its rules are those of docs/internals/rules.md.

/// All that a new version of the master says about one pending change.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    pub shown: Shown,
    pub undoing: Undoing,
    pub threat: Threat,
}

/// What the master's copy has at the place of the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shown {
    /// The value of this change, or of a later one of ours.
    Ours,
    /// The value that the change was to replace.
    Old,
    /// Both at once, as when the change sets back an earlier one that the master does not hold.
    OursAndOld,
    /// A value that the master has put there.
    Other,
}

/// Whether the master can have taken the change, and then made a version without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Undoing {
    Impossible,
    Possible,
}

/// What could yet replace our value, although the master holds it now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Threat {
    None,
    /// An earlier write to the same place, which is still to be offered.
    EarlierWrite,
    /// An earlier status that the master has fetched. It may merge that offer late, and a merge takes the status.
    LateMerge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// The master holds it.
    Done,
    /// It goes into the next offer.
    Stays,
    /// The master's value stands, and the operation is overruled.
    Loses,
}

impl Evidence {
    pub fn fate(self) -> Fate {
        match (self.shown, self.undoing, self.threat) {
            // Rule 3a: the master holds it.
            (Shown::Ours, _, Threat::None) | (Shown::OursAndOld, Undoing::Possible, Threat::None) => Fate::Done,
            // Rule 3b: the master changed that path.
            (Shown::Other, _, _) => Fate::Loses,
            // Rule 3c: the path is as before, and the master cannot have set it back.
            (Shown::Old | Shown::OursAndOld, Undoing::Impossible, _) => Fate::Stays,
            // Rule 3d: the master holds it, but an earlier change of ours could still undo it.
            (Shown::Ours | Shown::OursAndOld, _, Threat::EarlierWrite | Threat::LateMerge) => Fate::Stays,
            // Rule 4: the master may have taken it and undone it.
            (Shown::Old, Undoing::Possible, _) => Fate::Loses,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY_UNDOING: &[Undoing] = &[Undoing::Impossible, Undoing::Possible];
    const ANY_THREAT: &[Threat] = &[Threat::None, Threat::EarlierWrite, Threat::LateMerge];

    #[track_caller]
    fn row(shown: Shown, undoings: &[Undoing], threats: &[Threat], fate: Fate) {
        for (&undoing, &threat) in
            undoings.iter().flat_map(|undoing| threats.iter().map(move |threat| (undoing, threat)))
        {
            let evidence = Evidence { shown, undoing, threat };
            assert_eq!(evidence.fate(), fate, "{evidence:?}");
        }
    }

    #[test]
    fn a_change_that_the_master_holds_is_done() {
        row(Shown::Ours, ANY_UNDOING, &[Threat::None], Fate::Done);
        row(Shown::OursAndOld, &[Undoing::Possible], &[Threat::None], Fate::Done);
    }

    #[test]
    fn a_value_of_the_master_wins() {
        row(Shown::Other, ANY_UNDOING, ANY_THREAT, Fate::Loses);
    }

    #[test]
    fn a_change_that_cannot_have_been_taken_is_offered_again() {
        row(Shown::Old, &[Undoing::Impossible], ANY_THREAT, Fate::Stays);
        row(Shown::OursAndOld, &[Undoing::Impossible], ANY_THREAT, Fate::Stays);
    }

    #[test]
    fn a_change_waits_while_an_earlier_one_could_undo_it() {
        row(Shown::Ours, ANY_UNDOING, &ANY_THREAT[1..], Fate::Stays);
        row(Shown::OursAndOld, ANY_UNDOING, &ANY_THREAT[1..], Fate::Stays);
    }

    #[test]
    fn a_change_that_may_have_been_undone_is_not_made_again() {
        row(Shown::Old, &[Undoing::Possible], ANY_THREAT, Fate::Loses);
    }
}
