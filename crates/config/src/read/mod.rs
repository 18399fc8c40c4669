//! Reads TOML into settings, so that every error has its line, its key and a mend.
//!
//! A section opens its [`Entry`] as a [`Table`] with the keys that [`crate::settings`] declares there, and takes from
//! it any type that is [`FromEntry`]. Serde would be shorter, but its errors quote values, and values may be
//! secrets.

mod entry;
mod suggest;
mod table;
mod text;
mod urls;
mod values;

pub(crate) use entry::{Entry, FromEntry};
pub(crate) use suggest::suggest;
pub(crate) use table::Table;
pub(crate) use text::{ConfigText, text_file};
pub(crate) use urls::{Hosts, PlainHttp, has_credentials};
pub use urls::{UnfitUrl, is_loopback};
pub(crate) use values::{DAY, MINUTE, SECOND, is_header_name};
