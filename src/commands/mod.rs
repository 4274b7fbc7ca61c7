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
mod help;
mod manual;
mod merge;
#[cfg(test)]
mod released;
mod report_file;
mod search;
mod time_zone;
mod transfer;

pub use cli::{Cli, Command};
