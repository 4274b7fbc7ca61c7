//! The command line. Each command is a few calls to the API.

mod arguments;
mod audit;
mod backup;
mod cases;
mod check;
mod documents;
mod export;
mod files;
mod import;
mod index;
mod init;
mod manual;
mod protection;
#[cfg(test)]
mod released;
mod search;
mod serve;
mod sorted;
mod status;
mod text;
mod tokens;
mod trash;
mod versions;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use reqwest::Url;

use crate::{
    client::Client,
    config::Config,
    data_folder::DataFolder,
    output::Output,
    session::{IfAbsent, Session},
};

const EXAMPLES: &str = "Examples:
  casestore put CLM-2024-0001 estimate.pdf --attr type=estimate --attr amount=1250.50
  casestore ls CLM-2024-0001
  casestore search 'roof type:estimate amount:>1000'
  casestore import ./claims
  casestore serve";

/// Keeps documents by case
#[derive(Parser)]
#[command(name = "casestore", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The repository's folder
    #[arg(
        long,
        global = true,
        env = "CASESTORE_DATA",
        value_name = "DIR",
        default_value = "casestore-data"
    )]
    pub data: PathBuf,
    /// A configuration file [default: casestore.toml in the data folder]
    #[arg(long, global = true, env = "CASESTORE_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use this server, not a local folder
    #[arg(long, global = true, env = "CASESTORE_URL", value_parser = web_address)]
    pub url: Option<Url>,
    /// The token for --url
    #[arg(long, global = true, env = "CASESTORE_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Print the API's objects, one a line
    #[arg(long, global = true, env = "CASESTORE_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    pub json: bool,
    /// For a repository that a restore creates.
    #[arg(skip)]
    case_ids: Option<casestore_core::CaseIds>,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    text.parse::<Url>()
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("write it like http://127.0.0.1:7420")
}

impl Globals {
    pub fn load_config(&self) -> Result<Config> {
        let mut config = Config::load(self.config.as_deref(), &self.data)?;
        config.store.case_ids = config.store.case_ids.or(self.case_ids);
        Ok(config)
    }
}

#[derive(Subcommand)]
pub enum Command {
    Serve(serve::Serve),
    #[command(flatten)]
    Call(Call),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// The commands that go through the API.
#[derive(Subcommand)]
pub enum Call {
    /// Create the tables, bucket and index that the configuration names. Safe to repeat
    Init,
    Put(documents::Put),
    Get(documents::Get),
    Show(documents::Show),
    Edit(documents::Edit),
    Ls(documents::List),
    Mv(documents::Move),
    /// Add, list and revert versions; check documents out and in
    #[command(subcommand, after_help = versions::EXAMPLES)]
    Version(versions::Version),
    /// Show, edit, close and merge cases
    #[command(subcommand, after_help = cases::EXAMPLES)]
    Case(cases::Case),
    /// Place, list and release legal holds
    #[command(subcommand)]
    Hold(protection::Hold),
    Audit(audit::Audit),
    Dispose(protection::Dispose),
    Rm(trash::Remove),
    /// Work with deleted documents
    #[command(subcommand)]
    Trash(trash::Trash),
    Search(search::Search),
    /// Read or redo the text extracted from documents
    #[command(subcommand, after_help = text::EXAMPLES)]
    Text(text::Text),
    Import(Box<import::Import>),
    Export(export::Export),
    Backup(backup::Backup),
    Restore(backup::Restore),
    Check(check::Check),
    Gc(check::Gc),
    /// Look after the search indexes
    #[command(subcommand, after_help = index::EXAMPLES)]
    Index(index::Index),
    /// Make, list and revoke API tokens
    #[command(subcommand, after_help = tokens::EXAMPLES)]
    Token(tokens::Token),
    /// Show the indexes, crawls and workers
    Status,
}

impl Cli {
    /// Where a case may be left out, clap takes it for left out if an option follows it. So the
    /// reading in which it is there is tried first.
    pub fn from_command_line() -> Self {
        let with_case = |command: clap::Command| {
            if !command.is_allow_missing_positional_set() {
                return command;
            }
            command
                .allow_missing_positional(false)
                .mut_args(|argument| argument.required(false))
        };
        match Self::command().mut_subcommands(with_case).try_get_matches() {
            Ok(matches) => Self::from_arg_matches(&matches).unwrap_or_else(|_| Self::parse()),
            Err(first) => Self::try_parse().unwrap_or_else(|second| {
                let is_help = !second.use_stderr();
                if is_help { second.exit() } else { first.exit() }
            }),
        }
    }

    pub async fn run(mut self) -> Result<()> {
        let call = match self.command {
            Command::Serve(serve) => return serve.run(&self.globals).await,
            Command::Completions(completions) => return completions.run(),
            Command::Man(man) => return man.run(),
            Command::Call(call) => call,
        };
        let output = Output {
            is_json: self.globals.json,
        };
        if let Call::Restore(restore) = &call {
            let case_ids = restore.verify(output).await?;
            if restore.dry_run {
                return Ok(());
            }
            self.globals.case_ids = (!DataFolder::exists(&self.globals.data)).then_some(case_ids);
        }
        #[cfg(feature = "aws")]
        if matches!(call, Call::Init | Call::Restore(_)) && self.globals.url.is_none() {
            for made in crate::node::provision(&self.globals.load_config()?).await? {
                crate::output::note(format_args!("created {made}"));
            }
        }
        let session = Session::open(&self.globals, call.if_absent()).await?;
        let result = call.run(&session.client, output).await;
        result.and(session.close().await)
    }
}

impl Call {
    fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Import(import) if import.dry_run => IfAbsent::Pretend,
            Self::Init
            | Self::Case(cases::Case::Edit(_))
            | Self::Put(_)
            | Self::Import(_)
            | Self::Restore(_)
            | Self::Token(tokens::Token::Create { .. })
            | Self::Index(index::Index::Add { .. }) => IfAbsent::Create,
            _ => IfAbsent::Refuse,
        }
    }

    async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Init => init::run(client).await,
            Self::Put(command) => command.run(client, output).await,
            Self::Get(command) => command.run(client).await,
            Self::Show(command) => command.run(client, output).await,
            Self::Edit(command) => command.run(client, output).await,
            Self::Ls(command) => command.run(client, output).await,
            Self::Mv(command) => command.run(client, output).await,
            Self::Version(command) => command.run(client, output).await,
            Self::Case(command) => command.run(client, output).await,
            Self::Hold(command) => command.run(client, output).await,
            Self::Audit(command) => command.run(client, output).await,
            Self::Dispose(command) => command.run(client, output).await,
            Self::Rm(command) => command.run(client).await,
            Self::Trash(command) => command.run(client, output).await,
            Self::Search(command) => command.run(client, output).await,
            Self::Text(command) => command.run(client, output).await,
            Self::Import(command) => command.run(client, output).await,
            Self::Export(command) => command.run(client, output).await,
            Self::Backup(command) => command.run(client, output).await,
            Self::Restore(command) => command.run(client, output).await,
            Self::Check(command) => command.run(client, output).await,
            Self::Gc(command) => command.run(client, output).await,
            Self::Index(command) => command.run(client, output).await,
            Self::Token(command) => command.run(client, output).await,
            Self::Status => status::run(client, output).await,
        }
    }
}
