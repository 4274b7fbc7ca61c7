//! Access as terms of an entry, and as a filter over them.

use super::{
    Field, Filter, Searchable,
    terms::{self, SEPARATOR, Type},
};
use crate::{CaseIds, CaseKey, DocumentId};

// No field's terms begin so, and so no query can name these.
const CASE_GROUPS: &str = "%c";
const DOCUMENT_GROUPS: &str = "%d";

fn group_terms<'a>(level: &'a str, groups: &'a [String]) -> impl Iterator<Item = String> + 'a {
    groups
        .iter()
        .map(move |group| format!("{level}{SEPARATOR}{group}"))
}

impl Searchable {
    /// An entry that is open to all gets no terms.
    pub fn restrict(&mut self, case_groups: &[String], document_groups: &[String]) {
        for (level, groups) in [
            (CASE_GROUPS, case_groups),
            (DOCUMENT_GROUPS, document_groups),
        ] {
            group_terms(level, groups)
                .chain((!groups.is_empty()).then(|| level.to_owned()))
                .for_each(|term| self.add_term(&term));
        }
    }
}

/// What the store says of cases and documents whose entries may be out of date.
pub(crate) struct Verdicts {
    case_ids: CaseIds,
    /// The terms of those that are hidden, and then of those that are not.
    cases: [Vec<String>; 2],
    documents: [Vec<String>; 2],
}

impl Verdicts {
    pub fn new(case_ids: CaseIds) -> Self {
        Self {
            case_ids,
            cases: Default::default(),
            documents: Default::default(),
        }
    }

    fn term(&self, field: &str, text: &str) -> String {
        let field = Field::built_in(field);
        terms::term(
            &field,
            Type::Text,
            &terms::text_key(&field, text, self.case_ids),
        )
    }

    pub fn case(&mut self, case: &CaseKey, is_visible: bool) {
        let term = self.term("case", case.as_str());
        self.cases[usize::from(is_visible)].push(term);
    }

    pub fn document(&mut self, id: DocumentId, is_visible: bool) {
        let term = self.term("id", &id.to_string());
        self.documents[usize::from(is_visible)].push(term);
    }

    /// A verdict on a document outranks one on its case, which outranks the entry's own terms.
    pub fn filter(self, groups: &[String]) -> Filter {
        let [hidden_cases, visible_cases] = self.cases;
        let [hidden_documents, visible_documents] = self.documents;
        let unless = |terms: Vec<String>, exceptions: Vec<String>| {
            Filter::And(vec![
                Filter::Terms(terms),
                Filter::Not(Filter::Terms(exceptions).into()),
            ])
        };
        let barred = |level: &str, more: Vec<String>| {
            unless(
                vec![level.to_owned()],
                group_terms(level, groups).chain(more).collect(),
            )
        };
        let by_entry = Filter::Or(vec![
            barred(CASE_GROUPS, visible_cases),
            barred(DOCUMENT_GROUPS, Vec::new()),
            Filter::Terms(hidden_cases),
        ]);
        let hidden = Filter::And(vec![
            by_entry,
            Filter::Not(Filter::Terms(visible_documents).into()),
        ]);
        Filter::Not(Filter::Or(vec![hidden, Filter::Terms(hidden_documents)]).into())
    }
}
