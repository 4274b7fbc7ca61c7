//! A case as terms, words and column values: in an entry of its own, and in those of its documents.

use super::{
    Field, Filter, Searchable,
    builder::Builder,
    case_id_parts,
    field::{IN_CASE, IN_DOCUMENT},
    terms::{self, Type},
    text::field_words,
};
use crate::{Case, CaseIds, CaseStatus, Record};

/// Marks a case's own entry. No field's terms begin so, and so no query can name it.
const IS_CASE: &str = "%case";

impl Searchable {
    /// All that a query about cases can see of one.
    pub fn of_case(case: &Case, case_ids: CaseIds) -> Self {
        let mut builder = Builder::new(case_ids);
        builder.text(&Field::built_in("case"), case.case.as_str());
        builder.case_fields(case, IN_CASE, |_| true);

        let searchable = &mut builder.searchable;
        searchable.add_term(IS_CASE);
        for term in case_id_parts::terms(case.case.as_str()) {
            searchable.add_term(&term);
        }
        searchable.add_words(case.case.as_str());
        searchable.add_words(case.title.as_deref().unwrap_or_default());
        for scalar in case.attributes.values().flat_map(|value| value.scalars()) {
            searchable.add_words(scalar.as_str());
        }
        builder.finish()
    }

    /// Like [`Self::of_record`], with what the document has from its case. `wanted` is asked about the
    /// case's attributes too.
    pub fn of_record_in(
        record: &Record,
        case: Option<&Case>,
        case_ids: CaseIds,
        wanted: impl Fn(&Field) -> bool,
    ) -> Self {
        let mut builder = Builder::new(case_ids);
        builder.document(&record.document, case, &wanted);
        builder.text_status(record);
        if let Some(case) = case {
            builder.case_fields(case, IN_DOCUMENT, wanted);
        }
        builder.finish()
    }

    /// What all the documents of a case have in common.
    pub(crate) fn shared_in(case: &Case, case_ids: CaseIds) -> Self {
        let mut builder = Builder::new(case_ids);
        builder.text(&Field::built_in("case"), case.case.as_str());
        builder.case_fields(case, IN_DOCUMENT, |_| true);
        builder.finish()
    }
}

impl Filter {
    /// Narrows a query to the entries of cases, which lie in an index among those of documents.
    #[must_use]
    pub fn among_cases(self) -> Self {
        self.and(Self::Terms(vec![IS_CASE.to_owned()]))
    }

    /// Narrows a query to the entries of documents.
    #[must_use]
    pub fn among_documents(self) -> Self {
        self.and(Self::Not(Self::Terms(vec![IS_CASE.to_owned()]).into()))
    }

    /// The documents that have one of these external IDs, in any letter case.
    pub fn any_external_id<'a>(ids: impl Iterator<Item = &'a str>, case_ids: CaseIds) -> Self {
        let field = Field::built_in("external_id");
        let term = |id| terms::term(&field, Type::Text, &terms::text_key(&field, id, case_ids));
        Self::Terms(ids.map(term).collect())
    }

    /// Narrows a query to the cases whose IDs begin so.
    #[must_use]
    pub fn with_case_prefix(self, prefix: &str, case_ids: CaseIds) -> Self {
        let field = Field::built_in("case");
        match terms::text_prefix(&field, prefix, case_ids).as_str() {
            "" => self,
            key => self.and(Self::prefix(terms::term(&field, Type::Text, key))),
        }
    }
}

impl Builder {
    fn case_fields(&mut self, case: &Case, place: &str, wanted: impl Fn(&Field) -> bool) {
        let field = |name| Field::of_case(place, name);
        if let Some(title) = &case.title {
            let field = field("title");
            self.text(&field, title);
            field_words::add(&mut self.searchable, &field, title);
        }
        let status = match case.status {
            CaseStatus::Open => "open",
            CaseStatus::Closed => "closed",
        };
        self.text(&field("status"), status);
        self.time(&field("created_at"), case.created_at);
        if let Some(closed_at) = case.closed_at {
            self.time(&field("closed_at"), closed_at);
        }
        self.protection(field, &case.groups, &case.holds, case.retention_end());

        for (name, value) in &case.attributes {
            if wanted(&Field::attribute(name)) {
                let field = Field::attribute_of_case(place, name);
                for scalar in value.scalars() {
                    self.scalar(&field, scalar);
                }
            }
        }
    }
}
