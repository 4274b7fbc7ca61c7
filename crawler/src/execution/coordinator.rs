//! Keeps one task on this node for each running crawl.

use std::{collections::BTreeMap, time::Duration};

use casestore_core::Result;
use casestore_search::{Generation, RunMode};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    crawler::Crawler,
    crawls::record::{Crawl, CrawlState},
};

const POLL: Duration = Duration::from_secs(1);
const FINISHED_KEPT: usize = 20;

impl Crawler {
    pub(crate) async fn coordinate(&self, mode: RunMode) {
        let mut tasks: BTreeMap<String, AbortOnDropHandle<()>> = BTreeMap::new();
        let mut crawl_changes = self.changes().watch();
        let mut index_changes = self.indexes().watch();
        while self.indexes().engine().is_ok() {
            match self.reconcile().await {
                Ok(unfinished) => {
                    // A paused crawl's task ends by itself, once it has saved what it has done.
                    tasks.retain(|id, task| {
                        unfinished.iter().any(|crawl| crawl.id == *id) && !task.is_finished()
                    });
                    let running = unfinished
                        .into_iter()
                        .filter(|crawl| crawl.state == CrawlState::Running);
                    for Crawl { id, .. } in running {
                        tasks.entry(id.clone()).or_insert_with(|| {
                            AbortOnDropHandle::new(tokio::spawn(self.clone().drive(id, mode)))
                        });
                    }
                }
                Err(error) => {
                    tracing::debug!(%error, "cannot read the list of crawls");
                    // The failed round may have signalled a change itself, and would be run again
                    // without end.
                    sleep(POLL).await;
                }
            }
            tokio::select! {
                biased;
                _ = crawl_changes.changed() => {}
                _ = index_changes.changed() => {}
                () = sleep(POLL) => {}
            }
        }
    }

    /// Brings the crawls into line with the generations, and gives those that are not over.
    async fn reconcile(&self) -> Result<Vec<Crawl>> {
        let mut crawls = self.crawls().await?;
        // Read after the crawls, so that a crawl's generation is here unless it has been given up.
        let generations = self.indexes().generations().await?;

        for generation in &generations {
            if !generation.is_serving {
                self.ensure_rebuild(generation, &mut crawls).await?;
            }
        }

        let (finished, unfinished): (Vec<Crawl>, Vec<Crawl>) =
            crawls.into_iter().partition(|crawl| crawl.state.is_over());
        for crawl in finished.iter().skip(FINISHED_KEPT) {
            self.remove(crawl).await?;
        }

        let mut going_on = Vec::new();
        for crawl in unfinished {
            let has_generation = generations
                .iter()
                .any(|generation| generation.name == crawl.generation);
            if !has_generation {
                let problem = "its index was dropped or replaced".to_owned();
                self.end(&crawl.id, CrawlState::Cancelled, Some(problem))
                    .await?;
            } else {
                going_on.push(crawl);
            }
        }
        Ok(going_on)
    }

    /// Gives a new generation its crawl, or finishes the clean-up that a crash left half done.
    async fn ensure_rebuild(&self, generation: &Generation, crawls: &mut Vec<Crawl>) -> Result<()> {
        // By ID, which is what keeps a second crawl from being registered.
        let id = Crawl::rebuild_id(generation);
        match crawls.iter().find(|crawl| crawl.id == id) {
            Some(crawl) if crawl.state.is_over() => {
                // A damaged record may name another generation.
                let mut crawl = crawl.clone();
                crawl.generation = generation.name.clone();
                self.clean_up(&crawl).await?;
            }
            Some(_) => {}
            None => crawls.insert(0, self.register_rebuild(generation).await?),
        }
        Ok(())
    }
}
