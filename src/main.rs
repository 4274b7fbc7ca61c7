//! The `casestore` program: configuration, wiring and commands.

mod client;
mod commands;
mod config;
mod data_folder;
mod node;
mod output;
mod session;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::{io::IsTerminal, process::ExitCode};

use tracing_subscriber::EnvFilter;

use crate::commands::{Cli, Command};

/// Indexing and importing make many small, short-lived allocations on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == node::FILTER_WORKER)
    {
        return if casestore_filters::run_worker().is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    let cli = Cli::from_command_line();
    let level = if matches!(cli.command, Command::Serve(_)) {
        "error,casestore=info"
    } else {
        "off,casestore=warn,casestore_server=off"
    };
    let filter = EnvFilter::try_from_env("CASESTORE_LOG").unwrap_or_else(|_| level.into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::ReaderGone>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    // The usual allowance of 1,024 is less than the connections and a large store's files.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    );

    // Each of these costs its stack, and several megabytes that the allocator keeps for it.
    let threads = (12 * std::thread::available_parallelism().map_or(1, usize::from)).clamp(24, 128);
    tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(threads)
        .build()?
        .block_on(cli.run())
}
