//! A report that a command writes as CSV, for a spreadsheet.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use casestore_transfer::{csv_writer, inert};

pub struct ReportFile {
    path: PathBuf,
    writer: csv::Writer<File>,
    /// Whether it has rows, or is finished.
    is_used: bool,
}

impl ReportFile {
    /// Never over an earlier report, which may be all that shows what a command erased.
    pub fn create(path: &Path, headings: &[&str]) -> Result<Self> {
        let file = File::create_new(path).with_context(|| {
            format!(
                "cannot write the report to {} (name a new file)",
                path.display()
            )
        })?;
        let mut writer = csv_writer(file)?;
        writer.write_record(headings)?;
        Ok(Self {
            path: path.to_owned(),
            writer,
            is_used: false,
        })
    }

    /// The row is written at once, so that a command which is cut off leaves what it had done.
    pub fn add(&mut self, cells: &[String]) -> Result<()> {
        self.is_used = true;
        self.writer
            .write_record(cells.iter().map(|cell| inert(cell)))?;
        self.flush()
    }

    pub fn finish(mut self) -> Result<()> {
        self.is_used = true;
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        self.writer
            .flush()
            .with_context(|| format!("cannot write the report to {}", self.path.display()))
    }
}

/// A command that was refused leaves no empty report in the way of its next run.
impl Drop for ReportFile {
    fn drop(&mut self) {
        if !self.is_used {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
