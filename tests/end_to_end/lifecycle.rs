use crate::installation::*;

#[test]
fn a_second_server_on_the_folder_is_refused() {
    let installation = Installation::new();
    let _first = installation.serve();
    installation.fails(
        &["serve", "--listen", "127.0.0.1:0"],
        1,
        "another casestore server is already using",
    );
    installation.put("X", "a.txt", "a", &[]);
}

#[test]
fn what_was_acknowledged_outlives_a_stop_and_a_kill() {
    let installation = Installation::new();
    let mut server = installation.serve();
    installation.put("X", "before-stop.txt", "a", &[]);
    assert!(server.terminate().success());
    let server = installation.serve();
    installation.put("X", "before-kill.txt", "b", &[]);
    drop(server);
    assert_eq!(
        installation.search("case:x"),
        ["before-kill.txt", "before-stop.txt"]
    );
}

#[tokio::test]
async fn an_upload_is_listed_at_once_while_the_index_is_paused() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.run(&["index", "wait"]);
    installation.run(&["index", "pause"]);
    let document = expect(201, server.upload("X", "{}", "x")).await;
    assert_eq!(
        server.get("/v1/cases/X/documents").await["documents"][0],
        document
    );
    installation.fails(&["index", "wait"], 1, "paused");
    assert_eq!(
        installation.json(&["index", "why", "X", document["id"].as_str().unwrap()])[0]["standing"],
        "queued"
    );
    installation.run(&["index", "resume"]);
    assert_eq!(installation.search("case:X"), ["file.txt"]);
}

#[test]
fn a_command_outlasts_a_holder_that_dies_as_it_connects() {
    let installation = Installation::new();
    installation.put("X", "a.txt", "a", &[]);
    let socket = installation.path("casestore-data/run/socket");
    let _ = std::fs::remove_file(&socket);
    let dying = std::os::unix::net::UnixListener::bind(socket).unwrap();
    let holder = std::thread::spawn(move || dying.incoming().take(2).count());
    assert_eq!(installation.json(&["ls", "X"]).len(), 1);
    assert_eq!(holder.join().unwrap(), 2);
}
