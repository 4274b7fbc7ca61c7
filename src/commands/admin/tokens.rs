//! `token`.

use anyhow::Result;
use casestore_core::{NewToken, Role, TokenInfo};
use clap::Subcommand;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;

use crate::{
    client::{Client, Page, Reply},
    commands::arguments::moment,
    output::{self, Output, Row, unpaged_list},
};

pub const EXAMPLES: &str = "Examples:
  casestore token create intake --role writer
  casestore token create auditor --role reader --group legal --expires 30d
  casestore token revoke auditor";

#[derive(Subcommand)]
pub enum Token {
    /// Make a token and print it, this once
    Create {
        /// Who will use it; the history shows this name
        name: String,
        /// reader, writer or admin
        #[arg(long)]
        role: Role,
        /// A group that it belongs to
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// A date, a time, or a length such as 30d or 12h
        #[arg(long, value_name = "WHEN", value_parser = moment)]
        expires: Option<Timestamp>,
    },
    /// List tokens, without their secrets
    #[command(alias = "ls")]
    List,
    /// Revoke a token by its ID or secret, or all tokens of a name
    Revoke { id_or_name: String },
}

#[derive(Deserialize)]
struct Created {
    token: String,
}

impl Row for TokenInfo {
    const HEADINGS: &[&str] = &[
        "ID",
        "NAME",
        "ROLE",
        "GROUPS",
        "CREATED (UTC)",
        "EXPIRES (UTC)",
    ];

    fn cells(&self) -> Vec<String> {
        let expires = self.expires_at.map_or("never".to_owned(), output::time);
        vec![
            self.id.clone(),
            self.name.clone(),
            self.role.to_string(),
            self.groups.join(", "),
            output::time(self.created_at),
            expires,
        ]
    }
}

impl Token {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Create {
                name,
                role,
                groups,
                expires,
            } => {
                let mut new = NewToken::new(name, role);
                new.groups = groups;
                new.expires_at = expires;
                let created: Reply<Created> = client.post(&["tokens"]).body(&new).json().await?;
                output.say(&created, &created.value.token)
            }
            Self::List => {
                unpaged_list::<TokenInfo>(client.get(&["tokens"]), output, "no tokens").await
            }
            Self::Revoke { id_or_name } => {
                let request = client.request(Method::DELETE, &["tokens", &id_or_name]);
                let revoked: Page<TokenInfo> = request.json().await?;
                output.rows(&revoked.items, true)
            }
        }
    }
}
