//! Legal holds, retention and disposal.

pub(crate) mod disposal;
pub(crate) mod due;
pub(crate) mod holds;
pub(crate) mod matters;
pub(crate) mod retained;
pub(crate) mod rules;
