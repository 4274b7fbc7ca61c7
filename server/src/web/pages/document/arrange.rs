//! Turning, reordering and dropping a document's pages, and splitting it.

use std::collections::HashSet;

use askama::Template;
use axum::{Extension, extract::State, response::Response};
use casestore_core::{Document, Error, Result, Target};
use casestore_pages::{Arrangement, PageChoice, Source, Split, SplitPart, THUMBNAIL_WIDTH};

use super::seen;
use crate::{
    http::{
        extract::{Caller, InPath},
        params::DocumentPath,
        problem::Answer,
    },
    state::App,
    web::{
        forms::{
            outcome,
            posted::{PostedForm, unknown_action},
        },
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::render,
            show::ShowCount,
        },
    },
};

const TURNS: [(i32, &str); 4] = [
    (0, "As it is"),
    (90, "Turn right"),
    (180, "Upside down"),
    (270, "Turn left"),
];

#[derive(Template)]
#[template(path = "document/arrange.html")]
struct ArrangePage {
    frame: Frame,
    document: Document,
    cards: Vec<Card>,
}

/// What is to become of one page.
#[derive(Default)]
struct Card {
    page: usize,
    rotate: i32,
    is_dropped: bool,
    /// The name of the document that begins here.
    starts: String,
}

impl ArrangePage {
    fn thumbnail(&self, card: &Card) -> Link {
        let page = self.document.link().numbered("pages", card.page);
        page.with("version", self.document.version)
            .with("width", THUMBNAIL_WIDTH)
    }
}

impl Card {
    fn all_in(form: &PostedForm) -> Result<Vec<Self>> {
        let dropped: HashSet<_> = form.all("drop").collect();
        let mut cards = Vec::new();
        for ((page, rotate), starts) in form
            .all("card")
            .zip(form.all("rotate"))
            .zip(form.all("starts"))
        {
            cards.push(Self {
                page: page.parse().map_err(|_| unknown_action())?,
                rotate: rotate.parse().map_err(|_| unknown_action())?,
                is_dropped: dropped.contains(page),
                starts: starts.to_owned(),
            });
        }
        Ok(cards)
    }

    fn choice(&self) -> Option<PageChoice> {
        let mut choice = PageChoice::default();
        choice.pages = self.page.to_string();
        choice.rotate = self.rotate;
        (!self.is_dropped).then_some(choice)
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let document = seen::document(&caller, &path.case, path.id).await?;
    let source = Source::from(
        repository
            .download(actor, &path.case, path.id, Some(document.version))
            .await?,
    );
    let count = app.pages().list(actor, &source, "").await?.count;

    let mut cards = Card::all_in(&frame.unsaved)?;
    // What was chosen for the pages of another version means nothing for these.
    if frame.unsaved.number("version")? != Some(document.version) {
        cards = (1..=count)
            .map(|page| Card {
                page,
                ..Card::default()
            })
            .collect();
    }
    render(&ArrangePage {
        frame,
        document,
        cards,
    })
}

pub(crate) async fn act(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    seen::document(&caller, &path.case, path.id).await?;
    let target = Target::new(&path.case, path.id).at_revision(form.revision());
    let cards = Card::all_in(&form)?;
    let result = match form.action() {
        "split" => split(&app, &caller, target, &cards).await,
        "arrange" => arrange(&app, &caller, target, &cards).await,
        _ => Err(unknown_action()),
    };
    Ok(seen::explained(&caller, &path.case, path.id, result).await?)
}

async fn arrange(
    app: &App,
    caller: &Caller,
    target: Target<'_>,
    cards: &[Card],
) -> Result<Response> {
    if cards.iter().any(|card| !card.starts.is_empty()) {
        return Err(Error::invalid(
            "you have named new documents; choose “Split into documents”, or empty those names",
        ));
    }
    let is_as_it_was =
        |(card, page): (&Card, usize)| card.page == page && card.rotate == 0 && !card.is_dropped;
    if cards.iter().zip(1..).all(is_as_it_was) {
        return Err(Error::invalid(
            "no page is turned, moved or dropped, so there is nothing to save",
        ));
    }
    let mut arrangement = Arrangement::default();
    arrangement.items = cards.iter().filter_map(Card::choice).collect();
    let document = app
        .pages()
        .arrange(&caller.actor, target, &arrangement)
        .await?;
    Ok(outcome::succeeded(
        &document.link(),
        &format!("saved as version {}", document.version),
    ))
}

async fn split(app: &App, caller: &Caller, target: Target<'_>, cards: &[Card]) -> Result<Response> {
    let mut split = Split::default();
    for card in cards {
        if !card.starts.is_empty() {
            let mut part = SplitPart::default();
            part.name.clone_from(&card.starts);
            split.parts.push(part);
        }
        match split.parts.last_mut() {
            Some(part) => part.items.extend(card.choice()),
            None if card.is_dropped => {}
            None => {
                return Err(Error::invalid(format!(
                    "page {} is in no document; name the one that begins there, or drop the page",
                    card.page
                )));
            }
        }
    }
    let documents = app.pages().split(&caller.actor, target, &split).await?;
    let message = format!(
        "split into {}. The original stays as it is",
        (documents.len() as u64).of("document")
    );
    Ok(outcome::succeeded(&target.case.link(), &message))
}
