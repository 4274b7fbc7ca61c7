//! `completions` and `man`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Command};

use crate::output;

/// Print a shell's completions
#[derive(Args)]
#[command(after_help = "Example:\n  source <(casestore completions bash)")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut cli: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "casestore", &mut script);
        output::line(String::from_utf8(script)?)
    }
}

/// Write a man page for each command
#[derive(Args)]
#[command(after_help = "Example:\n  casestore man ~/.local/share/man/man1")]
pub struct Man {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Man {
    pub fn run(self, cli: Command) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(cli, &self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
