//! [`SourcePermits`].

use async_trait::async_trait;

/// Shares out access to where content lies, between extraction and crawls.
#[async_trait]
pub trait SourcePermits: Send + Sync {
    /// Waits for a permit to read from `source`, which lasts until the result is dropped.
    async fn acquire(&self, source: &str) -> Box<dyn Send>;
}
