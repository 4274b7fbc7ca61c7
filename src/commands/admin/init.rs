//! `init`.

use anyhow::Result;

use crate::{client::Client, terminal::note};

/// The stores exist by now, and opening them has started the repository. The index is left.
pub async fn run(client: &Client) -> Result<()> {
    client.post(&["init"]).send().await?;
    note("the repository is ready");
    Ok(())
}
