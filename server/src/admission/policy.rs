//! What each route asks of a request: a role, and a permit of one admission class.

use std::collections::HashMap;

use axum::http::Method;
use casestore_core::Role;

/// A kind of work. Each has permits of its own, so that a flood of one leaves the others working.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// A read of the store. With `q` or `sort` in its query, it counts as [`Class::Filter`].
    Read,
    /// A read that may scan a whole case.
    Filter,
    /// A read of the store. With `q` or `sort` in its query, it counts as [`Class::Search`].
    Find,
    /// A change.
    Write,
    /// Work that waits on the search engine, which must never keep a case from opening.
    Search,
    /// A read of the feed, which may wait a long time for an event.
    Follow,
    /// Work that may wait for a worker to draw a page, or to make a PDF.
    Draw,
    /// Many changes in one large body.
    Batch,
}

/// What a route declares where it is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Policy {
    /// Below this role, nothing that the route does is allowed. Its operation checks again, and may
    /// ask for more. `None` for a route that needs no sign-in.
    pub role: Option<Role>,
    pub class: Class,
}

impl Policy {
    /// For a route outside the sign-in middleware. It takes no permit.
    pub const PUBLIC: Self = Self {
        role: None,
        class: Class::Read,
    };

    pub const fn reader(class: Class) -> Self {
        Self::signed_in(Role::Reader, class)
    }

    pub const fn writer(class: Class) -> Self {
        Self::signed_in(Role::Writer, class)
    }

    pub const fn admin(class: Class) -> Self {
        Self::signed_in(Role::Admin, class)
    }

    const fn signed_in(role: Role, class: Class) -> Self {
        Self {
            role: Some(role),
            class,
        }
    }
}

/// The policy of each route, by its path pattern and method.
#[derive(Default)]
pub(crate) struct PolicyTable(HashMap<String, Vec<(Method, Policy)>>);

impl PolicyTable {
    pub fn insert(&mut self, method: Method, path: &str, policy: Policy) {
        let methods = self.0.entry(path.to_owned()).or_default();
        methods.push((method, policy));
    }

    pub fn merge(&mut self, other: Self) {
        for (path, methods) in other.0 {
            self.0.entry(path).or_default().extend(methods);
        }
    }

    /// HEAD has the policy of GET, whose handler answers it.
    pub fn get(&self, method: &Method, path: &str) -> Option<Policy> {
        let wanted = if method == Method::HEAD {
            &Method::GET
        } else {
            method
        };
        let methods = self.0.get(path)?;
        let (_, policy) = methods.iter().find(|(method, _)| method == wanted)?;
        Some(*policy)
    }

    #[cfg(test)]
    pub fn entries(&self) -> Vec<(&Method, &str, Policy)> {
        let mut entries = Vec::new();
        for (path, methods) in &self.0 {
            for (method, policy) in methods {
                entries.push((method, path.as_str(), *policy));
            }
        }
        entries
    }
}
