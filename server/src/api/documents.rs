use axum::{
    Json,
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use casestore_core::{
    CaseId, Document, DocumentId, DocumentPatch, Draft, Error, ListRequest, Listing, NewDocument,
    Result, Role, Target,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{CasePath, DocumentPath, Paging, Routes};
use crate::{
    body::BodyRoom,
    extract::{Caller, InBody, InPath, InQuery, JSON_BYTES, WriteOptions, if_match},
    form::Form,
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_documents, create_document))
        .routes(routes!(get_document, edit_document, delete_document))
        .routes(routes!(find_document))
}

impl DocumentPath {
    pub fn target(&self, headers: &HeaderMap) -> Result<Target<'_>> {
        Ok(Target::new(&self.case, self.id).at_revision(if_match(headers)?))
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("If-Match"))]
#[expect(dead_code, reason = "it only describes the header")]
pub(super) struct IfMatch(
    /// The record's ETag. The change is refused with 412 if the record has moved on.
    #[param(example = "*")]
    Option<String>,
);

pub(super) fn tagged(document: Document) -> Response {
    (
        [(header::ETAG, format!("\"{}\"", document.revision))],
        Json(document),
    )
        .into_response()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Sifting {
    /// A query, such as `roof type:estimate amount:>1000`.
    #[serde(default)]
    pub q: String,
    /// A field or attribute, with `-` before it for descending order.
    #[serde(default)]
    pub sort: String,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "a listing is sent as stored; this describes it")]
pub(super) struct DocumentList {
    documents: Vec<Document>,
    next: Option<String>,
}

/// List a case's documents
///
/// One range scan, with no index. `q` sees names and attributes, not text. An unknown case is empty.
#[utoipa::path(get, path = "/v1/cases/{case}/documents", tag = "documents", params(CasePath, Paging, Sifting), responses((status = OK, body = DocumentList)))]
async fn list_documents(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
    InQuery(sifting): InQuery<Sifting>,
) -> Answer {
    listed(
        &caller
            .repository
            .list(&caller.actor, &path.case, &sifting.request(paging))
            .await?,
    )
}

pub(super) fn listed(listing: &Listing) -> Answer {
    Ok((
        [(header::CONTENT_TYPE, "application/json")],
        listing.to_json()?,
    )
        .into_response())
}

impl Sifting {
    pub fn request(self, paging: Paging) -> ListRequest {
        let mut request = ListRequest::default();
        (request.limit, request.cursor, request.query, request.sort) =
            (paging.limit(), paging.cursor, self.q, self.sort);
        request
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "an upload is read as a stream; this describes it")]
struct Upload {
    /// It must come before `content`.
    #[schema(nullable = false)]
    metadata: Option<NewDocument>,
    #[schema(value_type = String, format = Binary)]
    content: Vec<u8>,
}

/// Store a document
///
/// Send a file as multipart, or plain JSON for a record with no content.
#[utoipa::path(post, path = "/v1/cases/{case}/documents", tag = "documents", params(CasePath, WriteOptions),
    request_body(content((Upload = "multipart/form-data"), (NewDocument = "application/json"))),
    responses((status = CREATED, body = Document), (status = OK, body = Document, description = "It was already stored under this external ID")))]
pub(crate) async fn create_document(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    request: Request,
) -> Answer {
    caller.actor.require(Role::Writer)?;
    let room = BodyRoom::of(&request)?;
    let draft = match Form::of(request)? {
        Ok(form) => receive(&caller, &path.case, form, &room).await?,
        Err(body) => caller.repository.draft(
            &caller.actor,
            &path.case,
            room.read_json(body, JSON_BYTES).await?,
        )?,
    };
    let stored = caller.repository.commit(draft).await?;
    let location = [(
        header::LOCATION,
        format!("/v1/documents/{}", stored.document.id),
    )];
    Ok((
        if stored.is_new {
            StatusCode::CREATED
        } else {
            StatusCode::OK
        },
        location,
        tagged(stored.document),
    )
        .into_response())
}

async fn receive(caller: &Caller, case: &CaseId, mut form: Form, room: &BodyRoom) -> Result<Draft> {
    let Caller { actor, repository } = caller;
    let out_of_place = || {
        Error::invalid(
            "a multipart upload has the parts `metadata` (optional) and then `content`, and no other",
        )
    };
    let mut metadata: Option<NewDocument> = None;
    let draft = loop {
        let Some(part) = form.next().await? else {
            return repository.draft(actor, case, metadata.ok_or_else(out_of_place)?);
        };
        match part.head.name() {
            Some("metadata") if metadata.is_none() => {
                metadata = Some(room.read_json(part.body(), JSON_BYTES).await?)
            }
            Some("content") => {
                let mut new = metadata.unwrap_or_default();
                // Some browsers send the whole path.
                new.name = new.name.or_else(|| {
                    Some(
                        part.head
                            .file_name()?
                            .rsplit(['/', '\\'])
                            .next()?
                            .to_owned(),
                    )
                });
                let mut draft = repository.draft(actor, case, new)?;
                let media_type = part.head.content_type().map(ToString::to_string);
                repository
                    .attach(&mut draft, media_type.as_deref(), part.body())
                    .await?;
                break draft;
            }
            _ => return Err(out_of_place()),
        }
    };
    match form.next().await.map(|part| part.is_none()) {
        Ok(true) => Ok(draft),
        ending => {
            repository.discard(draft).await;
            Err(ending.err().unwrap_or_else(out_of_place))
        }
    }
}

/// Fetch a document's record
#[utoipa::path(get, path = "/v1/cases/{case}/documents/{id}", tag = "documents", params(DocumentPath), responses((status = OK, body = Document)))]
async fn get_document(caller: Caller, InPath(path): InPath<DocumentPath>) -> Answer {
    Ok(tagged(
        caller
            .repository
            .document(&caller.actor, &path.case, path.id)
            .await?,
    ))
}

/// Fetch a document's record by its ID alone
#[utoipa::path(get, path = "/v1/documents/{id}", tag = "documents", params(("id" = DocumentId, Path)), responses((status = OK, body = Document)))]
async fn find_document(caller: Caller, InPath(id): InPath<DocumentId>) -> Answer {
    Ok(tagged(
        caller.repository.document_by_id(&caller.actor, id).await?,
    ))
}

/// Edit a document's record
#[utoipa::path(patch, path = "/v1/cases/{case}/documents/{id}", tag = "documents", params(DocumentPath, IfMatch, WriteOptions),
    request_body(content = DocumentPatch, content_type = "application/merge-patch+json"), responses((status = OK, body = Document)))]
async fn edit_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
    InBody(patch): InBody<DocumentPatch>,
) -> Answer {
    Ok(tagged(
        caller
            .repository
            .edit(&caller.actor, path.target(&headers)?, &patch)
            .await?,
    ))
}

/// Move a document to the trash
#[utoipa::path(delete, path = "/v1/cases/{case}/documents/{id}", tag = "documents", params(DocumentPath, IfMatch, WriteOptions), responses((status = NO_CONTENT)))]
async fn delete_document(
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    headers: HeaderMap,
) -> Answer<StatusCode> {
    caller
        .repository
        .delete(&caller.actor, path.target(&headers)?)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
