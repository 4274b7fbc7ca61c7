//! Moving documents in and out: imports, exports and backups.

mod backup;
mod cells;
mod events;
mod export;
mod import;
mod manifest;
mod report;

pub use backup::{Backup, BackupSummary, IndexDefinitions, Vault, back_up, back_up_encrypted};
pub use cells::{inert, writer as csv_writer};
pub use events::write_events;
pub use export::{CaseExporter, ExportSummary, Exporter, Source, export_to_folder};
#[cfg(any(fuzzing, clippy))]
pub use import::fuzzing;
pub use import::{ColumnReading, Destination, Event, Import, Payload, Summary};
pub use manifest::{DateOrder, Decimal, ManifestOptions};
pub use report::write_table;
