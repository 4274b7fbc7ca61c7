//! [`Repository`](root::Repository), and its operations for an [`Actor`](crate::Actor), by subject.

pub(crate) mod access;
pub(crate) mod audit;
pub(crate) mod bulk;
pub(crate) mod cases;
pub(crate) mod changes;
pub(crate) mod documents;
pub(crate) mod dump;
pub(crate) mod events;
pub(crate) mod ingest;
pub(crate) mod maintenance;
pub(crate) mod paging;
pub(crate) mod past;
pub(crate) mod protection;
pub(crate) mod root;
