//! The fields that also match by their words: a case's title, and a message's subject, senders and recipients.

use super::word_forms::{self, FORM_TERMS};
use crate::{
    query::{
        Field, Filter, Languages, Searchable,
        terms::{self, Type},
    },
    words,
};

/// The longest name that DNS allows.
const DOMAIN_BYTES: usize = 253;

/// A title's words are stored as if each were a whole value.
fn word_type(field: &Field) -> Type {
    if field.is("title") {
        Type::Text
    } else {
        Type::Word
    }
}

/// Adds the words of one value, if its field matches by them.
pub(in crate::query) fn add(document: &mut Searchable, field: &Field, value: &str) {
    if !field.has_words() {
        return;
    }
    let value = words::normalize(value);
    words::for_each(&value, |word| {
        document.add_field_term(field, word_type(field), word.text);
        let spelling = value[word.span].to_owned();
        document.field_words.push((field.clone(), spelling));
    });

    if field.has_addresses()
        && let Some((_, domain)) = value.rsplit_once('@')
        && domain.len() <= DOMAIN_BYTES
    {
        // `@mail.example.com`, then `.example.com` and `.com`.
        let domain = format!("@{}", domain_key(domain));
        for (start, _) in domain.match_indices(['@', '.']) {
            document.add_field_term(field, Type::Word, &domain[start..]);
        }
    }
}

fn domain_key(domain: &str) -> String {
    domain.trim().to_lowercase().replace(char::is_control, " ")
}

pub(in crate::query) fn add_forms(document: &mut Searchable, languages: Languages) {
    for (field, spelling) in std::mem::take(&mut document.field_words) {
        for form in word_forms::of(
            &words::fold(&spelling),
            &spelling,
            languages_of(&field, languages),
        ) {
            document.add_field_term(&field, Type::Word, &[FORM_TERMS, &form].concat());
        }
    }
}

/// People's names have other spellings, but no plurals.
fn languages_of(field: &Field, languages: Languages) -> Languages {
    if field.has_addresses() {
        Languages::NONE
    } else {
        languages
    }
}

/// The documents whose field has each of these words or, given languages, another form of it.
pub(in crate::query) fn filter(
    field: &Field,
    words: &[(String, String)],
    languages: Option<Languages>,
) -> Filter {
    let exact = |word: &str| terms::term(field, word_type(field), word);
    let form = |form: &str| terms::term(field, Type::Word, &[FORM_TERMS, form].concat());
    let mut each = Vec::new();
    for (word, spelling) in words {
        let mut wanted = Vec::new();
        if let Some(languages) = languages {
            wanted.push(form(word));
            for other in word_forms::of(word, spelling, languages_of(field, languages)) {
                wanted.extend([form(&other), exact(&other)]);
            }
        }
        wanted.push(exact(word));
        each.push(Filter::Terms(wanted));
    }
    Filter::all(each)
}

/// The documents whose field has a word that begins so.
pub(in crate::query) fn prefix_filter(field: &Field, start: &str) -> Filter {
    Filter::prefix(terms::term(field, word_type(field), start))
}

/// For `*@example.com` or `@example.com`, the addresses at that domain. `example.com` takes its subdomains too.
pub(in crate::query) fn domain_filter(field: &Field, value: &str) -> Option<Filter> {
    let value = domain_key(value.trim_start_matches('*'));
    let is_domain = |text: &str| text.contains('.') && !text.contains(['@', ' ']);
    let keys = match value.strip_prefix(['@', '.']) {
        Some(domain) if is_domain(domain) => vec![value],
        None if is_domain(&value) => vec![format!("@{value}"), format!(".{value}")],
        _ => return None,
    };
    let term = |key: &String| terms::term(field, Type::Word, key);
    Some(Filter::Terms(keys.iter().map(term).collect()))
}
