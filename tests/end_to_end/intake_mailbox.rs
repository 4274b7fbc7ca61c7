//! A watched mailbox, on Dovecot.

use crate::{
    dovecot::{Dovecot, TOKEN},
    installation::*,
    intake_folder::{PATTERN, contents, paths, status},
    samples::email,
};

pub fn section(dovecot: &Dovecot, scheme: &str, rest: &str) -> String {
    let port = dovecot.ports[usize::from(scheme == "imaps")];
    format!(
        "[[intake]]\nimap = '{scheme}://127.0.0.1:{port}'\nusername = 'claims'\n{PATTERN}{rest}\n"
    )
}

#[test]
#[ignore = "needs Dovecot, which infra/test installs"]
fn a_message_and_its_attachments_go_to_the_case_that_its_mailbox_or_subject_gives() {
    let dovecot = Dovecot::start();
    let settings = dovecot.authority.setting()
        + "password = 'testtest'\nmax_file_mb = 10\nfiled_mailbox = 'Geprüft'";
    let installation = Installation::configured(&section(&dovecot, "imaps", &settings));
    for case in ["CLM-1", "CLM-2", "CLM-3"] {
        installation.run(&["case", "create", case]);
    }
    let large = "0123456789".repeat(500_000);
    let odd_names =
        text(&email("CLM-3", b"x")).replace("enclosed.bin", "\"=?utf-8?q?..=2Fa=0Ab.txt?=\"");
    dovecot.run(&[b"CREATE INBOX.CLM-2", b"CREATE INBOX.Private"]);
    dovecot.deliver(
        "INBOX",
        &email("=?utf-8?q?Gr=C3=BC=C3=9Fe=2C_clm-1?=", large.as_bytes()),
    );
    dovecot.deliver("INBOX", odd_names.as_bytes());
    dovecot.deliver("INBOX", b"From: desk@example.com\r\n\r\nNo subject\r\n");
    dovecot.deliver("INBOX", &email("CLM-1", large.repeat(2).as_bytes()));
    dovecot.deliver("INBOX.CLM-2", &email("About CLM-1", b"x"));
    dovecot.deliver("INBOX.Private", &email("CLM-1", b"x"));
    let _server = installation.serve();
    eventually("they are taken", || {
        dovecot.count("INBOX") + dovecot.count("INBOX.CLM-2") == 0
    });

    assert_eq!(
        paths(&installation, "CLM-1"),
        ["/Grüße, clm-1.eml", "/enclosed.bin"]
    );
    assert!(contents(&installation, "CLM-1").contains(&large));
    assert_eq!(
        paths(&installation, "CLM-2"),
        ["/About CLM-1.eml", "/enclosed.bin"]
    );
    assert_eq!(paths(&installation, "CLM-3").len(), 2);
    assert_eq!(paths(&installation, "UNFILED"), ["/(no subject).eml"]);
    assert_eq!(
        ["Gepr&APw-ft", "Failed", "INBOX.Private"].map(|mailbox| dovecot.count(mailbox)),
        [4, 1, 1]
    );
    eventually("the bad one shows", || status(&installation)["failed"] == 1);
    assert!(installation.run(&["status"]).contains("max_file_mb, 10"));

    dovecot.run(&[b"SELECT Failed", b"STORE 1 +FLAGS (\\Deleted)", b"EXPUNGE"]);
    eventually("it is forgotten", || {
        !installation.run(&["status"]).contains("max_file_mb")
    });
}

#[test]
#[ignore = "needs Dovecot, which infra/test installs"]
fn it_signs_in_with_a_password_or_a_token_and_says_why_it_cannot() {
    let dovecot = Dovecot::start();
    let trust = dovecot.authority.setting();
    let oauth = |secret| {
        format!(
            "{trust}oauth = {{ token_url = '{}/token', client_id = 'casestore', client_secret = '{secret}' }}",
            dovecot.issuer.url()
        )
    };
    let installation = Installation::new();
    let token_file = installation.write("token", "expired");
    for (scheme, settings, problem) in [
        ("imaps", "password = 'testtest'".to_owned(), "ca_file"),
        (
            "imap",
            "password = 'wrong'".to_owned(),
            "the password; the mail server says: [AUTHENTICATIONFAILED]",
        ),
        ("imaps", oauth("wrong"), "invalid_client"),
        (
            "imap",
            format!("{trust}token_file = {token_file:?}"),
            "check the username and the token",
        ),
    ] {
        dovecot.deliver("INBOX", &email(scheme, b"x"));
        installation.write("config.toml", section(&dovecot, scheme, &settings));
        let _server = installation.serve();
        eventually(problem, || {
            status(&installation)["problem"]
                .to_string()
                .contains(problem)
        });
        if settings.contains("token_file") {
            assert_eq!(dovecot.count("INBOX"), 4);
            installation.write("token", format!("{TOKEN}\n"));
            eventually("the fresh token works", || {
                status(&installation)["problem"].is_null()
            });
        }
    }

    dovecot.deliver("INBOX", &email("By a client's own token", b"x"));
    installation.write(
        "config.toml",
        section(&dovecot, "imaps", &oauth("testtest")),
    );
    let _server = installation.serve();
    eventually("it is taken", || dovecot.count("INBOX") == 0);
    assert_eq!(paths(&installation, "UNFILED").len(), 10);
}
