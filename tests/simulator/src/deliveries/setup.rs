//! The configuration, as a user changes it in mid-run. A worker keeps the one with which it started.

use std::collections::BTreeMap;

use equitri_protocol::Pointer;
use equitri_protocol::delivery::{Address, Naming};

const NAMES: [&str; 2] = ["old", "new"];

/// What the name that changes is the name of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Renamed {
    Link,
    Target,
}

#[derive(Clone, Debug)]
pub struct Setup {
    pub name: &'static str,
    pub naming: Naming,
    /// The field of a line that the key is made of.
    pub id_fields: [Pointer; 1],
    /// Which of two systems the target's URLs lead to.
    pub system: usize,
}

impl Setup {
    pub fn first() -> Self {
        Self { name: NAMES[0], naming: naming(NAMES[0], None), id_fields: [Pointer::new(["id"])], system: 0 }
    }

    /// Renaming again adds a `formerly` that was forgotten.
    pub fn renamed(&self, with_formerly: bool) -> Self {
        let accounted = with_formerly || self.name == NAMES[1];
        Self { name: NAMES[1], naming: naming(NAMES[1], accounted.then_some(NAMES[0])), ..self.clone() }
    }

    pub fn is_renamed(&self) -> bool {
        self.name == NAMES[1]
    }

    pub fn with_other_key(&self) -> Self {
        let field = if self.id_fields[0].keys() == ["id"] { "code" } else { "id" };
        Self { id_fields: [Pointer::new([field])], ..self.clone() }
    }

    pub fn moved(&self) -> Self {
        Self { system: 1 - self.system, ..self.clone() }
    }

    pub fn address(&self) -> Address {
        Address { send: Some(self.system as u64), lookup: Some(self.system as u64) }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.naming.current(name).is_some()
    }
}

fn naming(name: &str, former: Option<&str>) -> Naming {
    let in_use = BTreeMap::from([(name.to_owned(), former.map(str::to_owned).into_iter().collect())]);
    Naming { in_use, ..Naming::default() }
}
