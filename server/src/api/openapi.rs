//! The API's description: the routes' own, with what they all have in common added once.

use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};

use crate::{
    api,
    problem::{self, Problem},
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "casestore",
        description = "Documents by case. A case ID is one percent-encoded path segment."
    ),
    components(schemas(Problem))
)]
struct Frame;

pub(crate) fn description() -> utoipa::openapi::OpenApi {
    let mut description = Frame::openapi()
        .merge_from(api::signed_in().into_openapi())
        .merge_from(api::public().into_openapi());
    description
        .components
        .get_or_insert_default()
        .add_security_scheme(
            "token",
            SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
        );
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("The cause, and what to do next")
        .content(problem::MEDIA_TYPE, problem)
        .build();
    for (path, item) in &mut description.paths.paths {
        for operation in [
            &mut item.get,
            &mut item.put,
            &mut item.post,
            &mut item.patch,
            &mut item.delete,
        ]
        .into_iter()
        .flatten()
        {
            operation
                .responses
                .responses
                .extend(["4XX", "5XX"].map(|class| (class.to_owned(), failure.clone().into())));
            // No body is an empty patch, or an empty file.
            if let Some(utoipa::openapi::RefOr::T(body)) = &mut operation.request_body
                && !body.content.contains_key("application/json")
            {
                body.required = None;
            }
            operation.security = path
                .starts_with("/v1/")
                .then(|| vec![SecurityRequirement::new::<_, _, &str>("token", [])]);
        }
    }
    description
}
