//! Messages, the mailboxes that hold them, and the wrappers that they travel in.

mod headers;
mod mapi;
pub(super) mod mbox;
pub(super) mod mime;
pub(super) mod msg;
pub(super) mod opened;
pub(super) mod pst;
mod safe_html;
pub(super) mod signed;
pub(super) mod tnef;
