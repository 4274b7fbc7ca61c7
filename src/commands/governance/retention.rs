//! `retention`: the rules of the retention schedule.

use anyhow::Result;
use casestore_core::{Document, ErrorKind, NewRetentionRule, RetentionRule, Trigger};
use clap::Subcommand;
use reqwest::Method;

use crate::{
    client::{Client, Page, Reply},
    commands::arguments::path_segment,
    output::{self, Output, Row},
    terminal::note,
};

pub const EXAMPLES: &str = "Examples:
  casestore retention add invoices --query type:invoice --keep '10 years' --from created
  casestore retention add medical --query 'folder:medical*' --keep '30 years' --from case-closed
  casestore retention add contracts --query type:contract --keep '6 years' --from attr.ends_on";

#[derive(Subcommand)]
pub enum Retention {
    /// Add a rule, which at once covers every document that matches. After 24 hours it cannot be taken back
    Add {
        #[arg(value_parser = rule_name)]
        name: String,
        /// The documents that it covers. It sees their names and attributes, but not their text
        #[arg(short, long, allow_hyphen_values = true)]
        query: String,
        /// How long to keep them, such as '7 years'
        #[arg(long, value_name = "PERIOD")]
        keep: String,
        /// What that counts from: created, case-closed, or attr.NAME for the date in an attribute
        #[arg(long, value_name = "TRIGGER", value_parser = trigger)]
        from: Trigger,
    },
    /// List the rules
    #[command(alias = "ls")]
    List,
    /// End a rule for documents that are created from now on. It goes on covering the earlier ones
    Retire {
        #[arg(value_parser = rule_name)]
        name: String,
    },
    /// Take back a rule that was added by mistake in the last 24 hours
    Withdraw {
        #[arg(value_parser = rule_name)]
        name: String,
    },
}

fn rule_name(text: &str) -> Result<String, &'static str> {
    path_segment(text).ok_or("give the rule a name, such as invoices")
}

fn trigger(text: &str) -> Result<Trigger, &'static str> {
    if let Some(name) = text.strip_prefix("attr.") {
        return Ok(Trigger::Attribute(name.to_owned()));
    }
    match text.to_lowercase().replace('_', "-").as_str() {
        "created" | "created-at" | "creation" => Ok(Trigger::Created),
        "case-closed" | "closed" | "closing" => Ok(Trigger::CaseClosed),
        _ => Err("use created, case-closed, or attr.NAME for the date in an attribute"),
    }
}

impl Row for RetentionRule {
    const HEADINGS: &[&str] = &[
        "RULE",
        "QUERY",
        "KEPT FOR",
        "ADDED (UTC)",
        "BY",
        "ENDED (UTC)",
    ];

    fn cells(&self) -> Vec<String> {
        let how = if self.is_withdrawn {
            "withdrawn"
        } else {
            "retired"
        };
        let ended = self.retired_at.zip(self.retired_by.as_ref());
        vec![
            self.name.clone(),
            self.query.clone(),
            self.terms(),
            output::time(self.added_at),
            self.added_by.clone(),
            ended
                .map(|(at, by)| format!("{}, {how} by {by}", output::time(at)))
                .unwrap_or_default(),
        ]
    }
}

impl Retention {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let rule = |method, name: &str| client.request(method, &["retention-rules", name]);
        match self {
            Self::Add {
                name,
                query,
                keep,
                from,
            } => {
                let request =
                    rule(Method::PUT, &name).body(&NewRetentionRule::new(&query, from, keep));
                output.row::<RetentionRule>(request.json().await?)?;
                warn_if_nothing_matches(client, &query).await;
                note(
                    "if it is a mistake, `casestore retention withdraw` takes it back within 24 hours",
                );
                Ok(())
            }
            Self::List => {
                let rules: Page<RetentionRule> = client.get(&["retention-rules"]).json().await?;
                note(output::count(rules.items.len() as u64, "rule"));
                output.rows(&rules.items, true)
            }
            Self::Retire { name } => {
                let reply: Reply<RetentionRule> = rule(Method::DELETE, &name).json().await?;
                output.say(&reply, format_args!("The rule {name} covers no new documents, and goes on covering the earlier ones."))
            }
            Self::Withdraw { name } => {
                let reply: Reply<RetentionRule> = rule(Method::DELETE, &name)
                    .query("withdraw", true)
                    .json()
                    .await?;
                output.say(&reply, format_args!("The rule {name} is withdrawn."))
            }
        }
    }
}

/// A mistyped query makes a rule that protects nothing. Rules need no search, so its failure is no error.
async fn warn_if_nothing_matches(client: &Client, query: &str) {
    let search = client.get(&["search"]).query("q", query).query("limit", 1);
    let found = {
        let _bar = output::progress("{spinner} the rule is added; trying its query ({elapsed})");
        search.json::<Page<Document>>().await
    };
    if found.is_ok_and(|page| page.items.is_empty()) {
        note("warning: a search for the rule's query finds no document; check its spelling");
    }
}

/// The rules that cover a document, as lines for `show`.
pub async fn facts(
    client: &Client,
    document: &Document,
) -> Result<Vec<(&'static str, Option<String>)>> {
    let route = [
        "cases",
        document.case.as_str(),
        "documents",
        &document.id.to_string(),
        "retention",
    ];
    let rules = match client
        .get(&route)
        .json::<Page<casestore_core::Retention>>()
        .await
    {
        // An older server has no rules.
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        page => page?.items,
    };
    let fact = |Reply { value: kept, .. }: Reply<casestore_core::Retention>| {
        let until = kept.until.map_or("for now with no end".to_owned(), |end| {
            format!("until {end:.0}")
        });
        (
            "retained by rule",
            Some(format!("{}: {until} ({})", kept.rule, kept.terms)),
        )
    };
    Ok(rules.into_iter().map(fact).collect())
}
