//! The kinds of value that a setting can hold.

use super::Setting;

#[derive(Debug, PartialEq)]
pub enum Kind {
    Text,
    Flag,
    /// Only `false`, which turns something off.
    Off,
    /// Text, a number, or true or false.
    Scalar,
    Any,
    /// The least and the most.
    Integer(u32, u32),
    /// The shortest and the longest.
    Duration(&'static str, &'static str),
    /// A number of bytes with its unit, up to this many megabytes.
    Size(u32),
    Choice(&'static [&'static str]),
    Url,
    Secret,
    /// A secret if it begins as one does, and otherwise the value itself.
    TextOrSecret,
    /// A JSON Pointer.
    Place,
    File,
    /// The name of a built-in profile, or a file.
    Profile,
    /// A method and a path.
    Request,
    Expression,
    Template,
    /// The peer's words with the backend's, and the way back under `to_peer`.
    Words,
    List(&'static Self),
    /// A table whose keys the user chooses. The word stands for such a key in the reference.
    Map(&'static str, &'static Self),
    /// A table with the keys of these groups. Tables that have keys in common share a group.
    Table(&'static [&'static [Setting]]),
    /// At most one of these is a table, and at most one is a list.
    Either(&'static [Self]),
}

impl Kind {
    /// The kinds that `Either` offers, or else this one.
    pub fn forms(&'static self) -> &'static [Self] {
        if let Self::Either(forms) = self { forms } else { std::slice::from_ref(self) }
    }

    /// The settings that a value has if it is written as a table.
    pub fn settings(&'static self) -> impl Iterator<Item = &'static Setting> {
        let groups = self.forms().iter().flat_map(|form| if let Self::Table(groups) = form { *groups } else { &[] });
        groups.copied().flatten()
    }

    /// The kind of a table's member.
    pub fn of_member(&'static self, key: &str) -> &'static Self {
        let of_map =
            self.forms().iter().find_map(|form| if let Self::Map(_, kind) = form { Some(*kind) } else { None });
        of_map.or_else(|| Some(&self.settings().find(|setting| setting.key == key)?.kind)).unwrap_or(&Self::Any)
    }

    /// The kind of a list's items.
    pub fn of_item(&'static self) -> &'static Self {
        let of_list = self.forms().iter().find_map(|form| if let Self::List(kind) = form { Some(*kind) } else { None });
        of_list.unwrap_or(&Self::Any)
    }
}
