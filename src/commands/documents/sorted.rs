//! Listing a whole case in order. The server would read all of it for each page, so this reads it once and sorts here.

use std::{
    collections::HashMap,
    io::{BufWriter, Write},
    ops::Range,
    os::unix::fs::FileExt,
};

use anyhow::Result;
use casestore_core::{
    Document, DocumentId, TextStatus, limits,
    query::{Position, Sort},
};

use crate::{
    client::{Reply, Request},
    output::Output,
    terminal::note,
};

const TABLE_BYTES: u64 = 4 * 1024 * 1024;

/// The records wait on the disk, and only their keys are in memory.
pub async fn list(
    listing: impl Fn(Option<&str>) -> Request,
    query: Option<&str>,
    sort: &Sort,
    output: Output,
) -> Result<()> {
    let mut spool = BufWriter::new(tempfile::tempfile()?);
    let mut rows = Vec::<(Position, Range<u64>)>::new();
    let keep = |page: Vec<Reply<Document>>| {
        for Reply { value, json } in page {
            let start = rows.last().map_or(0, |(_, bytes)| bytes.end);
            spool.write_all(json.get().as_bytes())?;
            let end = start + json.get().len() as u64;
            rows.push((sort.position(&value), start..end));
        }
        Ok(())
    };
    listing(query).pages(keep).await?;
    if rows.is_empty() && !output.is_json {
        note("no documents");
    }
    if sort.is_by_text_status() {
        let statuses = text_statuses(listing, query).await?;
        for (position, _) in &mut rows {
            position.key = statuses
                .get(&position.id)
                .map(|status| status.name().to_owned());
        }
    }
    rows.sort_unstable_by(|a, b| sort.compare(&a.0, &b.0));

    let spool = spool.into_inner()?;
    let mut table = Vec::<Reply<Document>>::new();
    let mut table_bytes = 0;
    for (number, (_, bytes)) in rows.iter().enumerate() {
        let mut json = vec![0; (bytes.end - bytes.start) as usize];
        spool.read_exact_at(&mut json, bytes.start)?;
        table.push(serde_json::from_slice(&json)?);
        table_bytes += bytes.end - bytes.start;
        if table.len() == limits::PAGE_ITEMS
            || table_bytes >= TABLE_BYTES
            || number + 1 == rows.len()
        {
            let is_first_table = number < table.len();
            output.rows(&table, is_first_table)?;
            table.clear();
            table_bytes = 0;
        }
    }
    Ok(())
}

/// A listing does not show a document's text status, but it can be narrowed to one.
async fn text_statuses(
    listing: impl Fn(Option<&str>) -> Request,
    query: Option<&str>,
) -> Result<HashMap<DocumentId, TextStatus>> {
    let mut statuses = HashMap::new();
    let query = query
        .filter(|query| !query.trim().is_empty())
        .map(|query| format!(" ({query})"))
        .unwrap_or_default();
    for status in TextStatus::ALL {
        let keep = |page: Vec<Reply<Document>>| {
            statuses.extend(page.iter().map(|document| (document.value.id, *status)));
            Ok(())
        };
        listing(Some(&format!("@text:{}{query}", status.name())))
            .pages(keep)
            .await?;
    }
    Ok(statuses)
}
