//! Guesses what a misspelt word was meant to be.

/// The mend for a word that is not one of `known`.
pub(crate) fn suggest(word: &str, known: &[&str]) -> String {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), &candidate.to_lowercase());
    let closest = known.iter().map(|candidate| (likeness(candidate), candidate)).max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        Some((likeness, candidate)) if likeness > 0.8 => format!("did you mean `{candidate}`?"),
        _ => format!("use one of `{}`", known.join("`, `")),
    }
}
