//! What a repository should hold after each thing that people do, worked out with no store.

use std::collections::{BTreeMap, BTreeSet};

use casestore_core::{content::stream_of, *};
use futures::TryStreamExt;

use crate::world::{admin, json};

pub const CASES: [&str; 3] = ["A", "A1", "B"];

#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    pub case: &'static str,
    pub name: String,
    pub revision: u64,
    pub version: u64,
    pub is_restricted: bool,
    pub is_in_trash: bool,
}

/// Documents go by their external IDs, which are known even when a reply is lost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub documents: BTreeMap<String, Expected>,
    pub restricted: BTreeSet<&'static str>,
    pub held: BTreeSet<&'static str>,
}

#[derive(Clone, Debug)]
pub enum Deed {
    Store(&'static str),
    Rename(&'static str),
    AddVersion,
    Restrict(bool),
    /// What a filter does when it has read the file.
    SaveText,
    Move(&'static str),
    Delete,
    Restore,
    Purge,
    RestrictCase(&'static str, bool),
    ToggleHold(&'static str),
}

fn content(label: &str, version: u64) -> String {
    format!("{label} at version {version}")
}

fn set(cases: &mut BTreeSet<&'static str>, case: &'static str, is_in: bool) {
    _ = if is_in {
        cases.insert(case)
    } else {
        cases.remove(case)
    };
}

impl Model {
    /// The state after a deed, or `None` if it must be refused.
    pub fn after(&self, deed: &Deed, label: &str) -> Option<Self> {
        let mut next = self.clone();
        match *deed {
            Deed::RestrictCase(case, is_restricted) => {
                set(&mut next.restricted, case, is_restricted)
            }
            Deed::ToggleHold(case) => set(&mut next.held, case, !self.held.contains(case)),
            Deed::Store(case) => {
                let name = "odd".to_owned();
                let is_restricted = false;
                let is_in_trash = false;
                let new = Expected {
                    case,
                    name,
                    revision: 1,
                    version: 1,
                    is_restricted,
                    is_in_trash,
                };
                next.documents.insert(label.to_owned(), new);
            }
            _ => {
                let before = self.documents.get(label)?;
                let mut after = before.clone();
                let may_leave = !self.held.contains(before.case);
                match *deed {
                    _ if before.is_in_trash != matches!(deed, Deed::Restore | Deed::Purge) => {
                        return None;
                    }
                    Deed::Rename(name) => after.name = name.to_owned(),
                    Deed::AddVersion => after.version += 1,
                    Deed::Restrict(is_restricted) => after.is_restricted = is_restricted,
                    Deed::SaveText => {}
                    Deed::Restore => after.is_in_trash = false,
                    Deed::Move(case) if may_leave || case == before.case => after.case = case,
                    Deed::Delete if may_leave => after.is_in_trash = true,
                    Deed::Purge if may_leave => return next.documents.remove(label).map(|_| next),
                    _ => return None,
                }
                after.revision += u64::from(after != *before);
                next.documents.insert(label.to_owned(), after);
            }
        }
        Some(next)
    }

    pub fn is_open_to_all(&self, document: &Expected) -> bool {
        !document.is_restricted && !self.restricted.contains(document.case)
    }

    /// What the repository really holds, and each document's record.
    pub async fn observe(repository: &Repository) -> (Self, BTreeMap<String, Document>) {
        let mut model = Self::default();
        let mut records = BTreeMap::new();
        let all = ListRequest::default();
        for case in CASES {
            let id = case.parse().unwrap();
            let record = repository.case(&admin(), &id).await.unwrap();
            set(&mut model.restricted, case, !record.groups.is_empty());
            set(&mut model.held, case, !record.holds.is_empty());
            let shelves = [
                repository.list(&admin(), &id, &all).await,
                repository.list_trash(&admin(), &id, &all).await,
            ];
            for (shelf, is_in_trash) in shelves.into_iter().zip([false, true]) {
                for document in shelf.unwrap().documents().unwrap() {
                    let label = document.external_id.clone().unwrap();
                    let is_restricted = !document.groups.is_empty();
                    let Document {
                        name,
                        revision,
                        version,
                        ..
                    } = document.clone();
                    let seen = Expected {
                        case,
                        name,
                        revision,
                        version,
                        is_restricted,
                        is_in_trash,
                    };
                    assert_eq!(
                        model.documents.insert(label.clone(), seen),
                        None,
                        "{label} is in two places"
                    );
                    records.insert(label, document);
                }
            }
        }
        (model, records)
    }
}

pub async fn perform(
    repository: &Repository,
    deed: &Deed,
    label: &str,
    known: Option<&Document>,
) -> Result<()> {
    let actor = &admin();
    let case = |case: &str| case.parse::<CaseId>().unwrap();
    let groups = |is_restricted| {
        if is_restricted {
            r#"{"groups":["legal"]}"#
        } else {
            r#"{"groups":[]}"#
        }
    };
    let target = || crate::world::target(known.unwrap());
    match *deed {
        Deed::Store(into) => {
            let new = json(&format!(r#"{{"name":"odd","external_id":"{label}"}}"#));
            repository
                .store(actor, &case(into), new, Some(stream_of(content(label, 1))))
                .await
                .map(drop)
        }
        Deed::Rename(name) => repository
            .edit(actor, target(), &json(&format!(r#"{{"name":"{name}"}}"#)))
            .await
            .map(drop),
        Deed::AddVersion => {
            let body = stream_of(content(label, known.unwrap().version + 1));
            repository
                .add_version(actor, target(), &NewVersion::default(), body)
                .await
                .map(drop)
        }
        Deed::Restrict(is_restricted) => repository
            .edit(actor, target(), &json(groups(is_restricted)))
            .await
            .map(drop),
        Deed::Move(to) => repository
            .move_document(actor, target(), &case(to))
            .await
            .map(drop),
        Deed::SaveText => match repository.trace(target().id).await? {
            Current::Present(record) => {
                repository
                    .save_text(&record, TextStatus::Empty, None, &Text::default())
                    .await
            }
            _ => Err(Error::not_found("it is in the trash")),
        },
        Deed::Delete => repository.delete(actor, target()).await.map(drop),
        Deed::Restore => repository.restore(actor, target()).await.map(drop),
        Deed::Purge => repository.purge(actor, target()).await,
        Deed::RestrictCase(id, is_restricted) => repository
            .edit_case(actor, &case(id), None, &json(groups(is_restricted)))
            .await
            .map(drop),
        Deed::ToggleHold(id) => match repository.case(actor, &case(id)).await?.holds.first() {
            Some(hold) => repository
                .release_case_hold(actor, &case(id), &hold.id)
                .await
                .map(drop),
            None => repository
                .hold_case(actor, &case(id), "litigation")
                .await
                .map(drop),
        },
    }
}

pub async fn check_every_version(repository: &Repository, label: &str, document: &Document) {
    for version in 1..=document.version {
        let download = repository
            .download(&admin(), &document.case, document.id, Some(version))
            .await
            .unwrap();
        let chunks: Vec<_> = repository
            .read_content(&download, None)
            .await
            .unwrap()
            .try_collect()
            .await
            .unwrap();
        assert_eq!(chunks.concat(), content(label, version).as_bytes());
    }
}
