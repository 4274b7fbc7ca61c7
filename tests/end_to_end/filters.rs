//! Filters that misbehave. Here a `.sh` document is its own filter: the shell runs it.

use std::fs;

use crate::{installation::*, samples};

fn installation_with(settings: &str, one_at_a_time: bool) -> Installation {
    let filter = format!(
        "[[filters.external]]\nmedia_type = 'application/x-sh'\ncommand = ['sh', '{{}}']\none_at_a_time = {one_at_a_time}"
    );
    Installation::configured(&format!("[filters]\n{settings}\n{filter}"))
}

fn is_running(id: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/status", id.trim()))
        .is_ok_and(|status| !status.contains("State:\tZ"))
}

#[tokio::test]
async fn filters_that_hang_crash_flood_and_swell_hurt_only_their_own_files() {
    let installation = installation_with(
        "workers = 2\ntimeout_seconds = 20\nmemory_mb = 300\nmax_text_mb = 1\nfiles_per_worker = 7",
        false,
    );
    let sleeper = installation.path("sleeper");
    let scripts = [
        (
            "hang.sh",
            format!("sleep 600 & echo $! > {}; wait", sleeper.display()),
            "failed",
            "timeout_seconds",
        ),
        (
            "crash.sh",
            "kill -KILL $PPID".to_owned(),
            "failed",
            "crashed",
        ),
        (
            "flood.sh",
            "yes words".to_owned(),
            "truncated",
            "max_text_mb",
        ),
        (
            "swell.sh",
            "head -c 400000000 /dev/zero | tail".to_owned(),
            "failed",
            "memory exhausted",
        ),
        (
            "refuse.sh",
            "echo no licence >&2; exit 3".to_owned(),
            "failed",
            "no licence",
        ),
    ];
    for (name, script, ..) in &scripts {
        installation.write(&format!("in/bad/{name}"), script);
    }
    for number in 0..99 {
        installation.write(&format!("in/good/{number}.txt"), "innocent");
    }
    let server = installation.serve();
    installation.run(&["import", "in"]);
    let mut waiting = installation.command(&["index", "wait"]).spawn().unwrap();
    while waiting.try_wait().unwrap().is_none() {
        assert_eq!(
            server.get("/v1/cases/good/documents").await["documents"]
                .as_array()
                .unwrap()
                .len(),
            99
        );
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert_eq!(installation.search("innocent @text:done").len(), 99);
    for (name, _, status, reason) in scripts {
        let id = field(
            &installation.json(&["search", &format!("@text:{status} name:{name}")]),
            "id",
        );
        let text = installation
            .json(&["text", "get", "bad", id.first().expect(name)])
            .remove(0);
        assert!(
            text["reason"].as_str().unwrap().contains(reason),
            "{name}: {}",
            text["reason"]
        );
    }
    eventually("what the hung filter started is killed", || {
        !is_running(&fs::read_to_string(&sleeper).unwrap())
    });
}

#[test]
fn a_hung_filter_does_not_outlive_a_killed_server() {
    let installation = installation_with("", false);
    let server = installation.serve();
    let sleeper = installation.path("sleeper");
    installation.put(
        "X",
        "hang.sh",
        format!("sleep 600 & echo $! > {}; wait", sleeper.display()),
        &[],
    );
    eventually("it hangs", || {
        fs::read_to_string(&sleeper).is_ok_and(|id| id.ends_with('\n'))
    });
    drop(server);
    eventually("it is gone", || {
        !is_running(&fs::read_to_string(&sleeper).unwrap())
    });
}

#[test]
fn a_rebuild_an_edit_and_a_new_index_run_no_filter() {
    let installation = installation_with("", false);
    let runs = installation.path("runs");
    let id = installation.put(
        "X",
        "a.sh",
        format!("echo run >> {}; echo extracted; env", runs.display()),
        &[],
    );
    assert_eq!(
        installation.search("extracted -testtest -aws -casestore_config"),
        ["a.sh"]
    );
    installation.run(&["edit", "X", &id, "--attr", "n=1"]);
    installation.run(&["index", "rebuild"]);
    installation.run(&["index", "add", "second"]);
    installation.run(&["index", "add", "light", "--no-text"]);
    let hits = |index| {
        installation
            .json(&["search", "extracted n:1", "--index", index])
            .len()
    };
    assert_eq!(
        (
            ["default", "second", "light"].map(hits),
            fs::read_to_string(runs).unwrap().as_str()
        ),
        ([1, 1, 0], "run\n")
    );
}

#[test]
fn a_filter_marked_so_runs_one_at_a_time() {
    let installation = installation_with("workers = 4", true);
    let script = format!(
        "mkdir {0} && sleep 0.1 && rmdir {0} && echo alone",
        installation.path("lock").display()
    );
    for number in 0..8 {
        installation.write(&format!("in/X/{number}.sh"), &script);
    }
    installation.run(&["import", "in"]);
    assert_eq!(installation.search("alone").len(), 8);
}

#[test]
fn slow_ocr_holds_up_no_other_file() {
    let installation = Installation::configured("[filters]\nworkers = 1");
    installation.stand_in("tesseract", "exec sleep 600");
    let _server = installation.serve_with_path(&installation.path_with_stand_ins());
    installation.run(&["index", "wait"]);
    let id = installation.put("X", "a.jpg", samples::picture("slow"), &[]);
    eventually("OCR has it", || {
        installation.json(&["text", "get", "X", &id])[0]["reason"] == "it is waiting for OCR"
    });
    installation.put("X", "b.txt", "prompt", &[]);
    eventually("the other is found", || {
        installation.json(&["search", "prompt"]).len() == 1
    });
    assert_eq!(
        field(&installation.json(&["search", "@text:pending"]), "id"),
        [id]
    );
}
