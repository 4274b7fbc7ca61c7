//! The API's routes. Each handler translates HTTP and calls one operation, which holds the rules.

pub(crate) mod analysis;
mod backup;
mod batch;
mod cases;
pub(crate) mod content;
mod crawls;
pub(crate) mod documents;
pub(crate) mod events;
pub(crate) mod export;
mod external_ids;
mod filing;
mod health;
pub(crate) mod ignored_parameters;
mod indexes;
mod jobs;
mod maintenance;
pub(crate) mod middleware;
pub(crate) mod openapi;
mod protection;
mod retention;
pub(crate) mod routes;
mod search;
mod text;
mod tokens;
pub(crate) mod versions;
