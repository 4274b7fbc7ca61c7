//! The command line of each release is still there. tests/fixtures/README.md says how to add one.

use std::collections::BTreeSet;

use clap::{Arg, Command, CommandFactory};

use super::cli::Cli;

const RELEASES: [&str; 1] = [include_str!("../../tests/fixtures/commands-1.txt")];

/// Everything that a script can rely on, a fact a line.
fn surface() -> BTreeSet<String> {
    let mut cli = Cli::command();
    cli.build();
    let mut facts = BTreeSet::new();
    describe(&cli, "casestore", &mut facts);
    facts
}

fn describe(command: &Command, path: &str, facts: &mut BTreeSet<String>) {
    facts.insert(path.to_owned());
    facts.extend(
        command
            .get_all_aliases()
            .map(|alias| format!("{path}: alias {alias}")),
    );
    let is_top = !path.contains(' ');
    for argument in command
        .get_arguments()
        .filter(|argument| is_top || !argument.is_global_set())
    {
        let name = match (argument.get_long(), argument.get_index()) {
            (Some("help"), _) => continue,
            (Some(long), _) => format!("--{long}"),
            (None, index) => format!("<{}>", index.unwrap()),
        };
        facts.extend(
            traits(argument)
                .iter()
                .map(|fact| format!("{path} {name}: {fact}")),
        );
    }
    for subcommand in command
        .get_subcommands()
        .filter(|subcommand| subcommand.get_name() != "help")
    {
        describe(
            subcommand,
            &format!("{path} {}", subcommand.get_name()),
            facts,
        );
    }
}

fn traits(argument: &Arg) -> Vec<String> {
    let mut facts = Vec::new();
    if argument.get_action().takes_values() {
        facts.push("takes a value".to_owned());
        for value in argument.get_default_values() {
            facts.push(format!("default {}", value.display()));
        }
        for value in argument.get_possible_values() {
            facts.push(format!("accepts {}", value.get_name()));
        }
    } else {
        facts.push("is a switch".to_owned());
    }
    if argument.is_required_set() {
        facts.push("required".to_owned());
    }
    if matches!(argument.get_action(), clap::ArgAction::Append) {
        facts.push("repeats".to_owned());
    }
    if let Some(short) = argument.get_short() {
        facts.push(format!("alias -{short}"));
    }
    for alias in argument.get_all_aliases().unwrap_or_default() {
        facts.push(format!("alias --{alias}"));
    }
    if let Some(name) = argument.get_env() {
        facts.push(format!("variable {}", name.display()));
    }
    facts
}

#[test]
fn every_released_command_and_flag_is_still_there() {
    let now = surface();
    if let Some(path) = std::env::var_os("CASESTORE_FIXTURE") {
        std::fs::write(
            path,
            now.iter().flat_map(|fact| [fact, "\n"]).collect::<String>(),
        )
        .unwrap();
    }
    for release in RELEASES {
        let then: BTreeSet<&str> = release.lines().collect();
        assert!(then.len() > 200);
        let lost: Vec<_> = then
            .iter()
            .filter(|fact| !fact.ends_with(": required") && !now.contains(**fact))
            .collect();
        assert_eq!(lost, [&""; 0]);
        let is_newly_required = |fact: &&String| {
            let command = fact
                .strip_suffix(": required")
                .and_then(|argument| argument.rsplit_once(' '));
            command
                .is_some_and(|(command, _)| then.contains(command) && !then.contains(fact.as_str()))
        };
        assert_eq!(
            now.iter().filter(is_newly_required).collect::<Vec<_>>(),
            [&""; 0]
        );
    }
}
