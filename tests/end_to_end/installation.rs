//! A scratch installation: a data folder, its commands and its servers.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    time::{Duration, Instant},
};

use reqwest::{Method, RequestBuilder, multipart};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub struct Installation {
    pub folder: TempDir,
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn field(rows: &[Value], name: &str) -> Vec<String> {
    let mut values: Vec<_> = rows
        .iter()
        .map(|row| row[name].as_str().unwrap().to_owned())
        .collect();
    values.sort();
    values
}

pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(
            started.elapsed() < Duration::from_secs(180),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Installation {
    pub fn new() -> Self {
        Self::configured("")
    }

    pub fn configured(config: &str) -> Self {
        let installation = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        installation.write("config.toml", config);
        installation
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A shell script that takes the place of a program, on [`Self::path_with_stand_ins`].
    pub fn stand_in(&self, program: &str, script: &str) {
        let file = self.write(&format!("bin/{program}"), format!("#!/bin/sh\n{script}"));
        fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn path_with_stand_ins(&self) -> String {
        format!(
            "{}:{}",
            self.path("bin").display(),
            std::env::var("PATH").unwrap()
        )
    }

    pub fn serve_with_path(&self, path: &str) -> Server {
        self.start(
            self.command(&["serve", "--listen", "127.0.0.1:0"])
                .env("PATH", path),
        )
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_under(&[], arguments)
    }

    /// Run by another program, such as a tracer.
    pub fn command_under(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let program = [wrapper, &[env!("CARGO_BIN_EXE_casestore")]].concat();
        let mut command = Command::new(program[0]);
        command
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("CASESTORE_CONFIG", "config.toml");
        command.envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "testtest"),
            ("AWS_SECRET_ACCESS_KEY", "testtest"),
        ]);
        command
            .args(&program[1..])
            .args(arguments)
            .stdin(Stdio::null());
        command
    }

    pub fn output(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.output(arguments);
        assert!(
            output.status.success(),
            "{arguments:?}: {}{}",
            text(&output.stdout),
            text(&output.stderr)
        );
        // No command sends a parameter that its route does not know.
        let notes = text(&output.stderr);
        assert!(
            !notes.contains("the server ignored"),
            "{arguments:?}: {notes}"
        );
        text(&output.stdout)
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Vec<Value> {
        self.run(&[&["--json"], arguments].concat())
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str], status: i32, message: &str) {
        let output = self.output(arguments);
        assert!(
            output.status.code() == Some(status) && text(&output.stderr).contains(message),
            "{arguments:?}: {output:?}"
        );
    }

    /// Stores a file, and gives the document's ID.
    #[track_caller]
    pub fn put(
        &self,
        case: &str,
        name: &str,
        content: impl AsRef<[u8]>,
        options: &[&str],
    ) -> String {
        self.write(name, content);
        field(&self.json(&[&["put", case, name], options].concat()), "id").remove(0)
    }

    /// The names of a query's hits, once the index has caught up.
    #[track_caller]
    pub fn search(&self, query: &str) -> Vec<String> {
        self.run(&["index", "wait", "default"]);
        field(&self.json(&["search", query, "--limit", "100000"]), "name")
    }

    pub fn token(&self, role: &str, groups: &[&str]) -> String {
        let groups: Vec<_> = groups.iter().flat_map(|group| ["--group", group]).collect();
        self.run(&[&["token", "create", role, "--role", role], &groups[..]].concat())
            .trim()
            .to_owned()
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, options: &[&str]) -> Server {
        self.start(&mut self.command(&[&["serve", "--listen", "127.0.0.1:0"], options].concat()))
    }

    pub fn start(&self, serve: &mut Command) -> Server {
        let mut server = self.launch(serve);
        server.token = self.token("admin", &[]);
        server
    }

    /// With no token yet.
    pub fn launch(&self, serve: &mut Command) -> Server {
        let mut child = serve.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok)
            .inspect(|line| eprintln!("server: {line}"));
        let url = log.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned()));
        // Keep reading, or the server would block on a full pipe.
        std::thread::spawn(move || log.count());
        let server = Server {
            child,
            url: url.unwrap_or_default(),
            token: String::new(),
        };
        assert!(!server.url.is_empty(), "the server did not start");
        server
    }

    pub fn content_files(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path("casestore-data/content"))
            .into_iter()
            .flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
            .collect()
    }
}

/// Killed when dropped.
pub struct Server {
    pub child: Child,
    pub url: String,
    pub token: String,
}

impl Server {
    /// A command's arguments, aimed at this server.
    pub fn remotely<'a>(&'a self, arguments: &[&'a str]) -> Vec<&'a str> {
        [&["--url", &self.url, "--token", &self.token], arguments].concat()
    }

    pub fn request_as(&self, token: &str, method: &str, path: &str) -> RequestBuilder {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_built_in_root_certs(false)
            .redirect(reqwest::redirect::Policy::none());
        client
            .build()
            .unwrap()
            .request(
                Method::from_bytes(method.as_bytes()).unwrap(),
                format!("{}{path}", self.url),
            )
            .bearer_auth(token)
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.request_as(&self.token, method, path)
    }

    pub async fn get(&self, path: &str) -> Value {
        expect(200, self.request("GET", path)).await
    }

    pub fn upload(
        &self,
        case: &str,
        metadata: &str,
        content: impl Into<Vec<u8>>,
    ) -> RequestBuilder {
        let form = multipart::Form::new()
            .text("metadata", metadata.to_owned())
            .part(
                "content",
                multipart::Part::bytes(content.into()).file_name("file.txt"),
            );
        self.request("POST", &format!("/v1/cases/{case}/documents"))
            .multipart(form)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn terminate(&mut self) -> std::process::ExitStatus {
        self.signal(Signal::TERM);
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The reply's JSON, which for an error must be a problem document.
pub async fn expect(status: u16, request: RequestBuilder) -> Value {
    let response = request.send().await.unwrap();
    let actual = response.status();
    let url = response.url().clone();
    let media_type = response.headers().get("content-type").cloned();
    let body = response.text().await.unwrap();
    assert_eq!(actual, status, "{url}: {body}");
    assert!(
        status < 400 || media_type.unwrap() == "application/problem+json",
        "{url}: {body}"
    );
    serde_json::from_str(&body).unwrap_or(Value::String(body))
}

pub fn show(installation: &Installation, id: &str) -> Value {
    installation.json(&["show", id]).remove(0)
}
