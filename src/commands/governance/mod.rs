//! Groups, retention, holds, disposal, the audit trail and the event log.

pub mod audit;
pub mod dispose;
pub mod erase;
pub mod events;
pub mod holds;
pub mod proof;
pub mod protection;
pub mod retention;
