//! `case erase`.

use std::time::Duration;

use anyhow::{Result, bail};
use casestore_core::{CaseId, ErasureReceipt, ErrorKind};
use clap::Args;

use super::protection::confirm;
use crate::{
    client::{Client, Reply},
    output::{self, Output},
};

const POLL: Duration = Duration::from_millis(100);

/// Erase a whole case for good: its documents, trash, title and attributes. Nothing in it may be held or retained
#[derive(Args)]
pub struct Erase {
    case: CaseId,
    /// Erase without asking. For a case that has been erased, it shows the receipt again
    #[arg(long)]
    yes: bool,
}

impl Erase {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let route = ["cases", self.case.as_str(), "erasure"];
        if !self.yes && !self.ask(client).await? {
            bail!(
                "nothing was erased; add --yes to erase {} without being asked",
                self.case
            );
        }

        let bar = output::progress("{spinner} {human_pos} purged");
        let mut reply: Reply<ErasureReceipt> = client.post(&route).json().await?;
        while reply.value.finished_at.is_none() {
            bar.set_position(reply.value.documents);
            tokio::time::sleep(POLL).await;
            reply = client.get(&route).json().await?;
        }
        drop(bar);

        let receipt = &reply.value;
        let documents = output::count(receipt.documents, "document");
        if !receipt.is_erased {
            let purged = if receipt.documents > 0 {
                format!(", though at least {documents} of it had been purged")
            } else {
                String::new()
            };
            bail!(
                "{} was not erased{purged}: {}",
                receipt.case,
                receipt.problem.as_deref().unwrap_or_default()
            );
        }
        let at = receipt.finished_at.map(output::time).unwrap_or_default();
        output.say(
            &reply,
            format_args!(
                "Erased {} and its {documents} at {at} UTC, as {} asked.",
                receipt.case, receipt.by
            ),
        )?;
        match &receipt.problem {
            Some(problem) => bail!("{problem}"),
            None => Ok(()),
        }
    }

    async fn ask(&self, client: &Client) -> Result<bool> {
        let title = match client
            .get(&["cases", self.case.as_str()])
            .json::<casestore_core::Case>()
            .await
        {
            Ok(case) => case
                .title
                .map(|title| format!(" ({title})"))
                .unwrap_or_default(),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{error}. If it has been erased, --yes shows the receipt")
            }
            Err(error) => return Err(error.into()),
        };
        confirm(
            "erase",
            format_args!("{}{title} and all that is in it", self.case),
        )
    }
}
