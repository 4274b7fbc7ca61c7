//! The rules of a casestore repository, written once above two traits that know only bytes:
//! [`kv::KvStore`] and [`content::ContentStore`]. The crate `casestore-storage` implements those.
//!
//! Start at [`Repository`]. This embeds one, stores a document and lists its case:
//!
//! ```
//! use std::sync::Arc;
//!
//! use casestore_core::{Actor, ListRequest, NewDocument, Options, Repository, content::stream_of};
//! use casestore_storage::{FolderStore, RocksStore};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! let records = RocksStore::open(&folder.path().join("store"), 64 << 20).await?;
//! let content = FolderStore::new(folder.path().join("content"));
//! let repository = Repository::open(Arc::new(records), Arc::new(content), Options::default()).await?;
//!
//! let actor = Actor::admin("claims-system");
//! let case = "CLM-2024-0001".parse()?;
//! let file = stream_of("Hail has damaged the roof.");
//! repository.store(&actor, &case, NewDocument::named("notice.txt"), Some(file)).await?;
//!
//! let listing = repository.list(&actor, &case, &ListRequest::default()).await?;
//! assert_eq!(listing.documents()?[0].name, "notice.txt");
//! # Ok(())
//! # }
//! ```
//!
//! Search, text extraction and jobs need background work, which the crate `casestore-runtime` runs.

mod compat;
pub mod cursor;
mod error;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod jobs;
pub mod limits;
mod model;
pub mod moment;
pub mod query;
mod repository;
pub mod shown;
mod storage;
mod system;
mod util;
pub mod words;
pub mod written;

#[allow(deprecated)]
pub use compat::{Intake, Lane, Note, Pace, QueuedNote, RipeFences};
pub use error::{Error, ErrorKind, Result};
pub use jobs::{
    finder::Finder,
    runner::Jobs,
    status::{Job, JobKind, JobList, JobState},
};
pub use model::{
    access::NewCases,
    actor::{Actor, Role},
    attributes::{AttributeValue, Attributes, Scalar},
    audit::{AccessKind, Action, AuditEvent},
    audit_request::AuditRequest,
    batch::{
        Batch, BatchItem, BatchResults, Governance, ItemOutcome, ItemResult, KnownExternalId,
        LinkedFile, StartedCase,
    },
    bulk::{BulkAction, BulkItem, BulkOutcome, BulkReport, BulkRequest},
    case::{Case, CaseStatus, CaseSummary, ErasureState},
    case_batch::{CaseBatch, CaseItem},
    case_id::{CaseId, CaseIds, CaseKey},
    checkpoint::Checkpoint,
    document::{Checkout, Content, Document, NewDocument},
    document_id::DocumentId,
    erasure_receipt::ErasureReceipt,
    hold::{Hold, ImportedHold, NewHold},
    intake_status::{FailedItem, IntakeStatus},
    merge::Merge,
    note::{Area, DocumentNote, NewNote},
    origin::Origin,
    patch::{CasePatch, DocumentPatch},
    queue::Queue,
    record::Record,
    retention_rule::{NewRetentionRule, Retention, RetentionRule, Trigger},
    share::{NewShare, Share},
    text::{DocumentText, MadeBy, Text, TextStatus, UnreadPart},
    token::{NewToken, TokenInfo},
    user::{RevokedUser, SessionInfo, SessionLimits, SessionList},
    version_label::VersionLabel,
    webhook_status::WebhookStatus,
};
pub use repository::{
    audit::AuditTrail,
    cases::list::{CaseList, CaseRequest},
    changes::target::Target,
    documents::{
        download::{CONTENT_SOURCE, Download},
        list::{ListRequest, Listing},
        moves::MoveEffect,
        versions::{NewVersion, Version, VersionList},
    },
    dump::DumpedLine,
    events::{
        feed::{Feed, FeedRequest},
        verify::report::{LogFault, Verification},
    },
    ingest::{batch::BatchIngest, create::Stored, draft::Draft},
    maintenance::{
        check::{CheckPage, ContentFault},
        gc::Garbage,
    },
    past::AsOf,
    protection::{
        disposal::{DisposalRequest, Disposals},
        due::Due,
        matters::{HoldList, PlacedHold},
    },
    root::{Options, Repository},
};
pub use storage::{
    content, kv,
    objects::ContentRoot,
    table::{Row, Table},
};
pub use system::{
    access_changes::{pending::AccessChanges, queueing::QueuedAccessChanges},
    backup::{
        lines::{DumpLine, DumpedRecord},
        state::Backup,
    },
    control::ControlTables,
    credentials::Credentials,
    erasure::Erasure,
    event_log::log::{EventLog, LogStatus},
    index_source::{Current, GroupPage, IndexSource},
    indexed_cases::IndexedCase,
    leases::Leases,
    outbox::{Outbox, OutboxEntry, QueuedEntry},
    queue_reader::QueueReader,
    texts::Texts,
};
pub use util::{
    environment::Environment,
    retry::{retry_on_conflict, retry_without_limit},
    signal::Signal,
    throttle::Throttle,
};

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
