//! `report`.

use anyhow::Result;
use casestore_search::{Report as Answer, ReportRequest};
use clap::Args;

use crate::{
    client::{Client, Reply, warn},
    commands::time_zone::TimeZone,
    output::{self, Output},
    terminal::note,
};

/// Count and add up the documents that match a query
#[derive(Args)]
#[command(after_help = "Examples:
  casestore report type:invoice --by adjuster --by created_at:month --sum amount
  casestore report 'loss_date:2024' --by @case.status --avg amount --max amount --csv > losses.csv")]
pub struct Report {
    /// As in a search. Without it, all documents
    #[arg(
        allow_hyphen_values = true,
        default_value = "",
        hide_default_value = true
    )]
    query: String,
    /// Group by this field, and at most one more. A date may end in :year, :quarter, :month, :week or :day
    #[arg(long, value_name = "FIELD")]
    by: Vec<String>,
    /// Add up this field
    #[arg(long, value_name = "FIELD")]
    sum: Vec<String>,
    /// Average this field
    #[arg(long, value_name = "FIELD", visible_alias = "average")]
    avg: Vec<String>,
    /// Give this field's lowest number, or earliest date
    #[arg(long, value_name = "FIELD", alias = "minimum")]
    min: Vec<String>,
    /// Give this field's highest number, or latest date
    #[arg(long, value_name = "FIELD", alias = "maximum")]
    max: Vec<String>,
    /// Ask this index, not the default one
    #[arg(long, value_name = "NAME")]
    index: Option<String>,
    /// Print CSV, not a table
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    time_zone: TimeZone,
}

impl Report {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let mut pairs = vec![("q", &self.query)];
        pairs.extend(self.index.iter().map(|index| ("index", index)));
        for (name, fields) in [
            ("by", &self.by),
            ("sum", &self.sum),
            ("avg", &self.avg),
            ("min", &self.min),
            ("max", &self.max),
        ] {
            pairs.extend(fields.iter().map(|field| (name, field)));
        }
        let bar = output::progress("{spinner} adding up");
        let asked = client
            .get(&["report"])
            .with(|request| request.query(&pairs));
        let report: Reply<Answer> = asked.query("tz", &self.time_zone.name).json().await?;
        drop(bar);
        warn(&report.value.warnings);

        let request = ReportRequest::from_parameters(pairs);
        let rows = &report.value.rows;
        if self.csv {
            let cells = rows.iter().map(|row| request.cells(row));
            let stdout = std::io::stdout().lock();
            return output::written(casestore_transfer::write_table(
                stdout,
                &request.headings(),
                cells,
            ));
        }
        if output.is_json {
            return output::json(&report.json);
        }
        let headings: Vec<_> = request
            .headings()
            .iter()
            .map(|it| it.to_uppercase())
            .collect();
        let headings: Vec<_> = headings.iter().map(String::as_str).collect();
        output::table_with_figures(&headings, request.shown(rows), request.by.len())?;
        note(output::count(report.value.total, "document"));
        Ok(())
    }
}
