//! Follows docs/tutorial.md as its reader does, and compares what is printed with what the page shows.

use std::path::Path;

use crate::installation::{Installation, Server, text};

/// The page's address, which the test replaces with that of a free port.
const DEFAULT_URL: &str = "http://127.0.0.1:7420";

/// An `sh` block, and the `text` block that follows it, if any.
struct Step<'a> {
    script: &'a str,
    shown: Option<&'a str>,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => steps.push(Step {
                script,
                shown: None,
            }),
            ("text", output) => {
                let earlier = steps.last_mut().unwrap().shown.replace(output);
                assert_eq!(earlier, None, "two outputs follow one block of commands");
            }
            (language, _) => panic!("a block of `{language}` would go untested"),
        }
    }
    steps
}

/// Runs a block in the folder, and with the variables, that the one before left.
/// Gives whether all of it succeeded, and both of its streams as a terminal would show them.
fn run(installation: &Installation, script: &str) -> (bool, String) {
    let session = format!(
        r#"exec 2>&1
        set -o allexport -o errexit -o pipefail
        PATH=$(dirname "$0"):$PATH
        source "$VARIABLES"
        cd "$PWD"
        trap 'export -p >"$VARIABLES"' EXIT
        {script}"#
    );
    // The binary's path comes last, and so is `$0`.
    let output = installation
        .command_under(&["bash", "-c", &session], &[])
        .env_remove("CASESTORE_CONFIG")
        .env("VARIABLES", installation.path("variables"))
        .output()
        .unwrap();
    (output.status.success(), text(&output.stdout))
}

/// What the reader starts in a second terminal.
fn serve(installation: &Installation, folder: &Path) -> Server {
    installation.launch(
        installation
            .command(&["serve", "--listen", "127.0.0.1:0"])
            .env_remove("CASESTORE_CONFIG")
            .current_dir(folder),
    )
}

fn mask_word(word: &str) -> &str {
    let shape = word.replace(|character: char| character.is_ascii_digit(), "0");
    if word.len() == 36 && word.chars().all(|c| c == '-' || c.is_ascii_hexdigit()) {
        "<id>"
    } else if ["0000-00-00", "00:00", "0000-00-00T00:00:00.000Z"].contains(&shape.as_str()) {
        "<time>"
    } else {
        word
    }
}

fn mask_ids_and_times(output: &str) -> Vec<String> {
    output
        .lines()
        .map(|line| line.split(' ').map(mask_word).collect::<Vec<_>>().join(" "))
        .collect()
}

async fn assert_signs_in(address: &str) {
    let browser = reqwest::Client::builder()
        .no_proxy()
        .tls_built_in_root_certs(false)
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap();
    // A browser sends this header with an address that is pasted into it.
    let request = browser.get(address).header("sec-fetch-site", "none");
    let response = request.send().await.unwrap();
    let cookies = response.headers().get_all("set-cookie");
    assert!(
        cookies
            .iter()
            .any(|cookie| cookie.as_bytes().starts_with(b"casestore_session=")),
        "{response:?}"
    );
}

#[tokio::test]
async fn the_tutorial_prints_what_its_page_shows() {
    let installation = Installation::new();
    installation.write("variables", "");
    let mut server = None;
    let mut has_signed_in = false;

    for Step { script, shown } in steps(include_str!("../../docs/tutorial.md")) {
        if script == "casestore serve\n" {
            server = Some(serve(&installation, &installation.path("tutorial")));
            continue;
        }
        let script = match &server {
            Some(server) => script.replace(DEFAULT_URL, &server.url),
            None => script.to_owned(),
        };
        assert!(!script.contains(DEFAULT_URL), "no server yet for {script}");

        let (succeeded, printed) = run(&installation, &script);
        let should_fail = shown.is_some_and(|shown| shown.starts_with("error: "));
        assert_eq!(succeeded, !should_fail, "{script}{printed}");
        if let Some(shown) = shown {
            assert_eq!(
                mask_ids_and_times(&printed),
                mask_ids_and_times(shown),
                "{script}"
            );
        }
        if printed.contains("/sign-in?token=") {
            assert_signs_in(printed.trim()).await;
            has_signed_in = true;
        }
    }
    assert!(has_signed_in, "the page gave no address that signs in");
}
