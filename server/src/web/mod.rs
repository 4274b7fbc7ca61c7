//! The web pages. They call the same operations as the API, and files pass through its handlers.

mod assets;
mod cookies;
mod forms;
mod pages;
pub(crate) mod render;
mod routes;
mod session;

pub(crate) use routes::routes;
#[cfg(test)]
pub(crate) use routes::signed_in;
