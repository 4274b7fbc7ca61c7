//! A case's main page: the table of its documents, beside its folders.

use askama::Template;
use casestore_core::CaseStatus;

use super::{
    heading::Heading,
    rows::{RowSource, Rows},
    statistics::{Folder, Statistics},
    view::{PageBoundary, View},
};
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::CasePath,
        problem::Answer,
    },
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
    attributes: Vec<String>,
    rows: Rows,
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
        for name in &self.attributes {
            columns.push(self.column(name, self.class_of(name), &attribute_field(name)));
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
    fn class_of(&self, attribute: &str) -> &'static str {
        let mut class = "wide";
        for document in &self.rows.documents {
            if let Some(value) = document.attributes.get(attribute) {
                match value.scalars() {
                    [scalar] if scalar.is_number() => class = "number wide",
                    _ => return "wide",
                }
            }
        }
        class
    }

    fn own_link(&self) -> Link {
        self.view.apply_to(self.heading.id.link())
    }

    fn all_folders_link(&self) -> Link {
        let view = self.view.in_folder(String::new());
        view.apply_to(self.heading.id.link())
    }
}

pub(crate) async fn show(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(view): InQuery<View>,
    InQuery(boundary): InQuery<PageBoundary>,
) -> Answer {
    let heading = Heading::read(&caller, path.case, "Documents").await?;
    let statistics = Statistics::collect(&caller, &heading.id).await?;
    let rows = Rows::read(&caller, &heading.id, RowSource::Documents, &view, boundary).await?;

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
    })
}
