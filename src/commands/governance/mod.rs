//! Groups, retention, holds, disposal and the audit trail.

pub mod audit;
pub mod dispose;
pub mod erase;
pub mod holds;
pub mod protection;
pub mod retention;
