//! The words that a PDF holds beside those of its pages: comments, the values of fields, and bookmarks.

use std::collections::HashSet;

use hayro_syntax::object::{Array, Dict};

use super::objects::{dictionaries, strings, text_at};
use crate::formats::{
    outcome::Outcome,
    sink::Sink,
    xml::{Element, text_of},
};

pub(super) fn of_page(page: &Dict<'_>) -> String {
    let mut texts = Vec::new();
    for annotation in dictionaries(page, "Annots") {
        if let Some(comment) = text_at(&annotation, "Contents").or_else(|| rich_text(&annotation)) {
            texts.extend(text_at(&annotation, "T"));
            texts.push(comment);
        }
        // A field that is shown in several places keeps its value in their parent.
        texts.extend(value(&annotation).or_else(|| value(&annotation.get("Parent")?)));
    }
    texts.join("\n").replace('\r', "\n")
}

/// A field's value and, if it is one of a list of choices, the label that is shown for it.
fn value(field: &Dict<'_>) -> Option<String> {
    let mut value = text_at(field, "V")?;
    let choices: Array<'_> = field.get("Opt").unwrap_or_default();
    for choice in choices.filter_iter::<Array<'_>>() {
        if let [code, label] = strings(&choice).as_slice()
            && value.lines().any(|chosen| chosen == code)
        {
            value = format!("{value}\n{label}");
        }
    }
    Some(value)
}

fn rich_text(annotation: &Dict<'_>) -> Option<String> {
    let element = |name: &str| match name {
        "p" | "br" => Element::Block,
        _ => Element::Inline,
    };
    text_of(&text_at(annotation, "RC")?, element).ok()
}

pub(super) fn read_bookmarks(catalogue: &Dict<'_>, sink: &mut Sink<'_>) -> Outcome {
    let mut waiting: Vec<Dict<'_>> = catalogue.get("Outlines").into_iter().collect();
    let mut seen = HashSet::new();
    let mut titles = Vec::new();
    while let Some(bookmark) = waiting.pop() {
        titles.extend(text_at(&bookmark, "Title"));
        for link in ["Next", "First"] {
            if bookmark.get_ref(link).is_some_and(|id| seen.insert(id)) {
                waiting.extend(bookmark.get::<Dict<'_>>(link));
            }
        }
    }
    sink.line(&titles.join("\n"))
}
