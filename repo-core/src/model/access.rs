//! Who may see a document: the one place that combines its case's groups with its own.

use std::collections::HashSet;

use serde::Deserialize;

use crate::{Actor, CaseKey};

/// What becomes of an upload or an import into a case that does not exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NewCases {
    /// It starts a case that every signed-in user may see.
    #[default]
    Open,
    /// It starts a case with the groups of whoever sends it.
    CreatorGroups,
    /// It is refused, and so is a move or a merge into such a case.
    Refuse,
}

/// What one actor may see of one case.
#[derive(Clone, Copy)]
pub(crate) struct CaseAccess<'a> {
    actor: &'a Actor,
    sees_case: bool,
}

impl<'a> CaseAccess<'a> {
    pub fn new(actor: &'a Actor, case_groups: &[String]) -> Self {
        Self {
            actor,
            sees_case: actor.may_see(case_groups),
        }
    }

    pub fn sees_case(self) -> bool {
        self.sees_case
    }

    /// A document's groups narrow its case's, and never widen them.
    pub fn sees_document(self, document_groups: &[String]) -> bool {
        self.sees_case && self.actor.may_see(document_groups)
    }
}

/// What one actor may see of several cases.
pub(crate) struct AccessByCase<'a> {
    pub actor: &'a Actor,
    pub hidden: HashSet<CaseKey>,
}

impl<'a> AccessByCase<'a> {
    /// A case that does not exist hides nothing.
    pub fn of(&self, case: &CaseKey) -> CaseAccess<'a> {
        CaseAccess {
            actor: self.actor,
            sees_case: !self.hidden.contains(case),
        }
    }
}

/// Whether `groups` let nobody in whom `than` keep out.
pub(crate) fn is_narrower(groups: &[String], than: &[String]) -> bool {
    than.is_empty() || (!groups.is_empty() && groups.iter().all(|group| than.contains(group)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Role;

    #[test]
    fn a_document_is_seen_only_by_those_in_a_group_of_its_case_and_one_of_its_own() {
        let groups = |names: &str| {
            names
                .split_whitespace()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let reader = Actor::new("reader", Role::Reader, groups("claims legal"));
        for (case, document, is_seen) in [
            ("", "", true),
            ("claims", "", true),
            ("claims fraud", "legal", true),
            ("", "fraud", false),
            ("claims", "fraud", false),
            ("fraud", "", false),
            ("fraud", "legal", false),
        ] {
            let seen_by =
                |actor| CaseAccess::new(actor, &groups(case)).sees_document(&groups(document));
            let admin = Actor::admin("admin");
            assert_eq!(seen_by(&reader), is_seen, "{case:?}, {document:?}");
            assert!(seen_by(&admin));
        }
    }
}
