//! Legal holds, retention and disposal.

pub(crate) mod disposal;
pub(crate) mod holds;
pub(crate) mod retained;
