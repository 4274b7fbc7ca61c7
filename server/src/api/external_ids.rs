//! Finding documents by their external IDs across cases, for an import that is not the first.

use std::time::Duration;

use axum::{Json, extract::State};
use casestore_core::{Error, KnownExternalId, Result};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn routes() -> Routes {
    Routes::new().api(routes!(find_external_ids), Policy::writer(Class::Search))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ExternalIds {
    /// At most 1,000.
    #[schema(max_items = 1000)]
    ids: Vec<String>,
    /// Lets the index take earlier changes first.
    #[serde(default)]
    catch_up: bool,
}

#[derive(Serialize, ToSchema)]
struct KnownExternalIds {
    /// Up to three for each ID.
    documents: Vec<KnownExternalId>,
    /// The repository has no documents at all, so there is no need to ask again.
    is_empty: bool,
}

/// Find the documents that have these external IDs, in any case
///
/// It asks the default index.
#[utoipa::path(post, path = "/v1/external-ids", tag = "search", request_body = ExternalIds, responses((status = OK, body = KnownExternalIds)))]
async fn find_external_ids(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InBody(wanted): InBody<ExternalIds>,
) -> Answer<Json<KnownExternalIds>> {
    let is_empty = !repository.has_documents(&actor).await?;
    let mut documents = Vec::new();
    if !is_empty {
        if wanted.catch_up {
            catch_up(&app).await?;
        }
        documents = app.indexes().find_external_ids(&actor, &wanted.ids).await?;
    }
    Ok(Json(KnownExternalIds {
        documents,
        is_empty,
    }))
}

async fn catch_up(app: &App) -> Result<()> {
    app.start_indexing().await?;
    let behind = |_| Error::unavailable("the index is behind; run `casestore index wait` first");
    timeout(PATIENCE, app.indexes().wait_for_records())
        .await
        .map_err(behind)?
}
