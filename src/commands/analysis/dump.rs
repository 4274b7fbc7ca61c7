//! `dump`.

use std::{
    fs,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use casestore_core::DumpedLine;
use clap::Args;
use futures::TryStreamExt;
use serde::Serialize;
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

use crate::{
    client::{Client, warn},
    output::{self, Output},
};

const FILES: [&str; 4] = [
    "cases.jsonl",
    "documents.jsonl",
    "text.jsonl",
    "events.jsonl",
];

/// Write all cases, documents, text and events as JSON Lines, for analysis
#[derive(Args)]
#[command(after_help = "Example:\n  casestore dump ./for-analysts")]
pub struct Dump {
    /// Where the four files go. Those of an earlier dump are replaced once this one is whole
    #[arg(value_name = "DIR")]
    to: PathBuf,
}

#[derive(Default, Serialize)]
struct Summary {
    cases: u64,
    documents: u64,
    texts: u64,
    events: u64,
}

/// The files of a dump under way, which have other names until it is whole.
struct Files {
    parts: Vec<BufWriter<NamedTempFile>>,
    summary: Summary,
    /// How many documents moved meanwhile, once the dump has ended.
    moved: Option<u64>,
}

impl Files {
    fn create(folder: &Path) -> std::io::Result<Self> {
        fs::create_dir_all(folder)?;
        let part = |_| {
            let file = tempfile::Builder::new()
                .prefix(".unfinished-")
                .tempfile_in(folder)?;
            Ok(BufWriter::with_capacity(256 * 1024, file))
        };
        Ok(Self {
            parts: FILES
                .into_iter()
                .map(part)
                .collect::<std::io::Result<_>>()?,
            summary: Summary::default(),
            moved: None,
        })
    }

    fn add(&mut self, line: &[u8]) -> Result<()> {
        let line: DumpedLine<&RawValue> =
            serde_json::from_slice(line).context("the server's answer is not a dump")?;
        let (part, count, json) = match line {
            DumpedLine::Case(json) => (0, &mut self.summary.cases, json),
            DumpedLine::Document(json) => (1, &mut self.summary.documents, json),
            DumpedLine::Text(json) => (2, &mut self.summary.texts, json),
            DumpedLine::Event(json) => (3, &mut self.summary.events, json),
            DumpedLine::End { moved } => {
                self.moved = Some(moved);
                return Ok(());
            }
            DumpedLine::Error(cause) => bail!("the server could not finish the dump: {cause}"),
            _ => bail!(
                "the server's dump has a kind of line that this casestore does not know; upgrade it"
            ),
        };
        *count += 1;
        writeln!(self.parts[part], "{}", json.get()).context("cannot write the dump")
    }

    fn finish(self, folder: &Path) -> Result<Summary> {
        let mut files = Vec::new();
        for part in self.parts {
            let file = part.into_inner().map_err(|failure| failure.into_error())?;
            file.as_file().sync_all()?;
            files.push(file);
        }
        for (file, name) in files.into_iter().zip(FILES) {
            file.persist(folder.join(name))?;
        }
        Ok(self.summary)
    }
}

impl Dump {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let cannot_write = || format!("cannot write to {}", self.to.display());
        let mut files = Files::create(&self.to).with_context(cannot_write)?;
        let mut chunks = client.get(&["dump"]).bytes().await?;
        let bar = output::progress("{spinner} {human_pos} documents and events");
        let mut unfinished_line = Vec::new();
        while let Some(chunk) = chunks.try_next().await? {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                unfinished_line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    files.add(&unfinished_line)?;
                    unfinished_line.clear();
                }
            }
            bar.set_position(files.summary.documents + files.summary.events);
        }
        drop(bar);
        ensure!(files.moved.is_some(), "the dump was cut off; run it again");

        if let Some(moved @ 1..) = files.moved {
            warn(&[format!(
                "{} moved to another case meanwhile, and may be missing or there twice; events.jsonl ends with those moves",
                output::count(moved, "document")
            )]);
        }
        let summary = files.finish(&self.to).with_context(cannot_write)?;
        output.summary(
            &summary,
            format_args!(
                "Dumped {}, {}, {} and {} to {}.",
                output::count(summary.cases, "case"),
                output::count(summary.documents, "document"),
                output::count(summary.texts, "text"),
                output::count(summary.events, "event"),
                self.to.display()
            ),
        )
    }
}
