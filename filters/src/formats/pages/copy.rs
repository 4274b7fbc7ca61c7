//! Copying pages from one PDF into another, with what they draw and nothing else.
//!
//! Pages often share one list of resources. Copied whole, it would bring the pictures of pages that were left out.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

use hayro_syntax::page::Page;
use lopdf::{Dictionary, Document, Object, ObjectId, Stream, dictionary};
use percent_encoding::percent_decode;

use crate::formats::pdf;

/// What a picture or a form may carry beside what it shows.
const LEFT_OUT: [&[u8]; 4] = [b"Metadata", b"PieceInfo", b"AF", b"Alternates"];
/// Instructions do not name these.
const DEFAULT_COLOUR_SPACES: [&[u8]; 3] = [b"DefaultGray", b"DefaultRGB", b"DefaultCMYK"];

type Names = HashSet<Vec<u8>>;

pub(super) struct Copier {
    source: Document,
    pages: BTreeMap<u32, ObjectId>,
    /// From the source's IDs to those of their copies, so that pages share their fonts.
    copied: HashMap<ObjectId, ObjectId>,
}

impl Copier {
    /// `None` if the file's pages might look different in another.
    pub fn open(path: &Path, page_count: usize) -> Option<Self> {
        let source = Document::load(path).ok()?;
        let pages = source.get_pages();
        // Layers that are turned off would show.
        let has_layers = source.catalog().ok()?.has(b"OCProperties");
        (pages.len() == page_count && !has_layers && !source.is_encrypted()).then(|| Self {
            source,
            pages,
            copied: HashMap::new(),
        })
    }

    /// Adds a page to `target` as an upright form. `None` if it is damaged, shows annotations or a form's fields, or
    /// would bring along what lies beyond its edges.
    pub fn copy(
        &mut self,
        number: u32,
        geometry: &Page<'_>,
        target: &mut Document,
    ) -> Option<ObjectId> {
        let id = *self.pages.get(&number)?;
        let page = self.source.get_dictionary(id).ok()?.clone();
        if self.shows_annotations(&page) || pdf::overflows(geometry) {
            return None;
        }
        let mut content = Vec::new();
        for part in self.source.get_page_contents(id) {
            content.extend(
                self.source
                    .get_object(part)
                    .ok()?
                    .as_stream()
                    .ok()?
                    .get_plain_content()
                    .ok()?,
            );
            content.push(b'\n');
        }

        let frame = geometry.intersected_crop_box();
        let numbers = |numbers: &[f64]| {
            numbers
                .iter()
                .map(|number| Object::Real(*number))
                .collect::<Vec<_>>()
        };
        let mut form = dictionary! {
            "Type" => "XObject",
            "Subtype" => "Form",
            "BBox" => numbers(&[frame.x0, frame.y0, frame.x1, frame.y1]),
            "Matrix" => numbers(&geometry.initial_transform(false).as_coeffs()),
            "Resources" => self.inherited_resources(&page).unwrap_or_else(|| Dictionary::new().into()),
        };
        if let Ok(group) = page.get(b"Group") {
            form.set("Group", group.clone());
        }
        let newest_before = target.max_id;
        let form = self.copy_of(&Stream::new(form, content).into(), target);
        if form.is_none() {
            // Some of the newer copies were never finished.
            self.copied
                .retain(|_, (number, _)| *number <= newest_before);
        }
        Some(target.add_object(form?))
    }

    fn shows_annotations(&self, page: &Dictionary) -> bool {
        let annotations = page
            .get_deref(b"Annots", &self.source)
            .and_then(Object::as_array);
        let is_link = |annotation| {
            self.dictionary(annotation)
                .is_some_and(|it| has_subtype(it, b"Link"))
        };
        annotations.is_ok_and(|annotations| !annotations.iter().all(is_link))
    }

    fn inherited_resources(&self, page: &Dictionary) -> Option<Object> {
        const DEEPEST_TREE: usize = 100;
        let ancestors = std::iter::successors(Some(page), |node| {
            self.dictionary(node.get(b"Parent").ok()?)
        });
        ancestors
            .take(DEEPEST_TREE)
            .find_map(|node| node.get(b"Resources").ok())
            .cloned()
    }

    fn dictionary<'a>(&'a self, object: &'a Object) -> Option<&'a Dictionary> {
        self.source.dereference(object).ok()?.1.as_dict().ok()
    }

    fn stream<'a>(&'a self, object: &'a Object) -> Option<&'a Stream> {
        self.source.dereference(object).ok()?.1.as_stream().ok()
    }

