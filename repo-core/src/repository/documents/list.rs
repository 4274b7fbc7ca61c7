//! Listing a case: one range scan, with no index.

use std::cmp::Ordering;

use bytes::Bytes;

use crate::{
    Actor, CaseId, Document, DocumentId, Record, Repository, Result, Role, cursor,
    kv::Scan,
    limits,
    query::{FieldGroup, Filter, Position, Query, Searchable, Sort},
    storage::{
        keys,
        lifecycle::{CURRENT_OR_TRASH, Lifecycle},
        reads::continued,
        stored,
    },
};

/// How many records each read takes when some of them will be passed over.
const FILTERED_PAGE: usize = 1000;

/// A listing that holds more than this needs a permit, so that many at once cannot fill memory.
const LARGE_BYTES: usize = 512 * 1024;

/// Which of a case's documents to list, and in what order. The default is the first 100.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListRequest {
    /// The most documents on the page, from 1 to [`limits::PAGE_ITEMS`].
    pub limit: usize,
    /// The `next` of the page before, which must have had the same order.
    pub cursor: Option<String>,
    /// Lists only what matches this query, which sees names and attributes but not text.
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
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
    /// Why the answer may not be what was meant.
    pub warnings: Vec<String>,
}

impl Listing {
    /// Decodes all the documents of the page.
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
        let documents_bytes: usize = self
            .documents
            .iter()
            .map(|document| document.len() + 1)
            .sum();
        let mut json = Vec::with_capacity(documents_bytes + 256);
        json.extend(b"{\"documents\":[");
        for (position, document) in self.documents.iter().enumerate() {
            if position > 0 {
                json.push(b',');
            }
            json.extend_from_slice(document);
        }
        json.extend(b"],\"next\":");
        stored::append_json(&mut json, &self.next)?;
        if !self.warnings.is_empty() {
            json.extend(b",\"warnings\":");
            stored::append_json(&mut json, &self.warnings)?;
        }
        json.push(b'}');
        Ok(json)
    }
}

/// The rows that sort first, of those seen so far. It never holds much more than two pages.
struct TopRows<'a> {
    rows: Vec<(Position, Bytes)>,
    bytes: usize,
    sort: Option<&'a Sort>,
    backwards: bool,
    limit: usize,
    /// The first row that did not fit. Nothing after it can be on this page.
    overflow: Option<Position>,
}

impl TopRows<'_> {
    /// With no sort, rows are offered in order, so each follows all before it.
    fn follows(&self, position: &Position, other: &Position) -> bool {
        let Some(sort) = self.sort else {
            return true;
        };
        let later = if self.backwards {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        sort.compare(position, other) == later
    }

    fn offer(&mut self, position: Position, json: Bytes) {
        if let Some(overflow) = &self.overflow
            && self.follows(&position, overflow)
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

fn warnings(query: &Query, has_matches: bool) -> Vec<String> {
    let mut warnings = query.warnings(has_matches);
    let mut fields = query.fields().iter();
    if let Some((name, _)) = fields.find(|(_, field)| field.is_of_mail()) {
        warnings.push(format!(
            "a listing does not read the files, so {name} matches nothing in it; use a search"
        ));
    }
    warnings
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
        let case_key = self.case_key(case);
        let query = Query::parse(&request.query, &self.dialect(actor))?;
        let filter = &query.filter;
        let sort = Sort::parse(&request.sort)?;
        let scope = format!(
            "documents {} {}\n{}",
            request.backwards,
            request.sort.trim(),
            case_key.as_str()
        );
        let mut after: Option<Position> = cursor::decode(&scope, request.cursor.as_deref())?;
        let is_plain = sort.is_none() && *filter == Filter::EVERYTHING;
        let Some(access) = self.access_for_listing(actor, &case_key).await? else {
            return Ok(Listing {
                documents: Vec::new(),
                next: None,
                warnings: warnings(&query, false),
            });
        };

        let needs_case = [FieldGroup::Case, FieldGroup::Protection]
            .into_iter()
            .any(|group| {
                filter.names(group) || sort.as_ref().is_some_and(|sort| sort.column.is_in(group))
            });
        let mut own_case = None;
        if needs_case {
            own_case = self.find_case(actor, case).await?.map(|found| found.record);
        }
        let position_of = |record: &Record| {
            let searchable =
                Searchable::of_record_in(record, own_case.as_ref(), self.case_ids(), |_| true);
            let key = sort
                .as_ref()
                .and_then(|sort| searchable.sort_key(&sort.column))
                .map(str::to_owned);
            let position = Position {
                key,
                id: record.document.id,
            };
            (position, searchable)
        };
        if after.is_none()
            && let Some(id) = request.beyond
        {
            let loaded = self.load(actor, case, id, CURRENT_OR_TRASH).await?;
            after = Some(position_of(&loaded.record).0);
        }

        let scan_limit = if is_plain {
            request.limit + 1
        } else {
            FILTERED_PAGE
        };
        let mut scan = Scan {
            reverse: request.backwards,
            ..lifecycle.scan(&case_key, None, scan_limit)
        };
        // Only in key order can the scan skip what earlier pages held.
        if sort.is_none()
            && let Some(after) = &after
        {
            scan = scan.after(lifecycle.key(&case_key, after.id).sort);
        }

        let mut top = TopRows {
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
                    top.offer(Position { key: None, id }, json);
                    continue;
                }
                let (position, mut searchable) = position_of(&Record::decode(&item.value)?);
                let is_past_cursor = after
                    .as_ref()
                    .is_none_or(|after| top.follows(&position, after));
                if is_past_cursor && query.matches(&mut searchable) {
                    top.offer(position, json);
                }
            }
            match page.next {
                Some(next) if sort.is_some() || top.overflow.is_none() => {
                    scan = continued(scan, next)
                }
                _ => break,
            }
            if permit.is_none() && top.bytes > LARGE_BYTES {
                permit = self.large_listings().acquire().await.ok();
            }
            // Filtering a large case must not keep this thread from other requests.
            tokio::task::yield_now().await;
        }

        top.trim();
        let mut next = None;
        if top.overflow.is_some()
            && let Some((last, _)) = top.rows.last()
        {
            next = Some(cursor::encode(&scope, last)?);
        }
        Ok(Listing {
            warnings: warnings(&query, !top.rows.is_empty() || after.is_some()),
            documents: top.rows.into_iter().map(|(_, json)| json).collect(),
            next,
        })
    }
}
