//! What all pages use to write their HTML.

pub(crate) mod event;
pub(crate) mod failure;
pub(crate) mod frame;
pub(crate) mod link;
pub(crate) mod notice;
pub(crate) mod response;
pub(crate) mod show;
