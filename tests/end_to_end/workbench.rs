//! A server with one case, for the tests of pages, notes, bundles and links.

use std::process::Command;

use casestore_test_support as support;
use serde_json::{Value, json};

use crate::{
    cluster::{direct, initialised},
    hbase::on_hbase,
    installation::*,
    samples::{Pdf, lines},
};

/// Page 1 has a bank account, page 2 a skylight and page 3 a receipt.
pub const PROOF_OF_LOSS: &[u8] =
    include_bytes!("../../infra/sample/CLM-2024-0001/scans/proof-of-loss.tif");

pub struct Workbench {
    pub server: Server,
    pub installation: Installation,
}

pub fn pdf_of(pages: &[&str]) -> Vec<u8> {
    let pages = pages.iter().map(|text| lines(text)).collect();
    Pdf {
        pages,
        ..Pdf::default()
    }
    .bytes()
}

/// The route of a document that an answer gives.
pub fn route_of(document: &Value) -> String {
    format!("/v1/cases/X/documents/{}", document["id"].as_str().unwrap())
}

pub fn id_in(route: &str) -> &str {
    route.rsplit('/').next().unwrap()
}

impl Workbench {
    pub fn new() -> Self {
        Self::on(Installation::new())
    }

    pub fn on(installation: Installation) -> Self {
        Self {
            server: installation.serve(),
            installation,
        }
    }

    pub fn on_each_remote_store() -> impl Iterator<Item = Self> {
        let configs = [direct(), on_hbase(&[support::hbase()])];
        configs
            .into_iter()
            .map(|config| Self::on(initialised(&config)))
    }

    /// Gives its route.
    pub async fn put(&self, name: &str, content: impl Into<Vec<u8>>) -> String {
        let metadata = json!({"name": name}).to_string();
        route_of(&expect(201, self.server.upload("X", &metadata, content)).await)
    }

    pub async fn add_version(&self, route: &str, content: &'static str) {
        let request = self.server.request("PUT", &format!("{route}/content"));
        expect(200, request.body(content)).await;
    }

    pub async fn send(&self, status: u16, method: &str, route: &str, body: Value) -> Value {
        expect(status, self.server.request(method, route).json(&body)).await
    }

    pub async fn set_groups(&self, route: &str, groups: &[&str]) {
        self.send(200, "PATCH", route, json!({"groups": groups}))
            .await;
    }

    pub async fn refusal(&self, status: u16, method: &str, route: &str, body: Value) -> String {
        self.send(status, method, route, body).await["detail"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub async fn bytes(&self, route: &str) -> Vec<u8> {
        let response = self.server.request("GET", route).send().await.unwrap();
        let status = response.status();
        let body = response.bytes().await.unwrap();
        assert_eq!(status, 200, "{route}: {}", text(&body));
        body.into()
    }

    pub async fn purge(&self, route: &str) {
        for (method, route) in [("DELETE", route), ("POST", &format!("{route}/purge"))] {
            self.server
                .request(method, route)
                .send()
                .await
                .unwrap()
                .error_for_status()
                .unwrap();
        }
    }

    /// Each of a document's events as its action, and how its content was handed out.
    pub async fn actions(&self, route: &str) -> Vec<String> {
        let trail = self.server.get(&format!("{route}/audit?all=true")).await;
        let describe = |event: &Value| {
            event
                .get("access")
                .unwrap_or(&event["action"])
                .as_str()
                .unwrap()
                .to_owned()
        };
        trail["events"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    /// What a shell command prints about a document's file, which it finds as `file`.
    pub async fn inspect(&self, route: &str, command: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("file"),
            self.bytes(&format!("{route}/content")).await,
        )
        .unwrap();
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-ec", command])
            .env("OMP_THREAD_LIMIT", "1")
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{command}: {}{}",
            text(&output.stdout),
            text(&output.stderr)
        );
        text(&output.stdout)
    }

    /// The words of each page of a PDF, by `pdftotext`.
    pub async fn page_texts(&self, route: &str) -> Vec<String> {
        let all = self.inspect(route, "pdftotext file -").await;
        let words = |page: &str| page.split_whitespace().collect::<Vec<_>>().join(" ");
        all.split_terminator('\u{C}').map(words).collect()
    }
}
