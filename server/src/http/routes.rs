//! The builder of routes, which takes no handler without its [`Policy`].

use std::sync::Arc;

use axum::{
    Router,
    extract::{MatchedPath, Request, State},
    handler::Handler,
    http::Method,
    middleware::{self, Next},
    routing,
};
use casestore_core::Error;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use crate::{
    admission::policy::{Policy, PolicyTable},
    http::problem::Answer,
    state::App,
};

/// Handlers, with their OpenAPI entries and their policies.
pub(crate) struct Routes {
    router: OpenApiRouter<App>,
    policies: PolicyTable,
}

impl Routes {
    pub fn new() -> Self {
        Self {
            router: OpenApiRouter::new(),
            policies: PolicyTable::default(),
        }
    }

    /// Adds `routes!(handler)`, whose method and path come from its `#[utoipa::path]`.
    pub fn api(mut self, route: UtoipaMethodRouter<App>, policy: Policy) -> Self {
        let (_, paths, _) = &route;
        for (path, item) in &paths.paths {
            let methods = [
                (Method::GET, item.get.is_some()),
                (Method::PUT, item.put.is_some()),
                (Method::POST, item.post.is_some()),
                (Method::PATCH, item.patch.is_some()),
                (Method::DELETE, item.delete.is_some()),
            ];
            for (method, is_declared) in methods {
                if is_declared {
                    self.policies.insert(method, path, policy);
                }
            }
        }
        self.router = self.router.routes(route);
        self
    }

    /// Adds a page, which the OpenAPI description leaves out.
    pub fn get<T: 'static>(
        mut self,
        path: &str,
        handler: impl Handler<T, App>,
        policy: Policy,
    ) -> Self {
        self.policies.insert(Method::GET, path, policy);
        self.router = self.router.route(path, routing::get(handler));
        self
    }

    /// Adds the target of a page's form or upload, which the OpenAPI description leaves out.
    pub fn post<T: 'static>(
        mut self,
        path: &str,
        handler: impl Handler<T, App>,
        policy: Policy,
    ) -> Self {
        self.policies.insert(Method::POST, path, policy);
        self.router = self.router.route(path, routing::post(handler));
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.policies.merge(other.policies);
        self.router = self.router.merge(other.router);
        self
    }

    /// Puts middleware around the routes added so far. A route that `add_layers` adds has no
    /// policy, so every request for it is refused.
    pub fn wrap(
        mut self,
        add_layers: impl FnOnce(OpenApiRouter<App>) -> OpenApiRouter<App>,
    ) -> Self {
        self.router = add_layers(self.router);
        self
    }

    /// Each request carries its route's [`Policy`] as an extension, for admission to apply.
    pub fn into_router(self) -> Router<App> {
        let attach = middleware::from_fn_with_state(Arc::new(self.policies), attach_policy);
        Router::from(self.router).route_layer(attach)
    }

    pub fn into_openapi(self) -> OpenApi {
        self.router.into_openapi()
    }

    pub fn into_policies(self) -> PolicyTable {
        self.policies
    }
}

async fn attach_policy(
    State(policies): State<Arc<PolicyTable>>,
    mut request: Request,
    next: Next,
) -> Answer {
    let path = request.extensions().get::<MatchedPath>();
    let Some(policy) = path.and_then(|path| policies.get(request.method(), path.as_str())) else {
        return Err(Error::internal("this route declares no policy").into());
    };
    request.extensions_mut().insert(policy);
    Ok(next.run(request).await)
}
