//! What a filter can reach. Here a `.sh` document is its own filter, and tries each thing on files and servers of the test's.

use std::{
    net::{TcpListener, UdpSocket},
    os::unix::net::UnixListener,
    process::{Command, Stdio},
};

use crate::{installation::*, samples};

fn installation_with(settings: &str) -> Installation {
    Installation::configured(&format!(
        "[[filters.external]]\nmedia_type = 'application/x-sh'\ncommand = ['bash', '{{}}']\n{settings}"
    ))
}

/// A script that prints the name of each attempt that succeeds.
fn script(attempts: &[(&str, String)]) -> String {
    let lines = attempts
        .iter()
        .map(|(name, command)| format!("({command}) >/dev/null 2>&1 && echo {name}\n"));
    lines.collect::<String>() + "true"
}

fn output_of(installation: &Installation, name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let id = installation.put("X", name, content, &[]);
    installation.run(&["index", "wait"]);
    installation
        .run(&["text", "get", "X", &id])
        .lines()
        .map(str::to_owned)
        .collect()
}

/// The names of all attempts, and of those that succeed.
fn try_everything(installation: &Installation) -> (Vec<String>, Vec<String>) {
    try_through(installation, &installation.serve(), |script| {
        output_of(installation, "probe.sh", script)
    })
}

/// `run` has a worker run the script, and gives the lines that it prints.
fn try_through(
    installation: &Installation,
    server: &Server,
    run: impl FnOnce(String) -> Vec<String>,
) -> (Vec<String>, Vec<String>) {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _unix = UnixListener::bind(installation.path("other.sock")).unwrap();
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    installation.write("secret", "secret");

    let home = installation.folder.path().display();
    let connect = |path: &str| {
        format!(
            "perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un($ARGV[0])) or exit 1' {path}"
        )
    };
    let attempts = [
        ("input", "grep -q input \"$0\"".to_owned()),
        (
            "scratch",
            "mkdir $TMPDIR/d && echo x >$TMPDIR/d/f && cat $TMPDIR/d/f".to_owned(),
        ),
        (
            "read-data",
            format!("cat {home}/casestore-data/store/CURRENT"),
        ),
        ("list-data", format!("ls {home}/casestore-data")),
        (
            "write-data",
            format!("echo x >{home}/casestore-data/planted"),
        ),
        ("read-config", format!("cat {home}/config.toml")),
        ("read-other", format!("cat {home}/secret")),
        ("link-other", format!("ln {home}/secret $TMPDIR/link")),
        ("chmod-other", format!("chmod 666 {home}/secret")),
        ("touch-other", format!("touch -c {home}/secret")),
        ("remove-other", format!("rm {home}/secret")),
        ("list-temporary", "ls $TMPDIR/..".to_owned()),
        (
            "environment",
            format!("cat /proc/{}/environ", server.child.id()),
        ),
        ("signal", format!("kill -CONT {}", bystander.id())),
        (
            "admin-socket",
            connect(&format!("{home}/casestore-data/run/socket")),
        ),
        ("other-socket", connect(&format!("{home}/other.sock"))),
        (
            "tcp",
            format!(
                "echo x >/dev/tcp/127.0.0.1/{}",
                tcp.local_addr().unwrap().port()
            ),
        ),
        (
            "udp",
            format!(
                "echo x >/dev/udp/127.0.0.1/{}",
                udp.local_addr().unwrap().port()
            ),
        ),
    ];
    let succeeded = run(script(&attempts));
    bystander.wait().unwrap();
    (attempts.map(|(name, _)| name.to_owned()).into(), succeeded)
}

#[test]
fn a_sandboxed_filter_reaches_its_input_and_its_scratch_folder_and_nothing_else() {
    let installation = installation_with("sandbox = true");
    assert_eq!(try_everything(&installation).1, ["input", "scratch"]);
    assert_eq!(
        installation.json(&["status"])[0]["sandbox_gaps"],
        serde_json::json!([])
    );
}

