//! What the commands for groups, holds and retention share.

use std::io::IsTerminal;

use anyhow::Result;
use casestore_core::{CaseId, DocumentId};
use clap::Args;
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Map, Value};

use crate::{
    client::{Client, Request},
    commands::arguments::Address,
    terminal::note,
};

/// What an admin can set on a case or a document.
#[derive(Args)]
pub struct Guards {
    /// Let only this group see it, beside admins. Repeat it for several; they replace the old ones
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
    /// Remove all its groups
    #[arg(long, conflicts_with = "groups")]
    no_groups: bool,
    /// Keep it through this date. It can never be brought forward
    #[arg(long, value_name = "DATE")]
    retain_until: Option<String>,
}

impl Guards {
    pub fn patch(self) -> Map<String, Value> {
        let mut patch = Map::new();
        if self.no_groups || !self.groups.is_empty() {
            patch.insert("groups".to_owned(), self.groups.into());
        }
        if let Some(date) = self.retain_until {
            patch.insert("retain_until".to_owned(), date.into());
        }
        patch
    }
}

pub fn facts(
    groups: &[String],
    retain_until: Option<Timestamp>,
    holds: &[casestore_core::Hold],
) -> Vec<(&'static str, Option<String>)> {
    let mut facts = vec![
        ("groups", (!groups.is_empty()).then(|| groups.join(", "))),
        (
            "retained until",
            retain_until.map(|end| match end == jiff::Timestamp::MAX {
                true => "permanent".to_owned(),
                false => format!("{end:.0}"),
            }),
        ),
    ];
    for hold in holds {
        facts.push((
            "hold",
            Some(format!("{}: {}", hold.id, reason_and_name(hold))),
        ));
    }
    facts
}

pub fn reason_and_name(hold: &casestore_core::Hold) -> String {
    match &hold.name {
        Some(name) => format!("{} ({name})", hold.reason),
        None => hold.reason.clone(),
    }
}

/// A case, or one document in it.
#[derive(Args)]
pub struct Subject {
    pub case: CaseId,
    /// Without it, the whole case
    pub id: Option<DocumentId>,
}

impl Subject {
    pub fn request(&self, client: &Client, method: Method, under: &[&str]) -> Request {
        match self.id {
            Some(id) => Address {
                case: self.case.clone(),
                id,
            }
            .request(client, method, under),
            None => client.request(method, &[&["cases", self.case.as_str()], under].concat()),
        }
    }
}

/// Asks at a terminal for `word` to be typed. Without one, the answer is no.
pub fn confirm(word: &str, what: impl std::fmt::Display) -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        return Ok(false);
    }
    note(format_args!("Type `{word}` to erase {what} for good:"));
    let answer = std::io::stdin().lines().next().transpose()?;
    Ok(answer.is_some_and(|answer| answer.trim() == word))
}
