//! More than the server can take: each excess is refused, the rest is served, and it recovers.
//! Each server has 1 GiB, and would abort if it asked for more.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::installation::*;

pub fn capped(installation: &Installation) -> Server {
    let mut serve = installation.command_under(
        &["prlimit", "--data=1073741824"],
        &["serve", "--listen", "127.0.0.1:0"],
    );
    // The allocator's usual reserve would count against the cap, though it is never touched.
    installation.start(
        serve
            .env("MIMALLOC_ARENA_RESERVE", "32MiB")
            .env("TOKIO_WORKER_THREADS", "4"),
    )
}

async fn connect(server: &Server, start: &str) -> TcpStream {
    let files = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    )
    .unwrap();
    let mut connection = TcpStream::connect(server.url.trim_start_matches("http://"))
        .await
        .unwrap();
    // The server may refuse before it has been sent everything.
    let _ = connection.write_all(start.as_bytes()).await;
    connection
}

fn head(server: &Server, route: &str, length: usize) -> String {
    head_as(&server.token, route, length)
}

fn head_as(token: &str, route: &str, length: usize) -> String {
    format!(
        "POST {route} HTTP/1.1\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    )
}

async fn status(connection: &mut TcpStream) -> String {
    let mut line = [0; 12];
    connection.read_exact(&mut line).await.unwrap();
    text(&line[9..])
}

#[tokio::test]
async fn writes_beyond_the_limit_are_shed_while_reads_go_on() {
    let installation = Installation::new();
    let server = capped(&installation);
    let mut slow = Vec::new();
    let store = || {
        server
            .request("POST", "/v1/cases/X/documents")
            .json(&json!({"name": "quick"}))
    };
    for _ in 0..256 + 10 {
        slow.push(
            connect(
                &server,
                &(head(&server, "/v1/cases/X/documents", 12) + r#"{"name":"#),
            )
            .await,
        );
    }
    futures::future::select_all(
        slow.iter()
            .map(|connection| Box::pin(connection.readable())),
    )
    .await
    .0
    .unwrap();
    let refused = store().send().await.unwrap();
    assert!(refused.status() == 503 && refused.headers().contains_key("retry-after"));
    assert_eq!(
        server.get("/v1/cases/X/documents").await["documents"],
        json!([])
    );
    installation.token("reader", &[]);

    let mut stored = 0;
    for connection in &mut slow {
        let _ = connection.write_all(br#""a"}"#).await;
        stored += usize::from(status(connection).await == "201");
    }
    assert_eq!((stored, installation.json(&["ls", "X"]).len()), (256, 256));
    expect(201, store()).await;
}

#[tokio::test]
async fn connections_beyond_the_limit_are_told_to_come_back() {
    let installation = Installation::new();
    let server = capped(&installation);
    let mut held = Vec::new();
    for _ in 0..2048 {
        let connection = held.push_mut(connect(&server, "GET /healthz HTTP/1.1\r\n\r\n").await);
        assert_eq!(status(connection).await, "200");
    }
    expect(503, server.request("GET", "/v1/cases")).await;
    drop(held);
    eventually("it recovers", || {
        installation
            .output(&server.remotely(&["ls"]))
            .status
            .success()
    });
}

#[tokio::test]
async fn what_is_too_large_is_refused_before_it_has_all_come() {
    let installation = Installation::new();
    let server = capped(&installation);
    for (route, sent) in [
        ("/v1/cases/X/documents", 1 << 20),
        ("/v1/batch", 8 << 20),
        ("/sign-in", 1 << 20),
    ] {
        let start = head(&server, route, 1 << 40) + &" ".repeat(sent + 1);
        assert_eq!(
            status(&mut connect(&server, &start).await).await,
            "413",
            "{route}"
        );
    }
    let endless_header = format!("GET /healthz HTTP/1.1\r\nX: {}", "x".repeat(128 << 10));
    assert_eq!(
        status(&mut connect(&server, &endless_header).await).await,
        "431"
    );
    for _ in 0..5 {
        let long_header = format!(
            "GET /healthz HTTP/1.1\r\nX: {}\r\n\r\n",
            "x".repeat(140_000)
        );
        let mut connection = connect(&server, &long_header[..100_000]).await;
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        let _ = connection
            .write_all(&long_header.as_bytes()[100_000..])
            .await;
        assert_eq!(status(&mut connection).await, "431");
    }
    let store = |attributes: String| {
        server
            .request("POST", "/v1/cases/X/documents")
            .body(format!(
                r#"{{"name":"a","attributes":{{"a":{attributes}}}}}"#
            ))
    };
    expect(413, store(format!("\"{}\"", "x".repeat(128 << 10)))).await;
    expect(400, store("[".repeat(200_000) + &"]".repeat(200_000))).await;
    expect(
        400,
        server.request("GET", &format!("/v1/search?q={}", "(".repeat(8000))),
    )
    .await;
}

#[tokio::test]
async fn a_refused_upload_gets_its_answer_and_not_a_broken_connection() {
    // More than the connection's buffers hold.
    const SIZE: usize = 32 << 20;
    let installation = Installation::new();
    let server = capped(&installation);
    for (token, expected) in [
        ("unknown".to_owned(), "401"),
        (installation.token("reader", &[]), "403"),
    ] {
        let mut upload = connect(&server, &head_as(&token, "/v1/cases/X/documents", SIZE)).await;
        upload.write_all(&vec![b' '; SIZE]).await.unwrap();
        assert_eq!(status(&mut upload).await, expected);
    }
}

#[tokio::test]
async fn a_client_that_falls_silent_is_let_go() {
    let installation = Installation::new();
    let server = capped(&installation);
    let mut idle = connect(&server, "GET /healthz HTTP/1.1\r\n\r\n").await;
    let mut in_headers = connect(&server, "GET /healthz HTTP/1.1\r\nX: ").await;
    let mut in_body = connect(&server, &head(&server, "/v1/cases/X/documents", 10)).await;
    assert_eq!(status(&mut in_body).await, "400");
    // That took a minute, which is as long as a load balancer keeps an idle connection.
    let _first_answer = idle.read(&mut [0; 4096]).await.unwrap();
    idle.write_all(b"GET /healthz HTTP/1.1\r\n\r\n")
        .await
        .unwrap();
    assert_eq!(status(&mut idle).await, "200");
    in_headers.read_to_end(&mut Vec::new()).await.unwrap();
}

#[tokio::test]
async fn the_idle_timeout_is_a_setting() {
    let installation = Installation::configured("[server]\nidle_timeout_seconds = 1");
    let server = installation.serve();
    let mut idle = connect(&server, "GET /healthz HTTP/1.1\r\n\r\n").await;
    let closed = tokio::time::timeout(
        std::time::Duration::from_secs(60),
        idle.read_to_end(&mut Vec::new()),
    )
    .await;
    assert!(closed.is_ok());
    Installation::configured("[server]\nidle_timeout_seconds = 0").fails(
        &["init"],
        1,
        "idle_timeout_seconds",
    );
}

#[tokio::test]
async fn no_caller_keeps_the_others_from_writing() {
    let installation = Installation::new();
    installation.put("X", "a.txt", "a", &[]);
    let server = capped(&installation);
    let token = |name: &str, role: &str| {
        installation
            .run(&["token", "create", name, "--role", role])
            .trim()
            .to_owned()
    };
    let hold = |token: &str| {
        server
            .request_as(token, "POST", "/v1/cases/X/holds")
            .json(&json!({"reason": "suit"}))
    };
    let trickle = async |token: &str| {
        connect(&server, &(head_as(token, "/v1/cases/X/holds", 99) + "{")).await
    };
    assert_eq!(
        status(&mut trickle(&token("reader", "reader")).await).await,
        "403"
    );

    let mut slow = Vec::new();
    let polite = token("polite", "writer");
    for (greedy, is_room_for_writers) in [("first", true), ("second", false)] {
        let greedy = token(greedy, "writer");
        for _ in 0..260 {
            slow.push(trickle(&greedy).await);
        }
        // Its last is refused, so by then all its others have been admitted.
        let last_ones = slow
            .iter()
            .rev()
            .take(260)
            .map(|connection| Box::pin(connection.readable()));
        futures::future::select_all(last_ones).await.0.unwrap();
        expect(if is_room_for_writers { 201 } else { 503 }, hold(&polite)).await;
        expect(201, hold(&server.token)).await;
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_is_let_go() {
    const SIZE: usize = 32 << 20;
    let installation = Installation::new();
    let id = installation.put("X", "film.mp4", vec![0; SIZE], &[]);
    let server = capped(&installation);
    let request = format!(
        "GET /v1/cases/X/documents/{id}/content HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n",
        server.token
    );
    let mut download = connect(&server, &request).await;
    assert_eq!(status(&mut download).await, "200");
    let ends = format!(
        "{:04X} 0100007F:{:04X} ",
        download.peer_addr().unwrap().port(),
        download.local_addr().unwrap().port()
    );
    let is_open = || {
        std::fs::read_to_string("/proc/net/tcp")
            .unwrap()
            .contains(&ends)
    };
    assert!(is_open());
    eventually("the server closes its end", || !is_open());
    let mut received = Vec::new();
    assert!(download.read_to_end(&mut received).await.is_err() && received.len() < SIZE);
}

#[tokio::test]
async fn slow_outsiders_fill_their_own_slots_and_no_others() {
    let installation = Installation::new();
    let id = installation.put("X", "film.bin", vec![0; 16 << 20], &[]);
    let server = capped(&installation);
    let link = installation.run(&["share", "X", &id]);
    let path = link.trim().strip_prefix(&server.url).unwrap();
    let mut slow = Vec::new();
    for _ in 0..64 {
        let mut connection = connect(&server, &format!("GET {path} HTTP/1.1\r\n\r\n")).await;
        assert_eq!(status(&mut connection).await, "200");
        slow.push(connection);
    }
    expect(503, server.request_as("", "GET", path)).await;
    let content = server.request("GET", &format!("/v1/cases/X/documents/{id}/content"));
    assert_eq!(content.send().await.unwrap().status(), 200);
}
