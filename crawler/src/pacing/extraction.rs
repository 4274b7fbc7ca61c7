//! Text extraction's share of the pool.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use casestore_extraction::SourcePermits;
use parking_lot::Mutex;

use super::pool::{Client, Pool};

/// Makes all of text extraction one client of the pool, for as long as it holds or awaits a permit.
pub(crate) struct ExtractionPermits {
    pool: Pool,
    client: Mutex<Weak<Client>>,
}

impl ExtractionPermits {
    pub fn new(pool: Pool) -> Self {
        Self {
            pool,
            client: Mutex::default(),
        }
    }

    fn client(&self) -> Arc<Client> {
        let mut known = self.client.lock();
        if let Some(client) = known.upgrade() {
            return client;
        }
        let client = Arc::new(self.pool.client());
        *known = Arc::downgrade(&client);
        client
    }
}

#[async_trait]
impl SourcePermits for ExtractionPermits {
    async fn acquire(&self, source: &str) -> Box<dyn Send> {
        let client = self.client();
        let permit = client.acquire(source).await;
        Box::new((permit, client))
    }
}
