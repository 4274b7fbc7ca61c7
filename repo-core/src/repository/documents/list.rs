//! Listing a case: one range scan, with no index.

use std::cmp::Ordering;

use bytes::Bytes;

use crate::{
    Actor, CaseId, Document, DocumentId, Record, Repository, Result, Role, cursor,
    kv::{Item, Scan},
    limits,
    query::{Filter, Position, Searchable, Sort},
    storage::{
        keys,
        lifecycle::{CURRENT_OR_TRASH, Lifecycle},
        reads::continued,
        stored,
    },
};

/// How many records each read takes when some of them will be passed over.
const FILTERED_PAGE: usize = 1000;

/// A listing that holds more than this waits its turn, so that many at once cannot fill memory.
const LARGE_BYTES: usize = 512 * 1024;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListRequest {
    pub limit: usize,
    pub cursor: Option<String>,
    /// Sees names and attributes, not text.
    pub query: String,
    /// A field, with `-` before it for descending. Empty gives the order of creation.
    pub sort: String,
    /// Goes through that order from its end.
    pub backwards: bool,
    /// Without a cursor, starts just past this document.
    pub beyond: Option<DocumentId>,
}

impl Default for ListRequest {
    fn default() -> Self {
        Self {
            limit: 100,
            cursor: None,
            query: String::new(),
            sort: String::new(),
            backwards: false,
            beyond: None,
        }
    }
}

/// A page of documents, kept as the JSON that the store holds.
#[derive(Clone, Debug)]
pub struct Listing {
    documents: Vec<Bytes>,
    pub next: Option<String>,
}

impl Listing {
    pub fn documents(&self) -> Result<Vec<Document>> {
        self.documents
            .iter()
            .map(|json| stored::from_json(json))
            .collect()
    }

    /// Decodes each document only when it is reached.
    pub fn into_documents(self) -> impl Iterator<Item = Result<Document>> {
        self.documents
            .into_iter()
            .map(|json| stored::from_json(&json))
    }

    /// Each document's JSON, for a reader that needs only part of it.
    pub fn each_json(&self) -> impl Iterator<Item = &[u8]> {
        self.documents.iter().map(AsRef::as_ref)
    }

    /// `{"documents": [...], "next": ...}`, made without decoding a record.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        let mut json = Vec::with_capacity(
            self.documents
                .iter()
                .map(|document| document.len() + 1)
                .sum::<usize>()
                + 256,
        );
        json.extend(b"{\"documents\":[");
        for (position, document) in self.documents.iter().enumerate() {
            if position > 0 {
                json.push(b',');
            }
            json.extend_from_slice(document);
        }
        json.extend(b"],\"next\":");
        stored::append_json(&mut json, &self.next)?;
        json.push(b'}');
        Ok(json)
    }
}

/// The best rows so far. It never holds much more than two pages.
struct Best<'a> {
    rows: Vec<(Position, Bytes)>,
    bytes: usize,
    sort: Option<&'a Sort>,
    backwards: bool,
    limit: usize,
    /// The first row that did not fit. Nothing after it can be on this page.
    overflow: Option<Position>,
}

impl Best<'_> {
    /// With no sort, rows are offered in order, so each follows all before it.
    fn follows(&self, position: &Position, other: &Position) -> bool {
        self.sort.is_none_or(|sort| {
            sort.compare(position, other)
                == if self.backwards {
                    Ordering::Less
                } else {
                    Ordering::Greater
                }
        })
    }

    fn offer(&mut self, position: Position, json: Bytes) {
        if self
            .overflow
            .as_ref()
            .is_some_and(|overflow| self.follows(&position, overflow))
        {
            return;
        }
        self.bytes += json.len();
        self.rows.push((position, json));
        let slack = if self.sort.is_some() { 2 } else { 1 };
        if self.rows.len() > slack * self.limit || self.bytes > slack * limits::PAGE_BYTES {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if let Some(sort) = self.sort {
            self.rows.sort_by(|a, b| {
                if self.backwards {
                    sort.compare(&b.0, &a.0)
                } else {
                    sort.compare(&a.0, &b.0)
                }
            });
        }
        while self.rows.len() > self.limit || self.bytes > limits::PAGE_BYTES {
            let Some((position, json)) = self.rows.pop() else {
                break;
            };
            self.bytes -= json.len();
            self.overflow = Some(position);
        }
    }
}

