//! What a case's page says of the whole case: its folders, counts and commonest attributes.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use casestore_core::{
    AttributeValue, CaseId, Content, Document, Error, Result, limits, query::natural_key,
};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use super::{
    rows::Rows,
    view::{PageBoundary, View},
};
use crate::{
    http::extract::Caller,
    web::render::link::{Link, Linked},
};

/// A page is first sent with the figures of this many documents, so that a huge case opens as quickly as a small one.
const NEWEST_DOCUMENTS: usize = 200;
/// Even the whole figures stop at these limits.
const MAX_DOCUMENTS: u64 = 20_000;
const MAX_BYTES: usize = 16 * 1024 * 1024;
/// Columns are chosen among this many of each document's attributes, and this many names in all.
const MAX_NAMES_PER_DOCUMENT: usize = 200;
const MAX_NAMES: usize = 2000;
const MAX_FOLDER_DEPTH: usize = 8;

const ATTRIBUTE_COLUMNS: usize = 8;
const FOLDERS_SHOWN: usize = 200;
/// The style sheet indents a folder no further than this.
const MAX_INDENT: usize = 4;

/// How much of a case is read for its figures.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Depth {
    #[default]
    Newest,
    Whole,
}

#[derive(Clone, Copy)]
pub(super) struct Count {
    pub documents: u64,
    /// There are more.
    pub is_partial: bool,
}

#[derive(Default)]
pub(super) struct Statistics {
    pub documents: u64,
    pub bytes: u64,
    pub is_partial: bool,
    /// By the parts of each folder's path in lower case, as a filter takes them: its name, and the documents in and under it.
    folders: BTreeMap<Vec<String>, (String, u64)>,
    /// How many documents have each attribute.
    attributes: BTreeMap<String, u64>,
}

/// An attribute, whose name a filter and a sort take in any letter case.
#[derive(Default)]
pub(super) struct Attribute {
    spellings: Vec<String>,
    documents: u64,
}

impl Attribute {
    pub fn name(&self) -> &str {
        self.spellings.first().map_or("", String::as_str)
    }

    pub fn value_in<'a>(&self, document: &'a Document) -> Option<&'a AttributeValue> {
        let mut spellings = self.spellings.iter();
        spellings.find_map(|name| document.attributes.get(name.as_str()))
    }
}

pub(super) struct Folder {
    pub name: String,
    pub depth: usize,
    pub count: u64,
    pub is_current: bool,
    pub link: Link,
}

/// All that the statistics need of a document.
#[derive(Deserialize)]
struct DocumentOutline {
    folder: Option<String>,
    content: Option<Content>,
    #[serde(deserialize_with = "first_names")]
    attributes: Vec<String>,
}

fn first_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct Names;

    impl<'de> Visitor<'de> for Names {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("attributes")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut names = Vec::new();
            while names.len() < MAX_NAMES_PER_DOCUMENT {
                let Some((name, IgnoredAny)) = map.next_entry()? else {
                    return Ok(names);
                };
                names.push(name);
            }
            while map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
            Ok(names)
        }
    }

    deserializer.deserialize_map(Names)
}

/// How many documents a view's filter takes. `rows` are those of its page.
pub(super) async fn count_matches(
    caller: &Caller,
    case: &CaseId,
    view: &View,
    rows: &Rows,
    depth: Depth,
) -> Result<Count> {
    let mut count = Count {
        documents: rows.documents.len() as u64,
        is_partial: rows.previous.is_some() || rows.next.is_some(),
    };
    if !count.is_partial || depth == Depth::Newest {
        return Ok(count);
    }
    // With no sort, each page goes on where the last one ended.
    let mut request = view
        .sorted_by(String::new())
        .request(PageBoundary::default(), limits::PAGE_ITEMS);
    count.documents = 0;
    while count.is_partial && count.documents < MAX_DOCUMENTS {
        let listing = caller
            .repository
            .list(&caller.actor, case, &request)
            .await?;
        count.documents += listing.each_json().count() as u64;
        count.is_partial = listing.next.is_some();
        request.cursor = listing.next;
    }
    Ok(count)
}

impl Statistics {
    pub async fn collect(caller: &Caller, case: &CaseId, depth: Depth) -> Result<Self> {
        let Caller { actor, repository } = caller;
        let mut statistics = Self::default();
        let limit = match depth {
            Depth::Newest => NEWEST_DOCUMENTS,
            Depth::Whole => limits::PAGE_ITEMS,
        };
        let mut request = View::default().request(PageBoundary::default(), limit);
        let mut bytes_read = 0;

        loop {
            let listing = repository.list(actor, case, &request).await?;
            for json in listing.each_json() {
                bytes_read += json.len();
                let document = serde_json::from_slice(json).map_err(|cause| {
                    Error::damaged("a stored record is damaged").caused_by(&cause)
                })?;
                statistics.add(document);
            }

            statistics.is_partial = listing.next.is_some();
            let is_at_limit = statistics.documents >= MAX_DOCUMENTS || bytes_read >= MAX_BYTES;
            if !statistics.is_partial || is_at_limit || depth == Depth::Newest {
                return Ok(statistics);
            }
            request.cursor = listing.next;
        }
    }

    fn add(&mut self, document: DocumentOutline) {
        self.documents += 1;
        self.bytes += document.content.map_or(0, |content| content.size);

        if let Some(folder) = &document.folder {
            let mut path = Vec::new();
            for part in folder.split('/').take(MAX_FOLDER_DEPTH) {
                path.push(part.to_lowercase());
                self.folders
                    .entry(path.clone())
                    .or_insert_with(|| (part.to_owned(), 0))
                    .1 += 1;
            }
        }

        for name in document.attributes {
            if self.attributes.len() < MAX_NAMES || self.attributes.contains_key(&name) {
                *self.attributes.entry(name).or_default() += 1;
            }
        }
    }

    pub fn commonest_attributes(&self) -> Vec<Attribute> {
        let mut by_name = BTreeMap::<String, Attribute>::new();
        for (name, documents) in &self.attributes {
            let attribute = by_name.entry(name.to_lowercase()).or_default();
            attribute.spellings.push(name.clone());
            attribute.documents += documents;
        }
        let mut commonest: Vec<_> = by_name.into_values().collect();
        commonest.sort_by_key(|attribute| Reverse(attribute.documents));
        commonest.truncate(ATTRIBUTE_COLUMNS);
        commonest
    }

    fn spelling_of(&self, path: &[String]) -> String {
        let parts = (1..=path.len()).filter_map(|length| self.folders.get(&path[..length]));
        parts
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join("/")
    }

    /// The folder tree, opened along the path to the current folder.
    pub fn folder_tree(&self, case: &CaseId, view: &View) -> Vec<Folder> {
        let current: Vec<String> = view.folder.split('/').map(str::to_lowercase).collect();
        let mut tree = Vec::new();
        let mut folders = Vec::from_iter(&self.folders);
        folders.sort_by_cached_key(|(path, _)| {
            Vec::from_iter(path.iter().map(|name| (natural_key(name), name)))
        });
        for (path, (name, count)) in folders {
            let Some((_, parent)) = path.split_last() else {
                continue;
            };
            if !current.starts_with(parent) {
                continue;
            }

            tree.push(Folder {
                name: name.clone(),
                depth: parent.len().min(MAX_INDENT),
                count: *count,
                is_current: *path == current,
                link: view.in_folder(self.spelling_of(path)).apply_to(case.link()),
            });
            if tree.len() == FOLDERS_SHOWN {
                break;
            }
        }
        tree
    }
}