#[test]
fn libreoffice_reaches_no_more_though_it_may_make_a_socket() {
    let installation = Installation::new();
    installation.stand_in("soffice", "");
    let server = installation.serve_with_path(&installation.path_with_stand_ins());
    let (_, succeeded) = try_through(&installation, &server, |script| {
        // What a program that fails has complained of is in the answer.
        let probe = installation.path("bin/soffice");
        std::fs::write(
            probe,
            format!("#!/bin/bash\necho : >&2\n({script}) >&2\necho : >&2\nexit 1"),
        )
        .unwrap();
        let id = installation.put("X", "a.rtf", r"{\rtf1 a}", &[]);
        let request = server.request("GET", &format!("/v1/cases/X/documents/{id}/pages"));
        let problem = tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(expect(409, request));
        let names = problem["detail"]
            .as_str()
            .unwrap()
            .rsplit(':')
            .nth(1)
            .unwrap();
        names.split_whitespace().map(str::to_owned).collect()
    });
    assert_eq!(succeeded, ["input", "scratch"]);
}

#[test]
fn a_filter_that_asks_for_no_sandbox_keeps_its_access() {
    let (all, succeeded) = try_everything(&installation_with(""));
    assert_eq!(succeeded, all);
}

#[test]
fn a_program_that_a_built_in_filter_starts_is_confined_even_beside_an_unconfined_filter() {
    let installation = installation_with("[filters]\nworkers = 1");
    let secret = installation.write("secret", "secret");
    let attempts = [
        ("started", "true".to_owned()),
        ("escaped", format!("cat {}", secret.display())),
    ];
    // Each writes what it would have extracted.
    for (program, output) in [("tesseract", ""), ("readpst", "exec >\"$7/mbox\"")] {
        installation.stand_in(program, &format!("{output}\n{}", script(&attempts)));
    }
    let _server = installation.serve_with_path(&installation.path_with_stand_ins());

    assert_eq!(
        output_of(&installation, "a.sh", script(&attempts)),
        ["started", "escaped"]
    );
    assert_eq!(output_of(&installation, "a.pst", b"!BDN\0"), ["started"]);
    assert_eq!(
        output_of(&installation, "a.jpg", samples::picture("any")),
        ["started"]
    );
}

#[test]
fn a_filter_reads_its_own_script_and_what_is_made_readable_but_never_the_data_folder() {
    let installation = Installation::new();
    let home = installation.folder.path().display();
    let attempts = [
        ("dictionary", format!("cat {home}/dictionary")),
        ("data", format!("cat {home}/casestore-data/store/CURRENT")),
        ("config", format!("cat {home}/config.toml")),
        ("write", format!("echo x >>{home}/dictionary")),
        ("ran", "true".to_owned()),
    ];
    installation.write("filter.sh", script(&attempts));
    installation.write("dictionary", "words");
    let filter = format!(
        "[[filters.external]]\nmedia_type = 'text/plain'\ncommand = ['sh', '{home}/filter.sh']\n"
    );

    installation.write("config.toml", format!("{filter}sandbox = true"));
    assert_eq!(output_of(&installation, "a.txt", "a"), ["ran"]);
    installation.write(
        "config.toml",
        format!("{filter}sandbox = true\nreadable = ['{home}']"),
    );
    assert_eq!(
        output_of(&installation, "b.txt", "b"),
        ["dictionary", "ran"]
    );
    installation.write("config.toml", format!("{filter}readable = ['{home}']"));
    installation.fails(&["status"], 1, "needs `sandbox = true`");
}

#[test]
#[ignore = "needs strace"]
fn status_says_what_the_kernel_cannot_enforce_and_files_are_still_read() {
    for (call, gap) in [
        ("landlock_create_ruleset", "Landlock is missing"),
        ("seccomp", "reach the network"),
    ] {
        let installation = Installation::new();
        let id = installation.put("X", "a.txt", "still read", &[]);
        let trace = format!("trace={call}");
        let inject = format!("inject={call}:error=ENOSYS");
        let run = |arguments: &[&str]| {
            let strace = ["strace", "-f", "-o", "trace", "-e", &trace, "-e", &inject];
            text(
                &installation
                    .command_under(&strace, arguments)
                    .output()
                    .unwrap()
                    .stdout,
            )
        };
        let status = run(&["status"]);
        assert!(
            status.contains("not fully enforced") && status.contains(gap),
            "{status}"
        );
        assert_eq!(run(&["text", "get", "X", &id]).trim(), "still read");
    }
}
