use std::sync::LazyLock;

use anydoc::model::{Block, CellSlot, Document, inlines_to_plain_text};
use regex::bytes::Regex;

use super::{Outcome, Sink};

/// Groups that the parser passes over, unless they are made ordinary paragraphs.
static ASIDES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{\s*(\\\*\s*)?\\(header[lrf]?|footer[lrf]?|annotation)\b").ok()
});

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let bytes = bytes.trim_ascii_start();
    let opened = ASIDES.as_ref().map_or(bytes.into(), |asides| {
        asides.replace_all(bytes, &br"{\par"[..])
    });
    read_model(&anydoc::to_document(&opened, anydoc::Format::Rtf)?, sink)
}

pub(super) fn read_model(document: &Document, sink: &mut Sink<'_>) -> Outcome {
    read_blocks(&document.blocks, sink)?;
    document
        .notes
        .iter()
        .try_for_each(|note| read_blocks(&note.blocks, sink))
}

fn read_blocks(blocks: &[Block], sink: &mut Sink<'_>) -> Outcome {
    blocks.iter().try_for_each(|block| match block {
        Block::Heading { content, .. } | Block::Paragraph(content) => {
            sink.line(&inlines_to_plain_text(content))
        }
        Block::List(list) => list
            .items
            .iter()
            .try_for_each(|item| read_blocks(&item.blocks, sink)),
        Block::Table(table) => table.grid.iter().flatten().try_for_each(|slot| match slot {
            CellSlot::Origin(cell) => read_blocks(&cell.blocks, sink),
            CellSlot::Covered { .. } => Ok(()),
        }),
        Block::BlockQuote(blocks) => read_blocks(blocks, sink),
        Block::CodeBlock { text, .. } | Block::Math(text) => sink.line(text),
        Block::Rule => Ok(()),
    })
}
