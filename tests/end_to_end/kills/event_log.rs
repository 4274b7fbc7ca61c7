//! What the event log must hold after kills.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use serde_json::Value;

use crate::installation::*;

/// Reads the feed up to the moment of each kill, and goes on from there with the next server.
#[derive(Default)]
pub struct Follower {
    cursor: Option<String>,
    events: Vec<Value>,
}

impl Follower {
    /// Says whether there is more. `None` once the server is gone.
    async fn read_page(&mut self, server: &Server) -> Option<bool> {
        let mut request = server.request("GET", "/v1/events?limit=1000");
        if let Some(cursor) = &self.cursor {
            request = request.query(&[("cursor", cursor)]);
        }
        let response = request.send().await.ok()?;
        assert!(response.status().is_success(), "{response:?}");
        let page: Value = response.json().await.ok()?;
        self.cursor = Some(page["next"].as_str().unwrap().to_owned());
        self.events
            .extend_from_slice(page["events"].as_array().unwrap());
        page["more"].as_bool()
    }

    pub async fn follow_until_killed(&mut self, server: &Server) {
        while self.read_page(server).await.is_some() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn check(&mut self, server: &Server, log: &Log) {
        while self.read_page(server).await.unwrap() {}
        assert!(self.events == log.events, "the follower saw another log");
    }
}

pub struct Log {
    pub events: Vec<Value>,
    /// By each document's ID, the action that made each of its revisions.
    pub histories: BTreeMap<String, Vec<String>>,
}

impl Log {
    /// It fails unless the log verifies, and has each event and each revision once.
    pub fn verified(installation: &Installation) -> Self {
        let report = installation.json(&["events", "verify"]).remove(0);
        let events = installation.json(&["events"]);
        assert_eq!(report["events"], events.len());
        let ids: HashSet<_> = events.iter().map(|event| &event["id"]).collect();
        assert_eq!(ids.len(), events.len(), "the feed repeated an event");

        let is_revision =
            |event: &&Value| event["document"].is_string() && event["revision"].is_u64();
        let mut revisions: Vec<_> = events.iter().filter(is_revision).collect();
        revisions.sort_by_key(|event| event["revision"].as_u64());
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for event in revisions {
            let id = event["document"].as_str().unwrap().to_owned();
            let history = histories.entry(id).or_default();
            history.push(event["action"].as_str().unwrap().to_owned());
            assert_eq!(event["revision"], history.len(), "{event}");
        }
        Self { events, histories }
    }

    /// For documents that were stored once, and never changed.
    pub fn check_only_created(&self, count: usize) {
        assert_eq!(self.histories.len(), count);
        assert!(self.histories.values().all(|it| *it == ["created"]));
    }
}
