//! Content that is purged leaves no copy on disk.

use std::{fs, path::Path};

use crate::installation::*;

/// The files under a folder that hold these bytes.
fn files_with(folder: &Path, word: &str) -> Vec<String> {
    let has_it = |path: &Path| {
        fs::read(path).is_ok_and(|bytes| bytes.windows(word.len()).any(|it| it == word.as_bytes()))
    };
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .filter(|file| has_it(file.path()))
        .map(|file| file.path().display().to_string())
        .collect()
}

#[test]
fn gc_leaves_no_trace_of_a_purged_document() {
    // Random letters, which no compression hides.
    const WORDS: [&str; 3] = ["qzjvxkwf", "hxbgyquz", "wkfzpjmv"];
    for is_served in [false, true] {
        let installation = Installation::new();
        let _server = is_served.then(|| installation.serve());
        let data = installation.path("casestore-data");
        for number in 0..9 {
            installation.write(&format!("in/A/{number}.txt"), "kept");
        }
        installation.write(&format!("in/A/{}.txt", WORDS[0]), WORDS[1]);
        installation.run(&["import", "in"]);
        let id = field(&installation.json(&["ls", "A", "--query", WORDS[0]]), "id").remove(0);
        installation.run(&["edit", "A", &id, "--attr", &format!("insured={}", WORDS[2])]);
        assert_eq!(installation.search(WORDS[1]).len(), 1);
        installation.run(&["index", "rebuild"]);
        assert!(WORDS.iter().all(|word| !files_with(&data, word).is_empty()));

        installation.run(&["rm", "A", &id]);
        installation.run(&["trash", "purge", "A", &id]);
        installation.run(&["gc"]);
        assert_eq!(WORDS.map(|word| files_with(&data, word)).concat(), [""; 0]);
        assert_eq!(installation.search("kept").len(), 9);
        installation.run(&["index", "pause"]);
        installation.put("A", "later.txt", "a", &[]);
        installation.fails(
            &["gc"],
            1,
            "may still hold purged documents: the index default is paused",
        );
    }
}

#[test]
fn a_kill_during_extraction_leaves_no_copy() {
    let installation = Installation::configured(
        "[[filters.external]]\nmedia_type = 'application/x-sh'\ncommand = ['sh', '{}']",
    );
    let temporary = installation.path("tmp");
    let started = installation.path("started");
    fs::create_dir(&temporary).unwrap();
    let server = installation.start(
        installation
            .command(&["serve", "--listen", "127.0.0.1:0"])
            .env("TMPDIR", &temporary),
    );
    installation.put(
        "X",
        "slow.sh",
        format!("touch {}; sleep 600 # confidential", started.display()),
        &[],
    );
    eventually("the filter runs", || started.exists());
    assert!(!files_with(&temporary, "confidential").is_empty());
    drop(server);
    eventually("the copy is gone", || {
        fs::read_dir(&temporary).unwrap().next().is_none()
    });

    // As when the workers are killed with their server.
    installation.write("tmp/casestore-worker-1/copy", "confidential");
    assert!(
        installation
            .command(&["ls"])
            .env("TMPDIR", &temporary)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(files_with(&temporary, "confidential"), [""; 0]);
}

#[test]
fn an_erased_case_leaves_no_trace_on_disk_and_no_import_brings_it_back() {
    let installation = Installation::new();
    installation.write("cases.csv", "case,title,insured\nA,Zyxwvut,Qponmlk\n");
    installation.write("m.csv", "case,name\nA,Jihgfed\n");
    let import = || {
        installation.run(&["import", "--cases", "cases.csv"]);
        installation.run(&["import", "m.csv"]);
    };
    import();
    assert_eq!(installation.search("@case.insured:Qponmlk"), ["Jihgfed"]);

    installation.fails(&["case", "erase", "A"], 1, "add --yes");
    let receipt = installation
        .json(&["case", "erase", "A", "--yes"])
        .remove(0);
    assert_eq!(
        (&receipt["is_erased"], &receipt["documents"]),
        (&true.into(), &1.into())
    );
    import();
    assert_eq!(
        installation.json(&["ls"]).len() + installation.json(&["ls", "--query", "zyxwvut"]).len(),
        0
    );
    assert_eq!(
        installation.json(&["case", "erase", "A", "--yes"]),
        [receipt]
    );

    installation.run(&["gc"]);
    for file in walkdir::WalkDir::new(installation.path("casestore-data"))
        .into_iter()
        .flatten()
    {
        let content = text(&fs::read(file.path()).unwrap_or_default()).to_lowercase();
        assert!(
            !["zyxwvut", "qponmlk", "jihgfed"]
                .iter()
                .any(|word| content.contains(word)),
            "{file:?}"
        );
    }
    installation.run(&["case", "create", "A"]);
    installation.fails(&["case", "create", "A"], 1, "exists already");
}
