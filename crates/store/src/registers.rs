//! What is on record about the table itself, and about the configurations that it has been used with.

use equitri_protocol::delivery::NameRegister;
use equitri_protocol::indexed::IndexPlan;
use equitri_protocol::restore::Provenance;
use equitri_table::Key;

use crate::keys;
use crate::record::Record;

impl Record for NameRegister {
    fn key(&self) -> Key {
        keys::name_register()
    }
}

impl Record for IndexPlan {
    fn key(&self) -> Key {
        keys::index_plan()
    }
}

impl Record for Provenance {
    fn key(&self) -> Key {
        keys::provenance()
    }
}
