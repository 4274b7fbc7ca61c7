//! `import`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use casestore_core::CaseId;
use casestore_transfer::{DateOrder, Decimal, Event};
use clap::Args;
use jiff::tz::TimeZone;

use super::import_summary::describe;
use crate::{
    client::Client,
    commands::arguments::AttributeOptions,
    output::{self, Output},
    terminal::note,
};

/// The reject file has them all.
const REJECTS_SHOWN: u64 = 20;

/// Store what a manifest lists, or a folder with each sub-folder as a case
#[derive(Args)]
#[command(
    after_help = "A manifest is CSV, TSV, XLSX, JSON Lines or Concordance DAT. Its known columns are case, file, name,
folder, external_id, created_at, created_by, sha256 and version; the rest become attributes.
--governance adds groups, retain_until, hold, comment, modified_at and modified_by.
With --cases they are case, title, status, created_at, closed_at, groups, retain_until, retain_after_close and hold.
Running an import again carries it on, and applies only what has changed.

Examples:
  casestore import ./claims
  casestore import export/manifest.csv --dry-run
  casestore import --cases claims.xlsx
  casestore import documents.csv --governance
  casestore import load.dat --case 2024/CV/17 --column external_id=BEGDOC --column file=NATIVEPATH --text-file TEXTPATH"
)]
pub struct Import {
    path: PathBuf,
    /// The file lists cases, with their titles, attributes, groups, status, dates, holds and retention
    #[arg(long, conflicts_with_all = ["case", "link", "text_file", "move_documents"])]
    cases: bool,
    /// Apply each document's groups, retention, hold and version comment as it is stored, and keep its modifier
    #[arg(long)]
    governance: bool,
    /// Move a document whose external ID has turned up under another case, instead of storing it again
    #[arg(long = "move")]
    move_documents: bool,
    /// With --move, move a retained document too; its retention goes along. For admins
    #[arg(long, requires = "move_documents")]
    refile: bool,
    /// Put everything in this case
    #[arg(long)]
    case: Option<CaseId>,
    #[command(flatten)]
    attributes: AttributeOptions,
    /// Say what would happen, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Link to the files where they lie. Name the configured root, and any folder in it, that holds them
    #[arg(long, value_name = "ROOT[/FOLDER]")]
    link: Option<String>,
    /// Read a heading as a known column, or as an attribute of another name
    #[arg(long = "column", visible_alias = "map", value_name = "NAME=HEADING", value_parser = name_and_heading, help_heading = "Manifests")]
    columns: Vec<(String, String)>,
    /// A column of paths to ready-made text, by which the documents are searched
    #[arg(long, value_name = "HEADING", help_heading = "Manifests")]
    text_file: Option<String>,
    /// Keep a column as text
    #[arg(long = "text", value_name = "HEADING", help_heading = "Manifests")]
    text_columns: Vec<String>,
    /// point (1,234.5) or comma (1.234,5)
    #[arg(long, value_name = "MARK", help_heading = "Manifests")]
    decimal: Option<Decimal>,
    /// dmy or mdy
    #[arg(long, value_name = "ORDER", help_heading = "Manifests")]
    date_order: Option<DateOrder>,
    /// For times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = casestore_core::moment::time_zone, help_heading = "Manifests")]
    time_zone: Option<TimeZone>,
    /// Such as windows-1252 [default: detected]
    #[arg(long, help_heading = "Manifests")]
    encoding: Option<String>,
    /// A workbook's sheet
    #[arg(long, value_name = "NAME", help_heading = "Manifests")]
    sheet: Option<String>,
    /// Where the files lie [default: beside the manifest]
    #[arg(long, value_name = "DIR", help_heading = "Manifests")]
    root: Option<PathBuf>,
    /// What stands for the root in the manifest's paths, such as D:\Export
    #[arg(long, value_name = "PATH", help_heading = "Manifests")]
    strip_prefix: Option<String>,
    /// Where bad rows go [default: NAME.rejects.csv beside the manifest]
    #[arg(long, value_name = "FILE", help_heading = "Manifests")]
    rejects: Option<PathBuf>,
}

fn name_and_heading(text: &str) -> Result<(String, String), &'static str> {
    let pair = text
        .split_once('=')
        .map(|(name, heading)| (name.trim().to_owned(), heading.trim().to_owned()));
    pair.filter(|(name, heading)| !name.is_empty() && !heading.is_empty())
        .ok_or("write it like case=\"Claim No\"")
}

impl Import {
    fn into_options(self) -> casestore_transfer::Import {
        let mut import = casestore_transfer::Import::new(self.path);
        import.cases = self.cases;
        import.governance = self.governance;
        import.move_documents = self.move_documents;
        import.refile = self.refile;
        import.text_file = self.text_file;
        import.case = self.case;
        import.attributes = self.attributes.attributes();
        import.dry_run = self.dry_run;
        import.link = self.link;
        import.root = self.root;
        import.strip_prefix = self.strip_prefix;
        import.rejects = self.rejects;
        import.manifest.columns = self.columns;
        import.manifest.text_columns = self.text_columns;
        import.manifest.decimal = self.decimal;
        import.manifest.date_order = self.date_order;
        import.manifest.time_zone = self.time_zone;
        import.manifest.encoding = self.encoding;
        import.manifest.sheet = self.sheet;
        import
    }

    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let import = self.into_options();

        let bar = output::progress("{spinner} {human_pos} rows, {msg} ({per_sec:0})");
        let mut shown = 0;
        let report = |event: Event<'_>| match event {
            Event::Progress(summary) => {
                bar.set_position(summary.rows);
                bar.set_message(output::size(summary.bytes));
            }
            Event::Skipped { place, reason } => {
                bar.suspend(|| note(format_args!("skipped {place}: {reason}")))
            }
            Event::Warning { place, reason } => {
                bar.suspend(|| note(format_args!("warning for {place}: {reason}")))
            }
            Event::Rejected {
                place,
                reason,
                is_kept,
            } if !is_kept || shown < REJECTS_SHOWN => {
                shown += 1;
                bar.suspend(|| note(format_args!("rejected {place}: {reason}")));
            }
            _ => {}
        };
        let summary = import.run(client, report).await?;
        drop(bar);

        output::line(if output.is_json {
            serde_json::to_string(&summary)?
        } else {
            describe(&summary, import.cases)
        })?;
        if summary.rejected == 0 {
            return Ok(());
        }
        let rejected = output::count(summary.rejected, "row");
        match (&summary.reject_file, &summary.root_for_rejects) {
            (Some(file), _) if import.cases => bail!(
                "{rejected} rejected; correct {} and import it with --cases, before the documents of those cases",
                file.display()
            ),
            (Some(file), None) => bail!(
                "{rejected} rejected; correct {} and import it",
                file.display()
            ),
            (Some(file), Some(root)) => {
                bail!(
                    "{rejected} rejected; correct {} and import it with --root {}",
                    file.display(),
                    root.display()
                )
            }
            (None, _) => {
                bail!("{rejected} rejected; put right what is named above, and import again")
            }
        }
    }
}
