//! The command line. Each command is a few calls to the API. Start at `cli.rs`, which lists them.

mod admin;
mod analysis;
mod arguments;
mod bulk;
mod cases;
mod cli;
mod documents;
mod files;
mod governance;
mod manual;
#[cfg(test)]
mod released;
mod report_file;
mod search;
mod transfer;

pub use cli::{Cli, Command};
mod time_zone;
