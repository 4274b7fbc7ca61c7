//! Requests that overlap. No model says how they must end, so they are judged by
//! [`super::invariants`].

use casestore_core::{content::stream_of, *};
use rand::{
    RngExt,
    rngs::StdRng,
    seq::{IndexedRandom, IteratorRandom},
};
use serde_json::json;

use super::invariants::UNIQUE_REASON;
use crate::support::{model::CASES, world::*};

#[derive(Clone, Debug)]
pub enum Request {
    Merge(CaseId, CaseId),
    CancelMerge(CaseId),
    RestrictCase(CaseId, bool),
    HoldCase(CaseId),
    ReleaseCase(CaseId),
    /// Two versions under one external ID, which may be new.
    Import(CaseId, String),
    Of(Box<Document>, DocumentRequest),
}

#[derive(Clone, Debug)]
pub enum DocumentRequest {
    Get,
    Move(CaseId),
    AddVersion,
    Hold,
    Release,
    /// From wherever it is, as `rm` and then `trash purge` would.
    Purge,
    Restore,
}

fn any_case(random: &mut StdRng) -> CaseId {
    CASES.choose(random).unwrap().parse().unwrap()
}

/// A few requests that are likely to get in each other's way.
pub fn conflicting_requests<'a>(
    random: &mut StdRng,
    documents: impl Iterator<Item = &'a Document>,
) -> Vec<Request> {
    use DocumentRequest::*;
    let case = any_case(random);
    let new_label = format!("imported{}", random.random::<u32>());
    let Some(document) = documents.choose(random) else {
        return vec![Request::Import(case, new_label)];
    };
    let home = document.case.clone();
    let label = document.external_id.clone().unwrap();
    let of = |request| Request::Of(Box::new(document.clone()), request);
    let merge =
        |from: &str, into: &str| Request::Merge(from.parse().unwrap(), into.parse().unwrap());
    let [a, b, c] = CASES;
    match random.random_range(0..11) {
        0 => vec![
            Request::Merge(home.clone(), case.clone()),
            Request::Merge(case, home),
            of(Get),
        ],
        1 => vec![merge(a, b), merge(b, c), merge(c, a)],
        2 => vec![
            Request::Merge(home.clone(), case.clone()),
            Request::CancelMerge(home),
            of(Move(case)),
        ],
        3 => vec![
            Request::Merge(home, case.clone()),
            Request::RestrictCase(case, random.random()),
            of(Hold),
        ],
        4 => vec![of(Purge), Request::HoldCase(home), of(Restore)],
        5 => vec![of(Purge), of(Hold), of(AddVersion)],
        6 => vec![of(Move(case)), of(Move(any_case(random))), of(Get), of(Get)],
        7 => vec![
            Request::Import(case.clone(), new_label.clone()),
            Request::Import(case, new_label),
        ],
        8 => vec![Request::Import(home, label), of(Move(case)), of(Purge)],
        _ => CASES
            .iter()
            .map(|case| Request::ReleaseCase(case.parse().unwrap()))
            .chain([of(Release)])
            .collect(),
    }
}

/// Gives the hold, if it placed one.
pub async fn send(repository: &Repository, request: &Request) -> Result<Option<Hold>> {
    let actor = &admin();
    let reason = format!("{UNIQUE_REASON} {}", repository.environment().random_name());
    match request {
        Request::Merge(from, into) => {
            repository.begin_merge(actor, from, into).await?;
        }
        Request::CancelMerge(case) => {
            repository.cancel_merge(actor, case).await?;
        }
        Request::RestrictCase(case, is_restricted) => {
            let patch = json!({"groups": if *is_restricted { vec!["legal"] } else { vec![] }});
            repository
                .edit_case(actor, case, None, &json(&patch.to_string()))
                .await?;
        }
        Request::HoldCase(case) => {
            return repository.hold_case(actor, case, &reason).await.map(Some);
        }
        Request::ReleaseCase(case) => {
            for hold in repository.case(actor, case).await?.holds {
                repository.release_case_hold(actor, case, &hold.id).await?;
            }
        }
        Request::Import(case, label) => import(repository, case, label).await?,
        Request::Of(document, request) => {
            let target = target(document);
            match request {
                DocumentRequest::Get => {
                    repository.document(actor, target.case, target.id).await?;
                }
                DocumentRequest::Move(to) => {
                    repository.move_document(actor, target, to).await?;
                }
                DocumentRequest::AddVersion => {
                    repository
                        .add_version(actor, target, &NewVersion::default(), stream_of(reason))
                        .await?;
                }
                DocumentRequest::Hold => {
                    return repository
                        .hold_document(actor, target, &reason)
                        .await
                        .map(Some);
                }
                DocumentRequest::Release => {
                    for hold in &document.holds {
                        repository
                            .release_document_hold(actor, target, &hold.id)
                            .await?;
                    }
                }
                DocumentRequest::Purge => {
                    let _ = repository.delete(actor, target).await;
                    repository.purge(actor, target).await?;
                }
                DocumentRequest::Restore => {
                    repository.restore(actor, target).await?;
                }
            }
        }
    }
    Ok(None)
}

async fn import(repository: &Repository, case: &CaseId, label: &str) -> Result<()> {
    let item = |version| {
        let document = json!({"name": "even", "external_id": label});
        json!({"case": case, "file": true, "version": version, "document": document})
    };
    let items = json!({"items": [item("1"), item("2")]}).to_string();
    let batch = repository.begin_batch(&admin(), json(&items)).await?;
    batch.attach(0, stream_of("first")).await;
    batch.attach_many(vec![(1, "second".into())]).await;
    let results = batch.commit().await.results;
    let is_taken = |result: &ItemResult| {
        matches!(
            result.outcome,
            ItemOutcome::Created | ItemOutcome::VersionAdded
        )
    };
    if results.iter().any(is_taken) {
        Ok(())
    } else {
        Err(Error::conflict("nothing was stored"))
    }
}
