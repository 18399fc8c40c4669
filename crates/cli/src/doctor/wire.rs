//! Holds a link against its peer's OpenAPI file, and says which paths no call of the doctor has tried.

use equitri_config::Link;

use super::{Diagnosis, Finding};

/// `has_real_task` says that a FETCH of the doctor will prove its own path.
pub(super) fn examine(link: &Link, has_real_task: bool) -> Vec<Finding> {
    let about = |key: &str, diagnosis: Diagnosis| diagnosis.about(format!("links.{}.wire.{key}", link.name));
    let mut findings = Vec::new();
    let mismatches = link.mismatches();
    match &mismatches {
        Some(none) if none.is_empty() => {
            findings.push(about("openapi", Diagnosis::sound("our paths and messages fit it")))
        }
        all => {
            findings.extend(all.iter().flatten().map(|it| about("openapi", Diagnosis::failed(&it.problem, &it.mend))))
        }
    }

    let mut what = "not tried: indication and sync, since such a call would change something at the peer".to_owned();
    let mut mend = match mismatches {
        Some(_) => "watch `equitri links` during the first task".to_owned(),
        None => "name the peer's file as wire.openapi, to hold them against that".to_owned(),
    };
    if !has_real_task {
        what += "; not proved: fetch, since a wrong path also answers 404";
        mend += "; prove fetch with --task";
    }
    findings.push(about("paths", Diagnosis::Untried { what, mend }));
    let what = "not tried: only the peer calls these".to_owned();
    let mend = "after its first call, `equitri links` shows any message that we could not read".to_owned();
    findings.push(about("our_paths", Diagnosis::Untried { what, mend }));
    findings
}
