//! What all lists have in common.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;

use equitri_engine::{Order, Page, Paging, StoreError};
use equitri_protocol::{Cursor, Id};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Problem;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 500;

#[derive(Serialize, ToSchema)]
pub struct List<T: ToSchema> {
    pub items: Vec<T>,
    /// The `cursor` of the next page. A page can be short, or even empty, and still have one.
    #[schema(required)]
    pub next: Option<String>,
}

/// How many items a page may have: 100 by default, and never more than 500.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Limit(Option<NonZeroUsize>);

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Oldest,
    Newest,
}

/// The query of a list that has no filters.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// 100 by default, and never more than 500.
    #[serde(default)]
    #[param(value_type = Option<u64>, format = "uint64", minimum = 1)]
    pub limit: Limit,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Which come first.
    #[serde(default)]
    #[param(inline)]
    pub order: Direction,
}

impl<T: ToSchema> List<T> {
    pub fn new(items: impl IntoIterator<Item = T>, next: Option<impl Display>) -> Self {
        Self { items: items.into_iter().collect(), next: next.map(|cursor| cursor.to_string()) }
    }

    pub fn of<R>(page: Page<R>, view: impl FnMut(R) -> T) -> Self {
        Self::new(page.items.into_iter().map(view), page.next)
    }
}

impl Limit {
    /// For a list whose items are large.
    pub fn at_most(self, most: usize) -> Self {
        Self(NonZeroUsize::new(self.get().min(most)))
    }

    fn get(self) -> usize {
        self.0.map_or(DEFAULT_LIMIT, NonZeroUsize::get).min(MAX_LIMIT)
    }
}

impl PageQuery {
    pub fn paging(self) -> Paging {
        paging(self.order, self.cursor, self.limit)
    }

    /// One page of what the configuration names, in the order of the names, and the cursor of the next.
    pub fn by_name<'a, T>(&self, all: &'a BTreeMap<Id, T>) -> Result<(Vec<&'a T>, Option<&'a Id>), Problem> {
        let known = |text| all.keys().find(|name| name.as_str() == text).ok_or(StoreError::ForeignCursor);
        let after = self.cursor.as_deref().filter(|text| !text.is_empty()).map(known).transpose()?;
        let mut rest = all.iter().filter(|(name, _)| Some(*name) > after);
        let page: Vec<_> = rest.by_ref().take(self.limit.get()).collect();
        let next = rest.next().and(page.last()).map(|(name, _)| *name);
        Ok((page.into_iter().map(|(_, item)| item).collect(), next))
    }
}

/// An empty cursor is none, as a loop's first request often sends it.
pub fn paging(direction: Direction, cursor: Option<String>, limit: Limit) -> Paging {
    let order = match direction {
        Direction::Oldest => Order::OldestFirst,
        Direction::Newest => Order::NewestFirst,
    };
    Paging { order, after: cursor.filter(|text| !text.is_empty()).map(Cursor::new), limit: limit.get() }
}
