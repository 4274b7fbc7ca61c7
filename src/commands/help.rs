//! The top-level help, which lists the commands by task. clap itself has only one list.

use clap::{Command, builder::StyledStr};

const GROUPS: [(&str, &[&str]); 7] = [
    (
        "Documents and cases",
        &[
            "put", "get", "ls", "show", "edit", "mv", "rm", "trash", "version", "case", "bulk",
        ],
    ),
    ("Search and analysis", &["search", "report", "text", "dump"]),
    (
        "Import, export and sharing",
        &["import", "export", "bundle", "share"],
    ),
    (
        "Holds, retention and audit",
        &["hold", "retention", "dispose", "audit", "events"],
    ),
    (
        "Running a server",
        &["serve", "init", "status", "token", "user", "index", "job"],
    ),
    (
        "Backup and maintenance",
        &["backup", "restore", "check", "gc"],
    ),
    ("Help", &["help", "man", "completions"]),
];

/// `cli`, with a help that has the groups. clap renders each part, and so wraps and colours it.
pub(super) fn grouped(cli: Command) -> Command {
    let mut built = cli.clone();
    built.build();

    let usage = built
        .clone()
        .help_template("{about-with-newline}\n{usage-heading} {usage}");
    let mut parts = vec![usage];
    for (heading, names) in GROUPS {
        parts.push(group(&built, heading, names));
    }
    let options = built
        .mut_subcommands(|command| command.hide(true))
        .help_template("{all-args}{after-help}");
    parts.push(options);

    let mut help = StyledStr::new();
    for mut part in parts {
        help.push_str(&format!("{}\n", part.render_help().ansi()));
    }
    cli.override_help(help)
}

/// A command whose help is only one group's list.
fn group(cli: &Command, heading: &'static str, names: &[&str]) -> Command {
    let commands = names
        .iter()
        .filter_map(|name| cli.find_subcommand(name))
        .enumerate()
        .map(|(position, command)| command.clone().display_order(position));
    Command::new(heading)
        .subcommands(commands)
        .subcommand_help_heading(heading)
        .disable_help_subcommand(true)
        .disable_help_flag(true)
        .help_template("{all-args}")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::commands::Cli;

    #[test]
    fn every_visible_command_is_in_exactly_one_group() {
        let mut cli = Cli::command();
        cli.build();
        let mut visible: Vec<&str> = cli
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
            .map(Command::get_name)
            .collect();
        visible.sort_unstable();
        let mut listed = GROUPS.map(|(_, names)| names).concat();
        listed.sort_unstable();
        assert_eq!(listed, visible);
    }
}
