use crate::office::*;

#[test]
fn a_second_server_on_the_folder_is_refused() {
    let office = Office::new();
    let _first = office.serve();
    office.fails(
        &["serve", "--listen", "127.0.0.1:0"],
        1,
        "another casestore server is already using",
    );
    office.put("X", "a.txt", "a", &[]);
}

#[test]
fn what_was_acknowledged_outlives_a_stop_and_a_kill() {
    let office = Office::new();
    let mut server = office.serve();
    office.put("X", "before-stop.txt", "a", &[]);
    assert!(server.terminate().success());
    let server = office.serve();
    office.put("X", "before-kill.txt", "b", &[]);
    drop(server);
    assert_eq!(
        office.search("case:x"),
        ["before-kill.txt", "before-stop.txt"]
    );
}

#[tokio::test]
async fn an_upload_is_listed_at_once_while_the_index_is_paused() {
    let office = Office::new();
    let server = office.serve();
    office.run(&["index", "wait"]);
    office.run(&["index", "pause"]);
    let document = expect(201, server.upload("X", "{}", "x")).await;
    assert_eq!(
        server.get("/v1/cases/X/documents").await["documents"][0],
        document
    );
    office.fails(&["index", "wait"], 1, "paused");
    assert_eq!(
        office.json(&["index", "why", "X", document["id"].as_str().unwrap()])[0]["standing"],
        "queued"
    );
    office.run(&["index", "resume"]);
    assert_eq!(office.search("case:X"), ["file.txt"]);
}

#[test]
fn a_command_outlasts_a_holder_that_dies_as_it_connects() {
    let office = Office::new();
    office.put("X", "a.txt", "a", &[]);
    let socket = office.path("casestore-data/run/socket");
    let _ = std::fs::remove_file(&socket);
    let dying = std::os::unix::net::UnixListener::bind(socket).unwrap();
    let holder = std::thread::spawn(move || dying.incoming().take(2).count());
    assert_eq!(office.json(&["ls", "X"]).len(), 1);
    assert_eq!(holder.join().unwrap(), 2);
}
