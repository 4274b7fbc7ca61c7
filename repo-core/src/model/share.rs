//! A link that gives one version of a document to someone who cannot sign in.

use jiff::{Span, Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result, limits};

/// All that can be shown of a share link. Its secret is known only when it is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Share {
    /// Names it in the audit trail, and to revoke it.
    pub id: String,
    /// The version that it gives, whatever is added later.
    pub version: u64,
    /// Whom it is for, in its maker's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// Who made it.
    pub created_by: String,
    /// When they did.
    pub created_at: Timestamp,
    /// When it stops.
    pub expires_at: Timestamp,
}

impl Share {
    /// What its events say of it.
    pub(crate) fn subject(&self) -> String {
        format!("link {} until {:.0}", self.id, self.expires_at)
    }

    pub(crate) fn id_in(subject: &str) -> Option<&str> {
        subject.split(' ').nth(1)
    }
}

/// What a caller says to make a share link.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NewShare {
    /// A length of time such as `7d` or `12h`, a time, or the last UTC day. Without it, 7 days.
    #[schema(example = "7d")]
    pub expires: Option<String>,
    /// Without it, the newest.
    pub version: Option<u64>,
    /// Whom it is for.
    pub comment: Option<String>,
}

impl NewShare {
    pub(crate) fn expiry(&self, now: Timestamp) -> Result<Timestamp> {
        let text = self.expires.as_deref().unwrap_or("7d").trim();
        let from_now = |length: Span| {
            Some(
                now.to_zoned_datetime(TimeZone::UTC)
                    .checked_add(length)
                    .ok()?
                    .timestamp(),
            )
        };
        let end_of_day = |day: Date| {
            Some(
                day.tomorrow()
                    .ok()?
                    .to_zoned_datetime(TimeZone::UTC)
                    .ok()?
                    .timestamp(),
            )
        };
        let expiry = (text.parse().ok())
            .or_else(|| end_of_day(text.parse().ok()?))
            .or_else(|| from_now(text.parse().ok()?))
            .ok_or_else(|| {
                Error::invalid(format!(
                    "{text:?} is not an expiry; write it like 7d, 12h or 2031-12-31"
                ))
            })?;
        if expiry <= now || Some(expiry) > from_now(limits::SHARE_DAYS.days()) {
            return Err(Error::invalid(format!(
                "a link must expire in the future, and within {} days; correct {text:?}",
                limits::SHARE_DAYS
            )));
        }
        Ok(expiry)
    }
}
