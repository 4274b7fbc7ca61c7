//! `search`.

use std::collections::BTreeMap;

use anyhow::Result;
use casestore_core::{Document, Scalar, limits};
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::{
    client::{Client, Reply, warn},
    commands::time_zone::TimeZone,
    output::{self, Output},
    terminal::note,
};

/// Search all cases
#[derive(Args)]
#[command(after_help = "Examples:
  casestore search 'roof \"water damage\" -draft'
  casestore search 'type:estimate amount:>1000' --sort=-amount --facet adjuster
  casestore search 'media_type:application/pdf size:>1MB created_at:2024'
  casestore search '@case.policy:P-123 @hold:*' --facet @case.status")]
pub struct Search {
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// The most hits to print
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,
    /// Order by this field or attribute; -FIELD for descending
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Also count the values of this field
    #[arg(long, value_name = "FIELD")]
    facet: Vec<String>,
    /// Search this index, not the default one
    #[arg(long, value_name = "NAME")]
    index: Option<String>,
    #[command(flatten)]
    time_zone: TimeZone,
}

#[derive(Deserialize)]
struct Results {
    total: u64,
    hits: Vec<Reply<Document>>,
    facets: Facets,
    next: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    suggestion: Option<String>,
}

type Facets = BTreeMap<String, Vec<FacetValue>>;

#[derive(Serialize, Deserialize)]
struct FacetValue {
    value: Scalar,
    count: u64,
}

impl Search {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let mut shown = 0;
        let mut cursor: Option<String> = None;
        let mut facets = Facets::new();
        let total = loop {
            let mut request = client
                .get(&["search"])
                .query("q", &self.query)
                .query("sort", &self.sort)
                .query("index", &self.index)
                .query("tz", &self.time_zone.name);
            // Facets count all the hits, so only the first page asks for them.
            if cursor.is_none() {
                for field in &self.facet {
                    request = request.query("facet", field);
                }
            }
            let request = request
                .query("limit", (self.limit - shown).min(limits::PAGE_ITEMS as u64))
                .query("cursor", &cursor);
            let bar = output::progress("{spinner} searching");
            let page: Results = request.json().await?;
            drop(bar);
            if cursor.is_none() {
                warn(&page.warnings);
            }
            if let Some(suggestion) = &page.suggestion {
                note(format_args!("did you mean: {suggestion}"));
            }
            print_hits(&page.hits, output, shown == 0)?;
            facets.extend(page.facets);
            shown += page.hits.len() as u64;
            cursor = page.next;
            if cursor.is_none() || shown >= self.limit {
                break page.total;
            }
        };

        if output.is_json {
            if !facets.is_empty() {
                let facets = serde_json::to_string(&facets)?;
                output::json(format_args!("{{\"facets\":{facets}}}"))?;
            }
            return Ok(());
        }
        for (field, values) in facets {
            output::line("")?;
            output::table(
                &[&field.to_uppercase(), "COUNT"],
                values
                    .iter()
                    .map(|facet| vec![facet.value.as_str().to_owned(), facet.count.to_string()]),
            )?;
        }
        note(if cursor.is_some() {
            format!(
                "{shown} of {}; --limit shows more",
                output::count(total, "hit")
            )
        } else {
            output::count(shown, "hit")
        });
        Ok(())
    }
}

#[derive(Deserialize)]
struct Snippet {
    snippet: Option<String>,
    page: Option<u32>,
}

/// The snippet without its HTML, with brackets around what matched.
fn passage(hit: &Reply<Document>) -> Option<String> {
    let Snippet { snippet, page } = serde_json::from_str(hit.json.get()).ok()?;
    let mut text = match page {
        Some(page) => format!("page {page}: {}", snippet?),
        None => snippet?,
    };
    let replacements = [
        ("</mark> <mark>", " "),
        ("<mark>", "["),
        ("</mark>", "]"),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ];
    for (markup, plain) in replacements {
        text = text.replace(markup, plain);
    }
    Some(text)
}

fn print_hits(hits: &[Reply<Document>], output: Output, with_headings: bool) -> Result<()> {
    if output.is_json {
        return output.rows(hits, false);
    }
    let cells = |hit: &Reply<Document>| {
        let document = &hit.value;
        let about = passage(hit).unwrap_or_else(|| output::attributes(&document.attributes));
        vec![
            document.case.to_string(),
            document.id.to_string(),
            document.path(),
            output::shortened(about, 100),
        ]
    };
    output::table(
        if with_headings {
            &["CASE", "ID", "NAME", "TEXT OR ATTRIBUTES"]
        } else {
            &[]
        },
        hits.iter().map(cells),
    )
}
