//! Finds who is asking, from a token or through an OpenID Connect issuer.

pub(crate) mod bearer;
mod claims;
pub(crate) mod oidc;
pub(crate) mod oidc_settings;
pub(crate) mod token_cache;
