//! The API as the receiving end of an import.

use async_trait::async_trait;
use casestore_core::{
    Batch, BatchResults, CaseBatch, CaseId, DocumentId, Error, KnownExternalId, Result,
};
use casestore_transfer::{Destination, Import, Payload};
use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde::Deserialize;
use serde_json::json;

use crate::client::{Client, streamed};

#[derive(Deserialize)]
struct KnownExternalIds {
    documents: Vec<KnownExternalId>,
    is_empty: bool,
}

#[async_trait]
impl Destination for Client {
    async fn send(&self, batch: &Batch, files: Vec<Payload>) -> Result<BatchResults> {
        let request = self.post(&["batch"]).query("lane", "bulk");
        if files.is_empty() {
            return request.body(batch).json().await;
        }
        let json = serde_json::to_string(batch)
            .map_err(|cause| Error::internal("cannot encode a batch").caused_by(&cause))?;
        let mut form = Form::new().text("batch", json);
        for payload in files {
            let part = match payload {
                Payload::Bytes(bytes) => Part::bytes(bytes),
                Payload::File(file) => Part::stream(streamed(tokio::fs::File::from_std(file))),
            };
            form = form.part("file", part);
        }
        request.with(|request| request.multipart(form)).json().await
    }

    async fn send_cases(&self, batch: &CaseBatch) -> Result<BatchResults> {
        self.post(&["batch", "cases"])
            .query("lane", "bulk")
            .body(batch)
            .json()
            .await
    }

    async fn find_external_ids(
        &self,
        ids: &[String],
        catch_up: bool,
    ) -> Result<Option<Vec<KnownExternalId>>> {
        let request = self
            .post(&["external-ids"])
            .body(&json!({ "ids": ids, "catch_up": catch_up }));
        let known: KnownExternalIds = request.json().await?;
        Ok((!known.is_empty).then_some(known.documents))
    }

    async fn move_document(
        &self,
        document: &KnownExternalId,
        to: &CaseId,
        import: &Import,
    ) -> Result<()> {
        let route = [
            "cases",
            document.case.as_str(),
            "documents",
            &document.id.to_string(),
            "move",
        ];
        self.post(&route)
            .query("lane", "bulk")
            .query("refile", import.refile)
            .query("dry_run", import.dry_run)
            .body(&json!({ "case": to }))
            .send()
            .await?;
        Ok(())
    }

    async fn supply_text(
        &self,
        case: &CaseId,
        id: DocumentId,
        sha256: Option<&str>,
        text: String,
    ) -> Result<()> {
        let route = ["cases", case.as_str(), "documents", &id.to_string(), "text"];
        let request = self
            .request(Method::PUT, &route)
            .query("lane", "bulk")
            .query("sha256", sha256);
        request.with(|request| request.body(text)).send().await?;
        Ok(())
    }
}
