//! Groups, retention, holds, disposal and the audit trail.

pub mod audit;
pub mod protection;
