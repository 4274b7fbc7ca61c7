//! The rules of a casestore repository, written once above two traits that know only bytes:
//! [`kv::KvStore`] and [`content::ContentStore`].

mod actor;
mod attributes;
mod batch;
mod case;
mod case_id;
pub mod content;
pub mod cursor;
mod document;
mod document_id;
mod environment;
mod error;
mod keys;
pub mod kv;
pub mod limits;
mod media_type;
mod object;
mod pace;
mod protection;
pub mod query;
mod record;
mod repository;
pub mod shown;
mod signal;
mod stored;
mod text;
pub mod words;

pub use actor::{Actor, Role};
pub use attributes::{AttributeValue, Attributes, Scalar};
pub use batch::{
    Batch, BatchItem, BatchResults, ItemOutcome, ItemResult, LinkedFile, VersionLabel,
};
pub use case::{Case, CasePatch, CaseStatus, CaseSummary};
pub use case_id::{CaseId, CaseIds, CaseKey};
pub use document::{Checkout, Content, Document, DocumentPatch, NewDocument};
pub use document_id::DocumentId;
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use pace::Pace;
pub use protection::Hold;
pub use record::Record;
pub use repository::*;
pub use signal::Signal;
pub use text::{DocumentText, Text, TextStatus};

/// The settings of every property test here: seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        cases: 512,
        ..Default::default()
    }
}
