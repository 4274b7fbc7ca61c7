//! The list of commands, and how one is parsed and run.

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind};

use super::{
    admin::{check, init, jobs, serve, status, tokens, users},
    analysis::{dump, report},
    bulk, cases,
    documents::{bundle, content, list, record, share, text, trash, versions},
    governance::{audit, dispose, events, holds, retention},
    help, manual,
    search::{index, query},
    transfer::{backup, export, import},
};
use crate::{
    client::Client,
    data_folder::DataFolder,
    globals::Globals,
    node,
    output::Output,
    session::{IfAbsent, Session},
    terminal::note,
};

const EXAMPLES: &str = "Examples:
  casestore put CLM-2024-0001 roof.pdf --attr type=estimate --attr amount=1250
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
    Put(content::Put),
    Get(content::Get),
    Show(record::Show),
    Edit(record::Edit),
    Ls(list::List),
    Mv(record::Move),
    /// Add, list and revert versions; check documents out and in
    #[command(subcommand, after_help = versions::EXAMPLES)]
    Version(versions::Version),
    Bundle(bundle::Bundle),
    Share(share::Share),
    /// Edit, move, delete or hold many documents at once
    #[command(subcommand, after_help = bulk::start::EXAMPLES)]
    Bulk(Box<bulk::start::Bulk>),
    /// Create, show, edit, close, merge and erase cases
    #[command(subcommand, after_help = cases::EXAMPLES)]
    Case(cases::Case),
    /// Place, list and release legal holds
    #[command(subcommand, after_help = holds::EXAMPLES)]
    Hold(holds::Hold),
    /// Add, list and retire the rules of the retention schedule
    #[command(subcommand, after_help = retention::EXAMPLES)]
    Retention(retention::Retention),
    Audit(audit::Audit),
    Events(events::Events),
    Dispose(dispose::Dispose),
    Rm(trash::Remove),
    /// List, restore and purge deleted documents
    #[command(subcommand)]
    Trash(trash::Trash),
    Search(query::Search),
    Report(report::Report),
    Dump(dump::Dump),
    /// Read or redo the text extracted from documents
    #[command(subcommand, after_help = text::EXAMPLES)]
    Text(text::Text),
    Import(Box<import::Import>),
    Export(export::Export),
    Backup(backup::Backup),
    Restore(backup::Restore),
    Check(check::Check),
    Gc(check::Gc),
    /// List, add, rebuild and verify search indexes
    #[command(subcommand, after_help = index::EXAMPLES)]
    Index(index::Index),
    /// List and cancel background jobs, such as merges and bulk changes
    #[command(subcommand, after_help = jobs::EXAMPLES)]
    Job(jobs::Job),
    /// Make, list and revoke API tokens
    #[command(subcommand, after_help = tokens::EXAMPLES)]
    Token(tokens::Token),
    /// List who is signed in, and revoke a person's access
    #[command(subcommand, after_help = users::EXAMPLES)]
    User(users::User),
    /// Show the state of the search indexes and of background work
    Status,
}

impl Cli {
    /// Where the case is optional, clap treats it as missing if an option follows it. So this
    /// first parses the line as if the case were given, and then in the usual way.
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
            Err(first_error) => {
                Self::try_parse().unwrap_or_else(|_| Self::exit_with_help_or(&first_error))
            }
        }
    }

    /// The grouped help is made only here, so that a command that runs does not wait for it.
    fn exit_with_help_or(error: &clap::Error) -> ! {
        match help::grouped(Self::command()).try_get_matches() {
            Err(help)
                if !help.use_stderr()
                    || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
            {
                help.exit()
            }
            _ => error.exit(),
        }
    }

    pub async fn run(mut self) -> Result<()> {
        let call = match self.command {
            Command::Serve(serve) => return serve.run(&self.globals).await,
            Command::Completions(completions) => return completions.run(Self::command()),
            Command::Man(man) => return man.run(Self::command()),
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
            if !DataFolder::exists(&self.globals.data) {
                self.globals.case_ids = Some(case_ids);
            }
        }
        if matches!(call, Call::Init | Call::Restore(_)) && self.globals.url.is_none() {
            let config = self.globals.load_config()?;
            for created in node::provision(&config).await? {
                note(format_args!("created {created}"));
            }
        }

        let session = Session::open(&self.globals, call.if_absent()).await?;
        let result = call.run(&session.client, output).await;
        let closed = session.close().await;
        result.and(closed)
    }
}

impl Call {
    fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Import(import) if import.dry_run => IfAbsent::UseScratch,
            Self::Init
            | Self::Case(cases::Case::Create(_) | cases::Case::Edit(_))
            | Self::Retention(retention::Retention::Add { .. })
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
            Self::Bundle(command) => command.run(client, output).await,
            Self::Share(command) => command.run(client, output).await,
            Self::Case(command) => command.run(client, output).await,
            Self::Hold(command) => command.run(client, output).await,
            Self::Bulk(command) => command.run(client, output).await,
            Self::Retention(command) => command.run(client, output).await,
            Self::Audit(command) => command.run(client, output).await,
            Self::Events(command) => command.run(client, output).await,
            Self::Dispose(command) => command.run(client, output).await,
            Self::Rm(command) => command.run(client).await,
            Self::Trash(command) => command.run(client, output).await,
            Self::Search(command) => command.run(client, output).await,
            Self::Report(command) => command.run(client, output).await,
            Self::Dump(command) => command.run(client, output).await,
            Self::Text(command) => command.run(client, output).await,
            Self::Import(command) => command.run(client, output).await,
            Self::Export(command) => command.run(client, output).await,
            Self::Backup(command) => command.run(client, output).await,
            Self::Restore(command) => command.run(client, output).await,
            Self::Check(command) => command.run(client, output).await,
            Self::Gc(command) => command.run(client, output).await,
            Self::Index(command) => command.run(client, output).await,
            Self::Job(command) => command.run(client, output).await,
            Self::Token(command) => command.run(client, output).await,
            Self::User(command) => command.run(client, output).await,
            Self::Status => status::run(client, output).await,
        }
    }
}
