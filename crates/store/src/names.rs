//! What is on record about the configurations that the table has been used with.

use equitri_protocol::delivery::NameRegister;
use equitri_protocol::indexed::IndexPlan;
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
