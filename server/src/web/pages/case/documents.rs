//! A case's main page: the table of its documents, beside its folders.

use askama::Template;
use casestore_core::CaseStatus;
use serde::Deserialize;

use super::{
    heading::Heading,
    rows::{RowSource, Rows},
    statistics::{self, Attribute, Count, Depth, Folder, Statistics},
    view::View,
};
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::CasePath,
        problem::Answer,
    },
    web::forms::groups,
    web::{
        pages::query_syntax::attribute_field,
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::render,
            show::{self, ShowCount, ShowKind, ShowTime},
        },
    },
};

#[derive(Template)]
#[template(path = "case/documents.html")]
struct CasePage {
    frame: Frame,
    heading: Heading,
    view: View,
    statistics: Statistics,
    folders: Vec<Folder>,
    /// The attributes that get a column.
    attributes: Vec<Attribute>,
    rows: Rows,
    /// How many documents the filter takes, if there is one.
    matches: Option<Count>,
    /// The same page with its counts complete, if they are not. The script fetches it.
    whole_link: Option<Link>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Counting {
    counted: Depth,
}

struct Column {
    title: String,
    class: &'static str,
    /// The value of `aria-sort`.
    order: &'static str,
    /// Sorts by this column, or reverses that order.
    link: Link,
}

impl CasePage {
    fn columns(&self) -> Vec<Column> {
        let mut columns = vec![self.column("Name", "", "name")];
        for attribute in &self.attributes {
            let name = attribute.name();
            columns.push(self.column(name, self.class_of(attribute), &attribute_field(name)));
        }
        if self.statistics.bytes > 0 {
            columns.push(self.column("Size", "number wide", "size"));
        }
        columns.push(self.column("Created", "date", "created_at"));
        columns
    }

    fn column(&self, title: &str, class: &'static str, field: &str) -> Column {
        let ascending = field.to_owned();
        // Newest first is the default order, which has no parameter.
        let descending = if field == "created_at" {
            String::new()
        } else {
            format!("-{field}")
        };

        let (order, next_sort) = if self.view.sort == ascending {
            ("ascending", descending)
        } else if self.view.sort == descending {
            ("descending", ascending)
        } else {
            ("none", ascending)
        };
        let next_view = self.view.sorted_by(next_sort);
        Column {
            title: show::heading(title),
            class,
            order,
            link: next_view.apply_to(self.heading.id.link()),
        }
    }

    /// The CSS class of an attribute's column, which depends on whether it shows only numbers.
    fn class_of(&self, attribute: &Attribute) -> &'static str {
        let mut class = "wide";
        for document in &self.rows.documents {
            if let Some(value) = attribute.value_in(document) {
                match value.scalars() {
                    [scalar] if scalar.is_number() => class = "number wide",
                    _ => return "wide",
                }
            }
        }
        class
    }

    fn is_grid(&self) -> bool {
        let pictures = self
            .rows
            .documents
            .iter()
            .filter(|document| document.kind() == "Image");
        match self.view.layout.as_str() {
            "" => 2 * pictures.count() > self.rows.documents.len(),
            layout => layout == "grid",
        }
    }

    fn layout_link(&self, layout: &str) -> Link {
        self.view
            .at_its_page(self.heading.id.link())
            .without("layout")
            .with("layout", layout)
    }

    fn all_folders_link(&self) -> Link {
        let view = self.view.in_folder(String::new());
        view.apply_to(self.heading.id.link())
    }
}

pub(crate) async fn show(
    caller: Caller,
    mut frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(view): InQuery<View>,
    InQuery(Counting { counted }): InQuery<Counting>,
) -> Answer {
    let mut heading = Heading::read(&caller, path.case, "Documents").await?;
    heading.filter = view.query().trim().to_owned();
    // Links on the page never ask for the slow count.
    frame.here = frame.here.without("counted");
    let statistics = Statistics::collect(&caller, &heading.id, counted).await?;
    let rows = Rows::read(
        &caller,
        &heading.id,
        RowSource::Documents,
        &view,
        view.boundary(),
    )
    .await?;
    let mut matches = None;
    if view.is_filtered() {
        matches =
            Some(statistics::count_matches(&caller, &heading.id, &view, &rows, counted).await?);
    }
    let is_partial = statistics.is_partial || matches.is_some_and(|count| count.is_partial);
    let whole_link = (is_partial && counted == Depth::Newest)
        .then(|| frame.here.clone().with("counted", "whole"));

    let folders = statistics.folder_tree(&heading.id, &view);
    let attributes = statistics.commonest_attributes();
    render(&CasePage {
        frame,
        heading,
        view,
        statistics,
        folders,
        attributes,
        rows,
        matches,
        whole_link,
    })
}
