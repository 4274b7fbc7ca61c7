//! The headings that mean something to casestore, in each kind of manifest.

use heck::ToSnakeCase;

/// What a manifest's rows are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Documents,
    /// Documents, whose headings such as `groups` and `hold` are their rules, and not attributes.
    GovernedDocuments,
    Cases,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Known {
    Case,
    File,
    Name,
    Folder,
    ExternalId,
    CreatedAt,
    CreatedBy,
    Sha256,
    Version,
    Title,
    Status,
    ClosedAt,
    Groups,
    RetainUntil,
    RetainAfterClose,
    Hold,
    Comment,
    ModifiedAt,
    ModifiedBy,
    TextFile,
    // The rest are written by an export or in a reject file.
    Id,
    MediaType,
    /// Only a file of cases has it.
    RowKind,
    Line,
    Reason,
    Occurrence,
    Rest,
}

type Table = [(Known, &'static str)];

const OF_DOCUMENTS: &Table = &[
    (Known::Case, "case"),
    (Known::File, "file"),
    (Known::Name, "name"),
    (Known::Folder, "folder"),
    (Known::ExternalId, "external_id"),
    (Known::CreatedAt, "created_at"),
    (Known::CreatedBy, "created_by"),
    (Known::Sha256, "sha256"),
    (Known::Version, "version"),
    (Known::Id, "casestore_id"),
    (Known::MediaType, "casestore_media_type"),
    // What casestore writes needs no flag to be read back.
    (Known::Groups, "casestore_groups"),
    (Known::RetainUntil, "casestore_retain_until"),
    (Known::RetainAfterClose, "casestore_retain_after_close"),
    (Known::Hold, "casestore_hold"),
    (Known::Comment, "casestore_comment"),
    (Known::ModifiedAt, "casestore_modified_at"),
    (Known::ModifiedBy, "casestore_modified_by"),
    (Known::TextFile, "casestore_text_file"),
];

const OF_CASES: &Table = &[
    (Known::Case, "case"),
    (Known::Title, "title"),
    (Known::Status, "status"),
    (Known::CreatedAt, "created_at"),
    (Known::ClosedAt, "closed_at"),
];

/// Of cases, and of documents with `--governance`. The first heading of each is the one that is written.
const RULES: &Table = &[
    (Known::Groups, "groups"),
    (Known::Groups, "access_groups"),
    (Known::RetainUntil, "retain_until"),
    (Known::RetainAfterClose, "retain_after_close"),
    (Known::Hold, "hold"),
    (Known::Hold, "holds"),
    (Known::Hold, "on_hold"),
    (Known::Hold, "legal_hold"),
    (Known::Hold, "legal_holds"),
    (Known::Hold, "litigation_hold"),
];

const LAST_CHANGE: &Table = &[
    (Known::Comment, "comment"),
    (Known::ModifiedAt, "modified_at"),
    (Known::ModifiedBy, "modified_by"),
];

const OF_ANY: &Table = &[
    (Known::RowKind, "casestore_kind"),
    (Known::Line, "casestore_line"),
    (Known::Reason, "casestore_reason"),
    (Known::Occurrence, "casestore_occurrence"),
    (Known::Rest, "casestore_rest"),
];

/// Words by which a heading could mean a rule, with the column that it would stand for. The first that fits counts.
const WORDS_OF_RULES: [(&[&str], Known); 5] = [
    (&["hold", "holds"], Known::Hold),
    (&["group", "groups", "acl"], Known::Groups),
    (
        &["retentionperiod", "retentionyears"],
        Known::RetainAfterClose,
    ),
    (&["retention", "retain", "retained"], Known::RetainUntil),
    (&["closed", "closedate", "closing"], Known::ClosedAt),
];

/// `External ID`, `external_id` and `ExternalId` are one heading.
pub(crate) fn is_same(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars()
            .filter(|c| !c.is_whitespace() && !"_-\u{FEFF}\u{200B}".contains(*c))
            .flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// The known column that a heading may have been meant as.
pub(crate) fn resembled_rule(heading: &str) -> Option<Known> {
    // `Legal Hold?`, `LEGAL_HOLD` and `LegalHold` have the same words.
    let snake_case = heading.to_snake_case();
    let is_in_heading = |word: &&str| {
        is_same(word, heading)
            || snake_case
                .split(|c: char| !c.is_alphabetic())
                .any(|part| part == *word)
    };
    let (_, rule) = WORDS_OF_RULES
        .iter()
        .find(|(words, _)| words.iter().any(is_in_heading))?;
    Some(*rule)
}

impl Kind {
    fn headings(self) -> impl Iterator<Item = &'static (Known, &'static str)> {
        let tables: &[&Table] = match self {
            Self::Documents => &[OF_DOCUMENTS, OF_ANY],
            Self::GovernedDocuments => &[OF_DOCUMENTS, OF_ANY, RULES, LAST_CHANGE],
            Self::Cases => &[OF_CASES, RULES, OF_ANY],
        };
        tables.iter().copied().flatten()
    }

    pub fn find(self, heading: &str) -> Option<Known> {
        let (known, _) = self.headings().find(|(_, name)| is_same(name, heading))?;
        Some(*known)
    }

    /// The heading that casestore writes for a column.
    pub fn heading(self, wanted: Known) -> &'static str {
        let found = self.headings().find(|(known, _)| *known == wanted);
        found.map_or("", |(_, heading)| heading)
    }

    /// Whether a heading is known only because of `--governance`.
    pub fn needs_governance(heading: &str) -> bool {
        Self::GovernedDocuments.find(heading).is_some() && Self::Documents.find(heading).is_none()
    }
}

impl Known {
    pub fn is_date(self) -> bool {
        matches!(
            self,
            Self::CreatedAt | Self::ClosedAt | Self::RetainUntil | Self::ModifiedAt
        )
    }

    /// As a message names it.
    pub fn name(self) -> &'static str {
        let heading = match Kind::Documents.heading(self) {
            "" => Kind::Cases.heading(self),
            heading => heading,
        };
        heading.trim_start_matches("casestore_")
    }
}
