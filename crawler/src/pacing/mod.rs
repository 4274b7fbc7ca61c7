//! How much background work runs at once (the pool), and how fast (the throttle).

pub(crate) mod extraction;
pub(crate) mod load;
pub(crate) mod pool;
mod throttle;
