//! Prometheus metrics. Labels are routes' patterns and indexes' names, never a case or a document.

pub(crate) mod collector;
mod gauges;
pub(crate) mod middleware;
