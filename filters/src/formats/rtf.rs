use std::sync::LazyLock;

use anydoc::model::{Block, CellSlot, Document, inlines_to_plain_text};
use regex::bytes::Regex;

use super::sink::{Outcome, Sink};

/// Groups that the parser passes over, unless they are made ordinary paragraphs.
static SKIPPED_GROUPS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{\s*(\\\*\s*)?\\(header[lrf]?|footer[lrf]?|annotation)\b").ok()
});

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let bytes = bytes.trim_ascii_start();
    let rewritten = SKIPPED_GROUPS.as_ref().map_or(bytes.into(), |groups| {
        groups.replace_all(bytes, &br"{\par"[..])
    });
    read_model(&anydoc::to_document(&rewritten, anydoc::Format::Rtf)?, sink)
}

pub(super) fn read_model(document: &Document, sink: &mut Sink<'_>) -> Outcome {
    read_blocks(&document.blocks, sink)?;
    for note in &document.notes {
        read_blocks(&note.blocks, sink)?;
    }
    Ok(())
}

fn read_blocks(blocks: &[Block], sink: &mut Sink<'_>) -> Outcome {
    for block in blocks {
        match block {
            Block::Heading { content, .. } | Block::Paragraph(content) => {
                sink.line(&inlines_to_plain_text(content))?;
            }
            Block::List(list) => {
                for item in &list.items {
                    read_blocks(&item.blocks, sink)?;
                }
            }
            Block::Table(table) => {
                for slot in table.grid.iter().flatten() {
                    if let CellSlot::Origin(cell) = slot {
                        read_blocks(&cell.blocks, sink)?;
                    }
                }
            }
            Block::BlockQuote(blocks) => read_blocks(blocks, sink)?,
            Block::CodeBlock { text, .. } | Block::Math(text) => sink.line(text)?,
            Block::Rule => {}
        }
    }
    Ok(())
}
