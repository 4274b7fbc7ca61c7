//! From a verified token's claims to an [`Actor`].

use casestore_core::{Actor, Error, ErrorKind, Result, Role};
use jiff::Timestamp;
use serde_json::Value;

use crate::{auth::oidc_settings::OidcSettings, http::problem::unauthenticated};

pub(super) fn actor(settings: &OidcSettings, claims: &Value) -> Result<Actor> {
    let names = values(claims, settings.name_claim.as_deref().unwrap_or("sub"));
    let name = names.first().copied().unwrap_or_default();
    if name.trim().is_empty() {
        return Err(unauthenticated(
            "the token names nobody; check oidc.name_claim",
        ));
    }

    let roles = values(claims, settings.role_claim.as_deref().unwrap_or("roles"));
    let groups = values(claims, settings.groups_claim.as_deref().unwrap_or("groups"));
    let Some(role) = highest_role(settings, &roles, &groups).or(settings.default_role) else {
        return Err(Error::new(
            ErrorKind::Forbidden,
            "you are signed in, but have no role here; ask an admin for one",
        ));
    };

    let groups = groups.into_iter().map(str::to_owned).collect();
    Ok(Actor::new(name, role, groups))
}

pub(super) fn expires_at(claims: &Value) -> Option<Timestamp> {
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}

fn highest_role(settings: &OidcSettings, roles: &[&str], groups: &[&str]) -> Option<Role> {
    if settings.roles.is_empty() {
        return roles.iter().filter_map(|name| name.parse().ok()).max();
    }
    roles
        .iter()
        .chain(groups)
        .filter_map(|value| settings.roles.get(*value).copied())
        .max()
}

/// A claim's strings. A name with dots is first tried whole, since it may be a URL.
fn values<'a>(claims: &'a Value, name: &str) -> Vec<&'a str> {
    let nested = || {
        name.split('.')
            .try_fold(claims, |claims, part| claims.get(part))
    };
    match claims.get(name).or_else(nested) {
        Some(Value::String(value)) => vec![value],
        Some(Value::Array(values)) => values.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}
