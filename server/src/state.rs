//! What every request handler shares, and the routers made of it.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::Request,
    middleware::{self, Next},
};
use casestore_core::{Actor, ErrorKind, Repository, Result};
use casestore_crawler::{Crawler, Workers};
use casestore_search::{Indexes, Stay};

use crate::admission::Admission;
use crate::{
    OidcSettings, answers, api, connections, ignored, metrics::Metrics, oidc::Oidc,
    problem::Answer, sign_in,
};

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// For a process that serves one command: workers start when a request needs them, and a search
    /// lets the index catch up first.
    pub workers_on_demand: bool,
    pub oidc: Option<OidcSettings>,
}

/// Marks a request that came through the owner's socket.
#[derive(Clone)]
pub(crate) struct Owner;

#[derive(Clone)]
pub struct App(Arc<Shared>);

struct Shared {
    workers: Workers,
    options: Options,
    tokens: sign_in::TokenCache,
    oidc: Option<Oidc>,
    metrics: Metrics,
    admission: Admission,
}

impl App {
    pub fn new(workers: Workers, options: Options) -> Result<Self> {
        let oidc = options.oidc.clone().map(Oidc::new).transpose()?;
        Ok(Self(Arc::new(Shared {
            workers,
            options,
            oidc,
            tokens: sign_in::TokenCache::default(),
            metrics: Metrics::default(),
            admission: Admission::default(),
        })))
    }

    pub(crate) fn oidc(&self) -> Option<&Oidc> {
        self.0.oidc.as_ref()
    }

    /// For the network: the web pages, and the API with a token needed for every `/v1` route.
    pub fn router(&self) -> Router {
        let signed_in = api::routes(self).layer(middleware::from_fn_with_state(
            self.clone(),
            sign_in::require_token,
        ));
        self.finish(signed_in.merge(crate::web::routes(self)))
    }

    /// For a socket that only the repository's owner can open.
    pub fn owner_router(&self) -> Router {
        self.finish(
            api::routes(self)
                .layer(Extension(Actor::admin("admin")))
                .layer(Extension(Owner)),
        )
    }

    /// Health checks and metrics alone, for a node that only runs workers.
    pub fn health_router(&self) -> Router {
        self.finish(Router::new())
    }

    fn finish(&self, routes: Router<Self>) -> Router {
        let routes = routes
            .merge(api::public_routes())
            .fallback(api::no_such_route)
            .method_not_allowed_fallback(api::no_such_method);
        routes
            .layer(middleware::from_fn(around_every_route))
            .layer(middleware::from_fn_with_state(
                self.clone(),
                crate::metrics::measure,
            ))
            .with_state(self.clone())
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.0.workers
    }

    pub(crate) fn crawler(&self) -> &Crawler {
        self.workers().crawler()
    }

    pub(crate) fn indexes(&self) -> &Indexes {
        self.crawler().indexes()
    }

    pub(crate) fn repository(&self) -> &Repository {
        self.indexes().repository()
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(crate) fn tokens(&self) -> &sign_in::TokenCache {
        &self.0.tokens
    }

    pub(crate) fn admission(&self) -> &Admission {
        &self.0.admission
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    /// Called by a request that waits on the follower or the crawler.
    pub(crate) async fn need_workers(&self) -> Result<()> {
        self.indexes().engine()?;
        self.start_workers().await
    }

    /// With no server running, the index catches up before it is searched.
    pub(crate) async fn catch_up(&self, index: &str) -> Result<()> {
        if !self.options().workers_on_demand {
            return Ok(());
        }
        self.need_workers().await?;
        match self.indexes().wait(Some(index)).await {
            // A paused index still answers.
            Err(error) if error.kind() == ErrorKind::Conflict => Ok(()),
            waited => waited,
        }
    }

    /// For background work that needs no search engine.
    pub(crate) async fn start_workers(&self) -> Result<()> {
        if self.options().workers_on_demand {
            self.workers().start(Stay::Brief).await?;
        }
        Ok(())
    }
}

async fn around_every_route(request: Request, next: Next) -> Answer {
    connections::check_head(&request)?;
    let ignored = ignored::parameters(&request);
    let mut response = answers::bound(next.run(request).await).await?;
    if let Some(names) = ignored {
        response.headers_mut().insert(ignored::HEADER, names);
    }
    Ok(response)
}
