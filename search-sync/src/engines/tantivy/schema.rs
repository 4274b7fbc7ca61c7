//! The fixed schema.

use casestore_core::query::COLUMNS;
use tantivy::{
    schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
    tokenizer::{Token, TokenStream, Tokenizer},
};

use crate::engine::{LINE_GAP, column_name};

pub(super) const ID_HIGH: &str = "id_high";
pub(super) const ID_LOW: &str = "id_low";
pub(super) const SEQUENCE: &str = "sequence";
pub(super) const CASE: &str = "case";
pub(super) const LIVE: &str = "live";
pub(super) const TOKENIZER: &str = "broken_words";

pub(super) struct Fields {
    pub id: Field,
    pub live: Field,
    pub terms: Field,
    pub words: Field,
    pub text: Field,
    pub id_high: Field,
    pub id_low: Field,
    pub sequence: Field,
    pub case: Field,
    pub columns: Vec<Field>,
}

impl Fields {
    pub fn build() -> (Schema, Self) {
        let indexed = |tokenizer, record| {
            let indexing = TextFieldIndexing::default()
                .set_tokenizer(tokenizer)
                .set_index_option(record)
                .set_fieldnorms(record.has_freq());
            TextOptions::default().set_indexing_options(indexing)
        };
        let mut schema = Schema::builder();
        let fields = Self {
            id: schema.add_bytes_field("id", INDEXED),
            live: schema.add_bool_field(LIVE, INDEXED | FAST),
            terms: schema.add_text_field("terms", indexed("raw", IndexRecordOption::Basic)),
            words: schema.add_text_field(
                "words",
                indexed(TOKENIZER, IndexRecordOption::WithFreqsAndPositions),
            ),
            text: schema.add_text_field(
                "text",
                indexed(TOKENIZER, IndexRecordOption::WithFreqsAndPositions),
            ),
            id_high: schema.add_u64_field(ID_HIGH, FAST),
            id_low: schema.add_u64_field(ID_LOW, FAST),
            sequence: schema.add_u64_field(SEQUENCE, FAST),
            case: schema.add_text_field(CASE, FAST),
            columns: (0..COLUMNS)
                .map(|number| schema.add_text_field(&column_name(number), FAST))
                .collect(),
        };
        (schema.build(), fields)
    }
}

/// Reads text that is already split into words: spaces between them, and a gap after each line.
#[derive(Clone, Default)]
pub(super) struct PresplitTokenizer(Token);

pub(super) struct PresplitStream<'a> {
    rest: &'a str,
    next_position: usize,
    token: &'a mut Token,
}

impl Tokenizer for PresplitTokenizer {
    type TokenStream<'a> = PresplitStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> PresplitStream<'a> {
        self.0.reset();
        PresplitStream {
            rest: text,
            next_position: 0,
            token: &mut self.0,
        }
    }
}

impl TokenStream for PresplitStream<'_> {
    fn advance(&mut self) -> bool {
        let end = self
            .rest
            .bytes()
            .position(|byte| matches!(byte, b' ' | b'\n'))
            .unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        word.clone_into(&mut self.token.text);
        self.token.position = self.next_position;
        self.next_position += if rest.starts_with('\n') {
            1 + LINE_GAP
        } else {
            1
        };
        self.rest = rest.get(1..).unwrap_or_default();
        !word.is_empty()
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
