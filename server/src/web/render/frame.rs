//! What `frame.html` needs, which surrounds every page.

use axum::{extract::FromRequestParts, http::request::Parts};
use casestore_core::{Actor, Role};

use super::notice::Notice;
use crate::http::problem::{Answer, Problem};

#[derive(Clone, Default)]
pub(crate) struct Frame {
    pub actor: Option<Actor>,
    /// The CSRF token. Every form sends it back, which another site cannot do.
    pub csrf: String,
    pub notice: Option<Notice>,
    /// What the search box at the top holds.
    pub query: String,
    /// The parameters that stay when another query is typed there.
    pub kept: Vec<(&'static str, String)>,
}

impl Frame {
    fn has_role(&self, role: Role) -> bool {
        self.actor.as_ref().is_some_and(|actor| actor.role >= role)
    }

    pub fn may_write(&self) -> bool {
        self.has_role(Role::Writer)
    }

    /// Those of whoever is signed in.
    pub fn groups(&self) -> &[String] {
        self.actor.as_ref().map_or(&[], |actor| &actor.groups)
    }

    pub fn is_admin(&self) -> bool {
        self.has_role(Role::Admin)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Frame {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(parts.extensions.remove().unwrap_or_default())
    }
}
