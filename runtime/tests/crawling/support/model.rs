//! What a repository should hold after each change, worked out with no store.

use std::collections::{BTreeMap, BTreeSet};

use casestore_core::{content::stream_of, *};
use futures::TryStreamExt;

use super::world::{admin, json, target};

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
pub enum Change {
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
    if is_in {
        cases.insert(case);
    } else {
        cases.remove(case);
    }
}

impl Model {
    /// The state after a change, or `None` if it must be refused.
    pub fn after(&self, change: &Change, label: &str) -> Option<Self> {
        let mut next = self.clone();
        match *change {
            Change::RestrictCase(case, is_restricted) => {
                set(&mut next.restricted, case, is_restricted)
            }
            Change::ToggleHold(case) => set(&mut next.held, case, !self.held.contains(case)),
            Change::Store(case) => {
                let new = Expected {
                    case,
                    name: "odd".to_owned(),
                    revision: 1,
                    version: 1,
                    is_restricted: false,
                    is_in_trash: false,
                };
                next.documents.insert(label.to_owned(), new);
            }
            _ => {
                let before = self.documents.get(label)?;
                let mut after = before.clone();
                let may_leave = !self.held.contains(before.case);
                let needs_trash = matches!(change, Change::Restore | Change::Purge);
                if before.is_in_trash != needs_trash {
                    return None;
                }

                match *change {
                    Change::Rename(name) => after.name = name.to_owned(),
                    Change::AddVersion => after.version += 1,
                    Change::Restrict(is_restricted) => after.is_restricted = is_restricted,
                    Change::SaveText => {}
                    Change::Restore => after.is_in_trash = false,
                    Change::Move(case) if may_leave || case == before.case => after.case = case,
                    Change::Delete if may_leave => after.is_in_trash = true,
                    Change::Purge if may_leave => {
                        next.documents.remove(label);
                        return Some(next);
                    }
                    _ => return None,
                }
                if after != *before {
                    after.revision += 1;
                }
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
            let listings = [
                repository.list(&admin(), &id, &all).await,
                repository.list_trash(&admin(), &id, &all).await,
            ];
            for (listing, is_in_trash) in listings.into_iter().zip([false, true]) {
                for document in listing.unwrap().documents().unwrap() {
                    let label = document.external_id.clone().unwrap();
                    let seen = Expected {
                        case,
                        name: document.name.clone(),
                        revision: document.revision,
                        version: document.version,
                        is_restricted: !document.groups.is_empty(),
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

/// Makes a change for real. `known` is the document, if the change needs one, and `queue` is the
/// one that `repository` sends its changes to.
pub async fn perform(
    repository: &Repository,
    queue: &Queue,
    change: &Change,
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
    let document = || target(known.unwrap());
    match *change {
        Change::Store(into) => {
            let new = json(&format!(r#"{{"name":"odd","external_id":"{label}"}}"#));
            let body = Some(stream_of(content(label, 1)));
            repository.store(actor, &case(into), new, body).await?;
        }
        Change::Rename(name) => {
            let patch = json(&format!(r#"{{"name":"{name}"}}"#));
            repository.edit(actor, document(), &patch).await?;
        }
        Change::AddVersion => {
            let body = stream_of(content(label, known.unwrap().version + 1));
            repository
                .add_version(actor, document(), &NewVersion::default(), body)
                .await?;
        }
        Change::Restrict(is_restricted) => {
            let patch = json(groups(is_restricted));
            repository.edit(actor, document(), &patch).await?;
        }
        Change::Move(to) => {
            repository
                .move_document(actor, document(), &case(to))
                .await?;
        }
        Change::SaveText => {
            let current = repository.index_source().trace(document().id).await?;
            let Current::Present(record) = current else {
                return Err(Error::not_found("it is in the trash"));
            };
            repository
                .texts()
                .save(&record, TextStatus::Empty, None, &Text::default(), queue)
                .await?;
        }
        Change::Delete => {
            repository.delete(actor, document()).await?;
        }
        Change::Restore => {
            repository.restore(actor, document()).await?;
        }
        Change::Purge => repository.purge(actor, document()).await?,
        Change::RestrictCase(id, is_restricted) => {
            let patch = json(groups(is_restricted));
            repository.edit_case(actor, &case(id), None, &patch).await?;
        }
        Change::ToggleHold(id) => {
            let id = case(id);
            let holds = repository.case(actor, &id).await?.holds;
            if let Some(hold) = holds.first() {
                repository.release_case_hold(actor, &id, &hold.id).await?;
            } else {
                repository.hold_case(actor, &id, "litigation").await?;
            }
        }
    }
    Ok(())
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
