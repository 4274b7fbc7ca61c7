//! A [`Filter`] in Solr's standard syntax.

use casestore_core::query::{Filter, Position};

use crate::engine::{Order, WORDS_BOOST, score};

/// All but letters and digits become `\uXXXX`, so no text can be syntax, a local parameter or a macro.
fn escape(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    text.encode_utf16().map(unit).collect()
}

/// A word's pattern, in which only `*` and `?` are syntax.
fn wildcard(pattern: &str) -> String {
    let piece = |c: char| match c {
        // A wildcard's text is not unescaped. Nothing outside ASCII is syntax, but for white space, which no word holds.
        _ if c.is_ascii_alphanumeric() || !c.is_ascii() || c == '*' || c == '?' => c.to_string(),
        _ => format!("\\{c}"),
    };
    pattern.chars().map(piece).collect()
}

/// Solr cannot sort by part of a column, so each of a document's fields has its lowest value in a field of this name.
pub(super) fn sort_field(prefix: &str) -> String {
    format!("sort_{}", hex::encode(prefix))
}

/// Inside `filter()`, a long list counts as one clause against Solr's limit.
pub(super) fn any_of(field: &str, values: impl Iterator<Item = impl AsRef<str>>) -> String {
    let values: Vec<String> = values.map(|value| escape(value.as_ref())).collect();
    if values.is_empty() {
        NOTHING.to_owned()
    } else {
        format!("filter({field}:({}))^=0", values.join(" OR "))
    }
}

const EVERYTHING: &str = "live:true^=0";
const NOTHING: &str = "(+live:true -live:true)";

/// Only a live entry has terms or words, so a tombstone can match nothing built here.
pub(super) fn build(filter: &Filter) -> String {
    let in_words = |query: String| format!("(words:{query}^{WORDS_BOOST} text:{query})");
    if let Some(inner) = filter.as_unscored() {
        return format!("({})^=0", build(inner));
    }
    if let Some(pattern) = filter.word_pattern() {
        return format!("{}^=0", in_words(wildcard(pattern)));
    }
    match filter {
        Filter::And(filters) => {
            let mut clauses = Vec::new();
            // Exclusions alone need something to be taken away from.
            if filters
                .iter()
                .all(|filter| matches!(filter, Filter::Not(_)))
            {
                clauses.push(format!("+{EVERYTHING}"));
            }
            for filter in filters {
                clauses.push(match filter {
                    Filter::Not(inner) => format!("-{}", build(inner)),
                    _ => format!("+{}", build(filter)),
                });
            }
            format!("({})", clauses.join(" "))
        }
        Filter::Or(filters) if filters.is_empty() => NOTHING.to_owned(),
        Filter::Or(filters) => format!(
            "({})",
            filters.iter().map(build).collect::<Vec<_>>().join(" ")
        ),
        Filter::Not(inner) => format!("(+{EVERYTHING} -{})", build(inner)),
        Filter::Terms(terms) => any_of("terms", terms.iter()),
        Filter::Range { from, to } => {
            format!("terms:[\"{}\" TO \"{}\"}}^=0", escape(from), escape(to))
        }
        Filter::Phrase(words) => in_words(format!("\"{}\"", escape(&words.join(" ")))),
        Filter::Near {
            first,
            second,
            slop,
        } => in_words(format!("\"{} {}\"~{slop}", escape(first), escape(second))),
        Filter::WordPrefix(prefix) => in_words(format!("{}*", escape(prefix))),
    }
}

pub(super) fn sort(order: &Order) -> String {
    match order {
        Order::Relevance => "score desc, id asc".to_owned(),
        Order::Newest => "id desc".to_owned(),
        Order::Field(sort) => {
            format!(
                "{} {}, id asc",
                sort_field(&sort.column.prefix),
                if sort.descending { "desc" } else { "asc" }
            )
        }
    }
}

/// What follows a position in an order. Solr's own cursor can only go on from the end of a page.
pub(super) fn after(order: &Order, position: &Position) -> String {
    let later_id = format!("id:{{\"{}\" TO *]", position.id);
    match order {
        Order::Newest => format!("id:[* TO \"{}\"}}", position.id),
        Order::Relevance => {
            let scores =
                |bounds: &str| format!("{{!frange u={} {bounds} v='query($q)'}}", score(position));
            format!(
                "({} (+{} +{later_id}))",
                scores("incu=false"),
                scores("incu=true")
            )
        }
        Order::Field(sort) => {
            let field = sort_field(&sort.column.prefix);
            let Some(key) = position.key.as_deref().map(escape) else {
                return format!("(+{later_id} -{field}:*)");
            };
            let beyond = if sort.descending {
                format!("[* TO \"{key}\"}}")
            } else {
                format!("{{\"{key}\" TO *]")
            };
            format!("({field}:{beyond} (+{field}:\"{key}\" +{later_id}) (*:* -{field}:*))")
        }
    }
}