impl Repository {
    /// A page of a case's documents. An unknown case is an empty one.
    pub async fn list(
        &self,
        actor: &Actor,
        case: &CaseId,
        request: &ListRequest,
    ) -> Result<Listing> {
        self.list_records(actor, case, Lifecycle::Current, request)
            .await
    }

    /// A deleted document's `modified_at` and `modified_by` say when and by whom.
    pub async fn list_trash(
        &self,
        actor: &Actor,
        case: &CaseId,
        request: &ListRequest,
    ) -> Result<Listing> {
        self.list_records(actor, case, Lifecycle::Trash, request)
            .await
    }

    async fn list_records(
        &self,
        actor: &Actor,
        case: &CaseId,
        lifecycle: Lifecycle,
        request: &ListRequest,
    ) -> Result<Listing> {
        actor.require(Role::Reader)?;
        limits::check_page(request.limit)?;
        let case_id = case;
        let case = self.case_key(case);
        let filter = Filter::parse(&request.query, self.case_ids())?;
        let sort = Sort::parse(&request.sort)?;
        let scope = format!(
            "documents {} {}\n{}",
            request.backwards,
            request.sort.trim(),
            case.as_str()
        );
        let mut after: Option<Position> = cursor::decode(&scope, request.cursor.as_deref())?;
        let is_plain = sort.is_none() && filter == Filter::EVERYTHING;
        let Some(access) = self.access_for_listing(actor, &case).await? else {
            return Ok(Listing {
                documents: Vec::new(),
                next: None,
            });
        };
        let place = |record: &Record| {
            let searchable = Searchable::of_record(record, self.case_ids(), |_| true);
            let key = sort
                .as_ref()
                .and_then(|sort| searchable.sort_key(&sort.column))
                .map(str::to_owned);
            (
                Position {
                    key,
                    id: record.document.id,
                },
                searchable,
            )
        };
        if let Some(id) = request.beyond.filter(|_| after.is_none()) {
            after = Some(
                place(
                    &self
                        .load(actor, case_id, id, CURRENT_OR_TRASH)
                        .await?
                        .record,
                )
                .0,
            );
        }
        let mut scan = Scan {
            reverse: request.backwards,
            ..lifecycle.scan(
                &case,
                None,
                if is_plain {
                    request.limit + 1
                } else {
                    FILTERED_PAGE
                },
            )
        };
        if let Some(after) = after.as_ref().filter(|_| sort.is_none()) {
            scan = scan.after(lifecycle.key(&case, after.id).sort);
        }
        let mut best = Best {
            rows: Vec::new(),
            bytes: 0,
            sort: sort.as_ref(),
            backwards: request.backwards,
            limit: request.limit,
            overflow: None,
        };
        let mut permit = None;
        loop {
            let page = self.stores().kv.scan(&scan).await?;
            for item in page.items {
                let id = keys::document_id_in(&item.key)?;
                let Some(json) = Record::document_json(&item.value, access)? else {
                    continue;
                };
                if is_plain {
                    best.offer(Position { key: None, id }, json);
                    continue;
                }
                let (position, searchable) = place(&Record::decode(&item.value)?);
                if after
                    .as_ref()
                    .is_none_or(|after| best.follows(&position, after))
                    && filter.matches(&searchable)
                {
                    best.offer(position, json);
                }
            }
            match page.next {
                Some(next) if sort.is_some() || best.overflow.is_none() => {
                    scan = continued(scan, next)
                }
                _ => break,
            }
            if permit.is_none() && best.bytes > LARGE_BYTES {
                permit = self.large_listings().acquire().await.ok();
            }
            // Sifting a large case must not keep this thread from other requests.
            tokio::task::yield_now().await;
        }
        best.trim();
        let last = best.rows.last().filter(|_| best.overflow.is_some());
        let next = last
            .map(|(position, _)| cursor::encode(&scope, position))
            .transpose()?;
        Ok(Listing {
            documents: best.rows.into_iter().map(|(_, json)| json).collect(),
            next,
        })
    }
}
