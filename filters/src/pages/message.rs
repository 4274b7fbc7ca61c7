//! An email as it is shown.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An email's headers, its body and the names of its attachments.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Message {
    /// Empty if it has none.
    pub subject: String,
    /// When it was sent, in RFC 3339 form.
    pub date: Option<String>,
    /// Each as `Name <address>`, or either alone.
    pub from: Vec<String>,
    /// In the same form.
    pub to: Vec<String>,
    /// In the same form.
    pub cc: Vec<String>,
    /// In the same form.
    pub bcc: Vec<String>,
    /// The body as plain text.
    pub text: String,
    /// The body with its formatting, if it has any. Nothing in it runs, or loads from elsewhere.
    pub html: Option<String>,
    /// They are numbered from 1, in this order.
    pub attachments: Vec<Attachment>,
}

/// A file that came with an email.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Attachment {
    /// As its sender named it, without any folder.
    pub name: String,
    /// In bytes.
    pub size: u64,
}
