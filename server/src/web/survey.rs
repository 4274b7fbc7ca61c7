//! What a case's page says of the whole case: its folders, counts and commonest attributes.

use std::{collections::BTreeMap, fmt};

use casestore_core::{CaseId, Content, Error, Result, limits};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use super::{
    case::{Place, View},
    link::Link,
    show::Linked,
};
use crate::extract::Caller;

/// It reads the newest documents, up to this many or this much, so that a huge case opens quickly too.
const MOST_DOCUMENTS: u64 = 20_000;
const MOST_BYTES: usize = 16 * 1024 * 1024;
/// Columns are chosen among this many of each document's attributes, and this many names in all.
const NAMES_A_DOCUMENT: usize = 200;
const MOST_NAMES: usize = 2000;
const DEEPEST: usize = 8;

const ATTRIBUTE_COLUMNS: usize = 3;
const FOLDERS_SHOWN: usize = 200;

#[derive(Default)]
pub(super) struct Survey {
    pub documents: u64,
    pub bytes: u64,
    pub is_partial: bool,
    /// Each folder's path as its parts, with the documents in and under it.
    folders: BTreeMap<Vec<String>, u64>,
    attributes: BTreeMap<String, u64>,
}

pub(super) struct Folder {
    pub name: String,
    pub depth: usize,
    pub count: u64,
    pub is_current: bool,
    pub link: Link,
}

/// All that the survey needs of a document.
#[derive(Deserialize)]
struct Outline {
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
            while names.len() < NAMES_A_DOCUMENT {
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

impl Survey {
    pub async fn take(caller: &Caller, case: &CaseId) -> Result<Self> {
        let mut survey = Self::default();
        let mut request = View::default().request(Place::default(), limits::PAGE_ITEMS);
        let mut bytes_read = 0;
        loop {
            let listing = caller
                .repository
                .list(&caller.actor, case, &request)
                .await?;
            for json in listing.each_json() {
                bytes_read += json.len();
                let damaged =
                    |cause| Error::damaged("a stored record is damaged").caused_by(&cause);
                survey.add(serde_json::from_slice(json).map_err(damaged)?);
            }
            survey.is_partial = listing.next.is_some();
            request.cursor = listing.next;
            if !survey.is_partial || survey.documents >= MOST_DOCUMENTS || bytes_read >= MOST_BYTES
            {
                return Ok(survey);
            }
        }
    }

    fn add(&mut self, document: Outline) {
        self.documents += 1;
        self.bytes += document.content.map_or(0, |content| content.size);
        let parts = document.folder.iter().flat_map(|folder| folder.split('/'));
        let parts: Vec<String> = parts.take(DEEPEST).map(str::to_owned).collect();
        (1..=parts.len())
            .for_each(|depth| *self.folders.entry(parts[..depth].to_vec()).or_default() += 1);
        for name in document.attributes {
            if self.attributes.len() < MOST_NAMES || self.attributes.contains_key(&name) {
                *self.attributes.entry(name).or_default() += 1;
            }
        }
    }

    pub fn commonest_attributes(&self) -> Vec<String> {
        let mut names: Vec<_> = self.attributes.iter().collect();
        names.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        names
            .into_iter()
            .take(ATTRIBUTE_COLUMNS)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The tree, opened along the path to the current folder.
    pub fn tree(&self, case: &CaseId, view: &View) -> Vec<Folder> {
        let open: Vec<String> = view.folder.split('/').map(str::to_owned).collect();
        let folder = |(path, count): (&Vec<String>, &u64)| {
            let (name, above) = path
                .split_last()
                .filter(|(_, above)| open.starts_with(above))?;
            let link = View {
                folder: path.join("/"),
                ..view.clone()
            }
            .at(case.link());
            Some(Folder {
                name: name.clone(),
                depth: above.len().min(4),
                count: *count,
                is_current: *path == open,
                link,
            })
        };
        self.folders
            .iter()
            .filter_map(folder)
            .take(FOLDERS_SHOWN)
            .collect()
    }
}
