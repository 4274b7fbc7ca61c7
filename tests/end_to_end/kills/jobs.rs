//! Kills during jobs. A case's documents go through every kind of job, and each job is killed on its way.

use std::{collections::BTreeMap, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::event_log::{Follower, Log};
use crate::installation::*;

/// More than one step of a job takes. Half are of the type `held`, and half `free`.
const DOCUMENTS: usize = 220;

#[derive(Default)]
struct Counts {
    kills: usize,
    /// The kills that left a job unfinished.
    cuts: usize,
    documents: usize,
    events: usize,
}

struct Run<'a> {
    installation: Installation,
    /// `None` from a kill until the next request.
    server: Option<Server>,
    follower: Follower,
    random: &'a mut StdRng,
    counts: &'a mut Counts,
}

impl Run<'_> {
    fn server(&mut self) -> &Server {
        self.server.get_or_insert_with(|| self.installation.serve())
    }

    async fn ids(&mut self, case: &str, query: &str) -> Vec<String> {
        let route = format!("/v1/cases/{case}/documents?limit=1000&q={query}");
        let listing = self.server().get(&route).await;
        field(listing["documents"].as_array().unwrap(), "id")
    }

    /// Begins a job, and kills the server as soon as it has changed one of `ids` in `case`. It gives the job's ID.
    async fn kill_during(
        &mut self,
        route: &str,
        body: Value,
        case: &str,
        ids: &[String],
    ) -> String {
        let watched = &ids[self.random.random_range(0..=ids.len() * 4 / 5)];
        let watched = format!("/v1/cases/{case}/documents/{watched}");
        let server = self.server.take().unwrap();
        let look = async || {
            let response = server.request("GET", &watched).send().await.unwrap();
            (response.status(), response.text().await.unwrap())
        };
        let before = look().await;
        expect(202, server.request("POST", route).json(&body)).await;
        let kill = async {
            while look().await == before {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            server.signal(Signal::KILL);
        };
        let kill = async {
            let in_time = tokio::time::timeout(Duration::from_secs(180), kill).await;
            in_time.expect("the job never reached the document");
        };
        tokio::join!(kill, self.follower.follow_until_killed(&server));
        drop(server);

        // Asked while no server runs, since the next one would carry on with the job.
        let jobs = self.installation.json(&["job", "list"]);
        let started_at = |job: &&Value| {
            job["started_at"]
                .as_str()
                .unwrap()
                .parse::<jiff::Timestamp>()
                .unwrap()
        };
        let job = jobs.iter().max_by_key(started_at).unwrap();
        self.counts.kills += 1;
        self.counts.cuts += usize::from(job["state"] == "running");
        job["id"].as_str().unwrap().to_owned()
    }

    async fn finish(&mut self, id: &str) -> Value {
        let server = self.server();
        let ended = async {
            loop {
                let job = server.get(&format!("/v1/jobs/{id}")).await;
                if job["state"] != "running" {
                    return job;
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let job = tokio::time::timeout(Duration::from_secs(180), ended).await;
        let job = job.expect("the job never ended");
        assert_eq!(job["state"], "done", "{job}");
        job
    }

    /// Its report and its counts must have just the documents that are to be changed, and to be refused.
    async fn bulk(&mut self, request: Value, case: &str, changed: &[String], refused: &[String]) {
        let id = self.kill_during("/v1/jobs", request, case, changed).await;
        let job = self.finish(&id).await;
        let route = format!("/v1/jobs/{id}/report?limit=1000");
        let report = self.server().get(&route).await;
        let mut reported = BTreeMap::<_, Vec<_>>::new();
        for item in report["items"].as_array().unwrap() {
            let outcome = item["outcome"].as_str().unwrap();
            let id = item["id"].as_str().unwrap();
            reported.entry(outcome).or_default().push(id);
        }
        assert_eq!(reported.remove("changed").unwrap(), changed, "{job}");
        assert_eq!(reported.remove("refused").unwrap_or_default(), refused);
        assert!(reported.is_empty(), "{reported:?}");
        assert_eq!(job["done"], changed.len(), "{job}");
        assert_eq!(job["refused"], refused.len(), "{job}");
    }

    /// `None` if there is nothing to merge.
    async fn kill_during_merge(&mut self, from: &str, into: &str) -> Option<String> {
        let ids = self.ids(from, "*").await;
        if ids.is_empty() {
            return None;
        }
        let route = format!("/v1/cases/{from}/merge");
        Some(
            self.kill_during(&route, json!({"case": into}), from, &ids)
                .await,
        )
    }

    async fn go_through_every_job(&mut self) {
        let all = self.ids("A", "*").await;
        let held = self.ids("A", "type:held").await;
        let free = self.ids("A", "type:free").await;
        assert_eq!([held.len(), free.len()], [DOCUMENTS / 2; 2]);

        let edit = json!({"action": "edit", "ids": all, "patch": {"folder": "seen"}});
        self.bulk(edit, "A", &all, &[]).await;
        let hold = json!({"action": "hold", "query": "type:held", "hold": {"reason": "suit"}});
        self.bulk(hold, "A", &held, &[]).await;
        let move_all = json!({"action": "move", "case": "A", "to": "B"});
        self.bulk(move_all, "A", &free, &held).await;
        expect(409, self.server().request("POST", "/v1/cases/A/erasure")).await;
        let release = json!({"action": "release", "matter": "suit"});
        self.bulk(release, "A", &held, &[]).await;
        let merge = self.kill_during_merge("A", "B").await.unwrap();
        self.finish(&merge).await;

        let merge = self.kill_during_merge("B", "C").await.unwrap();
        self.installation.run(&["job", "cancel", &merge]);
        let left = field(&self.installation.json(&["ls", "B"]), "id");
        self.server();
        self.installation.run(&["index", "wait"]);
        assert_eq!(self.ids("B", "*").await, left, "a cancelled merge went on");
        if let Some(merge) = self.kill_during_merge("B", "C").await {
            self.finish(&merge).await;
        }
        assert_eq!(self.ids("C", "*").await, all);

        let delete = json!({"action": "delete", "query": "type:free"});
        self.bulk(delete, "C", &free, &[]).await;
        assert_eq!(self.installation.search("folder:seen").len(), held.len());
        let route = "/v1/cases/C/erasure";
        let erasure = self.kill_during(route, json!({}), "C", &held).await;
        assert_eq!(self.finish(&erasure).await["done"], DOCUMENTS);
        self.check_the_end(&held, &free).await;
    }

    async fn check_the_end(&mut self, held: &[String], free: &[String]) {
        let installation = &self.installation;
        eventually("the content is erased", || {
            installation.content_files().is_empty()
        });
        assert_eq!(installation.search(""), [""; 0]);
        installation.run(&["index", "verify"]);

        let log = Log::verified(installation);
        let server = self.server.as_ref().unwrap();
        self.follower.check(server, &log).await;
        for (ids, history) in [
            (
                held,
                "created edited hold_placed hold_released moved moved purged",
            ),
            (free, "created edited moved moved deleted purged"),
        ] {
            for id in ids {
                assert_eq!(log.histories[id].join(" "), history, "{id}");
            }
        }
        self.counts.documents += log.histories.len();
        self.counts.events += log.events.len();
    }
}

fn filled() -> Installation {
    let installation = Installation::new();
    installation.write("file.txt", "imported");
    let mut manifest = "case,name,type,file\n".to_owned();
    for number in 0..DOCUMENTS {
        let kind = ["held", "free"][number % 2];
        let file = if number % 25 == 0 { "file.txt" } else { "" };
        manifest += &format!("A,n{number},{kind},{file}\n");
    }
    installation.write("m.csv", manifest);
    installation.run(&["import", "m.csv"]);
    installation.run(&["index", "wait"]);
    installation
}

#[tokio::test]
async fn each_job_resumes_and_changes_each_document_once() {
    let mut random = StdRng::seed_from_u64(1);
    let mut counts = Counts::default();
    while counts.kills < super::wanted(1) {
        let mut run = Run {
            installation: filled(),
            server: None,
            follower: Follower::default(),
            random: &mut random,
            counts: &mut counts,
        };
        run.go_through_every_job().await;
    }
    let Counts {
        kills,
        cuts,
        documents,
        events,
    } = counts;
    println!(
        "jobs: {kills} kills, one for each job, cut {cuts} jobs; {documents} documents; {events} events verified"
    );
    assert!(cuts > 0);
}
