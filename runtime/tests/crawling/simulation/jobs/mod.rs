//! Jobs of every kind overlap each other and people's changes, and some are cancelled. Each has a caller of its
//! own, so at the end the event log says what each did, which its report and the records must bear out.

mod checks;
mod history;
mod old_format;
mod requests;
mod seeds;
mod state;
