//! Tantivy with nothing around it: casestore's schema and entries, fed from memory.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tantivy::{
    Index, IndexWriter, TantivyDocument, schema::Schema, tokenizer::WhitespaceTokenizer,
};

const THREAD_BYTES: usize = 96 * 1024 * 1024;

#[derive(clap::Args)]
pub struct Baseline {
    /// An index that casestore made, for its schema.
    model: PathBuf,
    /// The bulk requests that casestore sent to OpenSearch, which hold the same entries.
    entries: PathBuf,
    /// An empty folder.
    folder: PathBuf,
    threads: usize,
}

fn document(schema: &Schema, line: &str) -> Result<TantivyDocument> {
    let mut document = TantivyDocument::new();
    let mut entry = serde_json::from_str::<Map<String, Value>>(line)?;
    let id = entry.remove("id").context("an entry has no ID")?;
    let id = u128::from_str_radix(&id.as_str().unwrap_or_default().replace('-', ""), 16)?;
    document.add_bytes(schema.get_field("id")?, &id.to_be_bytes());
    for (name, number) in [
        ("id_high", (id >> 64) as u64),
        ("id_low", id as u64),
        ("sequence", 1),
    ] {
        document.add_u64(schema.get_field(name)?, number);
    }
    for (name, value) in &entry {
        let field = schema.get_field(name)?;
        let values = match value {
            Value::Array(values) => values.as_slice(),
            single => std::slice::from_ref(single),
        };
        for value in values {
            match value.as_str() {
                // casestore does not give Tantivy this term either.
                Some(text) if text.starts_with("@id\u{1F}") => {}
                Some(text) => document.add_text(field, text),
                None => document.add_bool(field, *value == true),
            }
        }
    }
    Ok(document)
}

impl Baseline {
    pub fn run(&self) -> Result<Value> {
        let schema = Index::open_in_dir(&self.model)?.schema();
        let lines = BufReader::new(File::open(&self.entries)?)
            .lines()
            .skip(1)
            .step_by(2);
        let documents = lines
            .map(|line| document(&schema, &line?))
            .collect::<Result<Vec<_>>>()?;
        fs::create_dir_all(&self.folder)?;
        let index = Index::create_in_dir(&self.folder, schema)?;
        let started = Instant::now();
        index
            .tokenizers()
            .register("broken_words", WhitespaceTokenizer::default());
        let mut writer: IndexWriter =
            index.writer_with_num_threads(self.threads, self.threads * THREAD_BYTES)?;
        for document in documents {
            writer.add_document(document)?;
        }
        writer.commit()?;
        writer.wait_merging_threads()?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(json!({"entries": index.reader()?.searcher().num_docs(), "seconds": seconds}))
    }
}
