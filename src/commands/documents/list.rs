//! `ls`.

use anyhow::Result;
use casestore_core::{CaseId, CaseSummary, Document, query::Sort};
use clap::Args;

use super::sorted;
use crate::{
    client::Client,
    commands::time_zone::TimeZone,
    output::{Output, list},
};

/// List a case's documents, or the cases
#[derive(Args)]
#[command(
    after_help = "Examples:\n  casestore ls --prefix CLM-2024\n  casestore ls --query 'status:open adjuster:lee' --sort=-created_at\n  casestore ls CLM-2024-0001 --query type:estimate --sort=-amount"
)]
pub struct List {
    case: Option<CaseId>,
    /// Only documents whose name or attributes match or, with no case, cases whose ID, title, status or attributes do
    #[arg(short, long, allow_hyphen_values = true)]
    query: Option<String>,
    /// Order by this field or attribute; -FIELD for descending
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Only cases whose IDs begin so
    #[arg(long, conflicts_with = "case")]
    prefix: Option<String>,
    #[command(flatten)]
    time_zone: TimeZone,
}

impl List {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Some(case) = &self.case else {
            let request = client
                .get(&["cases"])
                .query("prefix", &self.prefix)
                .query("q", &self.query)
                .query("sort", &self.sort)
                .query("tz", &self.time_zone.name);
            return list::<CaseSummary>(request, output, "no cases").await;
        };
        let listing = |query: Option<&str>| {
            client
                .get(&["cases", case.as_str(), "documents"])
                .query("q", query)
                .query("tz", &self.time_zone.name)
        };
        let query = self.query.as_deref();
        let sort = match self.sort.as_deref() {
            Some(field) => Sort::parse(field)?,
            None => None,
        };
        match sort {
            Some(sort) => sorted::list(listing, query, &sort, output).await,
            None => list::<Document>(listing(query), output, "no documents").await,
        }
    }
}
