//! Kills while messages are taken from a mailbox.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::event_log::Log;
use crate::{
    cluster, dovecot::Dovecot, installation::*, intake_folder::paths, intake_mailbox::section,
    samples::email,
};

/// So many messages lie in the mailbox when the nodes start.
const WAITING: usize = 20;

fn watching(dovecot: &Dovecot) -> String {
    section(dovecot, "imap", "password = 'testtest'")
}

/// Kills every node, several times, as soon as it has taken some more messages.
fn kill_and_check(what: &str, nodes: &[Installation], dovecot: &Dovecot, kills: usize) {
    let mut random = StdRng::seed_from_u64(1);
    let launch =
        |node: &Installation| node.launch(&mut node.command(&["serve", "--listen", "127.0.0.1:0"]));
    let serve = || nodes.iter().map(launch).collect::<Vec<_>>();
    nodes[0].run(&["case", "create", "CLM-1"]);
    let mut expected = Vec::new();
    let mut messages = 0;
    let mut cuts = 0;
    for _ in 0..kills {
        for _ in dovecot.count("INBOX")..WAITING {
            let subject = format!("CLM-1 letter {messages}");
            dovecot.deliver("INBOX", &email(&subject, b"x"));
            expected.extend([format!("/{subject}.eml"), "/enclosed.bin".to_owned()]);
            messages += 1;
        }
        let left = WAITING - random.random_range(1..4);
        let servers = serve();
        eventually("some are taken", || dovecot.count("INBOX") <= left);
        drop(servers);
        cuts += usize::from(dovecot.count("INBOX") > 0);
    }

    let _servers = serve();
    eventually("the rest are taken", || dovecot.count("INBOX") == 0);
    expected.sort();
    assert_eq!(paths(&nodes[0], "CLM-1"), expected);
    assert_eq!(dovecot.count("Filed"), messages);
    nodes[0].run(&["check", "--hashes"]);
    let log = Log::verified(&nodes[0]);
    log.check_only_created(expected.len());
    println!(
        "{what}: {kills} kills, {cuts} with messages waiting; {messages} messages; {} documents; {} events verified",
        expected.len(),
        log.events.len()
    );
    assert!(cuts > 0);
}

#[test]
#[ignore = "needs Dovecot, which infra/test installs"]
fn kills_of_one_node_lose_no_message_and_repeat_none() {
    let dovecot = Dovecot::start();
    let nodes = [Installation::configured(&watching(&dovecot))];
    kill_and_check("a mailbox", &nodes, &dovecot, super::wanted(3));
}

#[test]
#[ignore = "needs infra/servers"]
fn kills_of_two_nodes_lose_no_message_and_repeat_none() {
    // After each, a lease has to run out.
    let kills = super::wanted(20).div_ceil(10);
    let dovecot = Dovecot::start();
    let config = cluster::direct() + &watching(&dovecot);
    let nodes = [
        cluster::initialised(&config),
        Installation::configured(&config),
    ];
    kill_and_check("a mailbox that two nodes watch", &nodes, &dovecot, kills);
}
