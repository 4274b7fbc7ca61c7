//! Sending the ready-made text of documents that a batch has just stored.

use std::path::Path;

use casestore_core::{Error, ErrorKind, ItemOutcome, Result, limits};
use encoding_rs::{Encoding, UTF_8};
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    sender::Sender,
    task::{Outcome, Task},
};

const AT_ONCE: usize = 4;

/// In UTF-16, the longest text that is taken may be twice as long.
pub(super) const FILE_BYTES: u64 = 2 * limits::SUPPLIED_TEXT_BYTES as u64;

impl Sender<'_> {
    pub async fn send_texts(&self, tasks: &mut [Task]) -> Result<()> {
        if self.import.dry_run {
            return Ok(());
        }
        let is_stored = |task: &&mut Task| matches!(task.outcome, Some(Outcome::Accepted(outcome)) if outcome != ItemOutcome::Gone);
        let with_text = tasks
            .iter_mut()
            .filter(|task| task.text_file.is_some())
            .filter(is_stored);
        let sends: Vec<_> = with_text.map(|task| self.send_text(task)).collect();
        stream::iter(sends)
            .buffer_unordered(AT_ONCE)
            .try_collect()
            .await
    }

    async fn send_text(&self, task: &mut Task) -> Result<()> {
        match self.try_send_text(task).await {
            Ok(()) => {}
            // The row is an earlier version, or somebody has added one here.
            Err(error) if error.kind() == ErrorKind::Stale => {}
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => task
                .warnings
                .push(format!("its ready-made text was left out: {error}")),
        }
        task.text_file = None;
        Ok(())
    }

    async fn try_send_text(&self, task: &mut Task) -> Result<()> {
        let (Some(path), Some(result)) = (&task.text_file, &task.result) else {
            return Ok(());
        };
        let id = result
            .id
            .ok_or_else(|| Error::internal("the server did not name its document"))?;
        let (text, has_errors) = self.read_text(path).await?;
        if has_errors {
            let warning = "some characters of its ready-made text cannot be read; name its encoding with --encoding";
            task.warnings.push(warning.to_owned());
        }
        // A load file has an empty one for a document in which nothing was found. The filters may do better.
        if text.trim().is_empty() {
            return Ok(());
        }
        let case = task.item.case.parse()?;
        self.destination
            .supply_text(&case, id, result.sha256.as_deref(), text)
            .await
    }

    async fn read_text(&self, path: &Path) -> Result<(String, bool)> {
        let bytes = tokio::fs::read(path).await;
        let bytes = bytes
            .map_err(|cause| Error::io(format_args!("cannot read {}", path.display()), &cause))?;
        let label = self.import.manifest.encoding.as_deref();
        let encoding = label
            .and_then(|label| Encoding::for_label(label.as_bytes()))
            .unwrap_or(UTF_8);
        let (text, _, has_errors) = encoding.decode(&bytes);
        Ok((text.into_owned(), has_errors))
    }
}