    fn copy_of(&mut self, object: &Object, target: &mut Document) -> Option<Object> {
        Some(match object {
            Object::Reference(id) => {
                if let Some(copy) = self.copied.get(id) {
                    return Some((*copy).into());
                }
                let copy = target.new_object_id();
                self.copied.insert(*id, copy);
                let original = self.source.get_object(*id).ok()?.clone();
                let object = self.copy_of(&original, target)?;
                target.set_object(copy, object);
                copy.into()
            }
            Object::Array(items) => {
                let items = items.iter().map(|item| self.copy_of(item, target));
                Object::Array(items.collect::<Option<_>>()?)
            }
            Object::Dictionary(entries) => self.copy_of_entries(entries, None, target)?.into(),
            Object::Stream(stream) => {
                let entries = self.copy_of_entries(&stream.dict, Some(stream), target)?;
                Stream::new(entries, stream.content.clone()).into()
            }
            plain => plain.clone(),
        })
    }

    fn copy_of_entries(
        &mut self,
        entries: &Dictionary,
        stream: Option<&Stream>,
        target: &mut Document,
    ) -> Option<Dictionary> {
        let mut copy = Dictionary::new();
        for (key, value) in entries {
            if key == b"Resources" {
                let used = self.used_resources(value, self.instructions(entries, stream)?)?;
                copy.set(key.clone(), self.copy_of(&used.into(), target)?);
            } else if stream.is_none() || !(LEFT_OUT.contains(&key.as_slice()) || key == b"Length")
            {
                copy.set(key.clone(), self.copy_of(value, target)?);
            }
        }
        // A page must never come along, whatever refers to it.
        (!copy.has_type(b"Page") && !copy.has_type(b"Pages")).then_some(copy)
    }

    /// Those of a form or a pattern, or of all the letters of a font that draws its own.
    fn instructions(&self, entries: &Dictionary, stream: Option<&Stream>) -> Option<Vec<Vec<u8>>> {
        if let Some(stream) = stream {
            return Some(vec![stream.get_plain_content().ok()?]);
        }
        let letters = self.dictionary(entries.get(b"CharProcs").ok()?)?;
        letters
            .iter()
            .map(|(_, letter)| self.stream(letter)?.get_plain_content().ok())
            .collect()
    }

    fn used_resources(
        &self,
        resources: &Object,
        mut instructions: Vec<Vec<u8>>,
    ) -> Option<Dictionary> {
        let resources = self.dictionary(resources)?;
        let forms = resources
            .get(b"XObject")
            .ok()
            .and_then(|it| self.dictionary(it));
        let mut names: Names = DEFAULT_COLOUR_SPACES.map(<[u8]>::to_vec).into();
        while let Some(content) = instructions.pop() {
            for name in names_in(&content) {
                let form = forms.and_then(|forms| self.stream(forms.get(&name).ok()?));
                // A form with no resources of its own uses these.
                let borrower = form.filter(|form| {
                    has_subtype(&form.dict, b"Form") && !form.dict.has(b"Resources")
                });
                if names.insert(name)
                    && let Some(form) = borrower
                {
                    instructions.push(form.get_plain_content().ok()?);
                }
            }
        }

        let mut used = Dictionary::new();
        for (kind, members) in resources {
            let members = self.dictionary(members).into_iter().flatten();
            let named = members.filter(|(name, _)| names.contains(*name));
            used.set(
                kind.clone(),
                Dictionary::from_iter(named.map(|(name, member)| (name.clone(), member.clone()))),
            );
        }
        used.remove(b"ProcSet");
        Some(used)
    }
}

fn has_subtype(entries: &Dictionary, subtype: &[u8]) -> bool {
    entries
        .get(b"Subtype")
        .and_then(Object::as_name)
        .is_ok_and(|name| name == subtype)
}

/// Every `/Name` in some instructions, and perhaps a few more from inside strings and pictures.
fn names_in(content: &[u8]) -> Names {
    let ends_name = |byte: &u8| byte.is_ascii_whitespace() || b"\0()<>[]{}%".contains(byte);
    let mut names = Names::new();
    for rest in content.split(|byte| *byte == b'/').skip(1) {
        let written = rest.split(ends_name).next().unwrap_or_default();
        // A name escapes bytes as a URL does, with another sign.
        let escaped: Vec<u8> = written
            .iter()
            .map(|byte| if *byte == b'#' { b'%' } else { *byte })
            .collect();
        names.insert(percent_decode(&escaped).collect());
    }
    names
}
