//! A new row whose external ID is already stored under another case: the old system may have moved its document.

use casestore_core::{CaseId, ErrorKind, ItemOutcome, KnownExternalId, Result};

use super::{
    sender::Sender,
    task::{Elsewhere, Outcome, Task, pending},
};

impl Sender<'_> {
    pub async fn look_elsewhere(&self, tasks: &mut [Task]) -> Result<()> {
        let Some(table) = self.table.as_ref().filter(|_| self.is_delta) else {
            return Ok(());
        };
        if self.lookup_failure.initialized() {
            return Ok(());
        }
        let is_open = |task: &&mut Task| {
            task.item.document.external_id.is_some()
                && task.is_first_version()
                && task.elsewhere.is_none()
        };
        let open: Vec<_> = pending(tasks).filter(is_open).collect();
        let results = self.probe(open.iter().map(|task| &task.item)).await?;
        let new = open
            .into_iter()
            .zip(results)
            .filter(|(_, result)| result.outcome == ItemOutcome::Created);
        let new: Vec<_> = new.map(|(task, _)| task).collect();

        let ids: Vec<_> = new
            .iter()
            .filter_map(|task| task.item.document.external_id.clone())
            .collect();
        let mut found = self.look_up(&ids).await?;
        // A manifest that has the ID under both cases means two documents.
        found.retain(|known| !table.lists(&self.case_ids.key(&known.case), &known.external_id));
        for task in new {
            let external_id = task.item.document.external_id.as_ref();
            let others: Vec<_> = found
                .iter()
                .filter(|known| Some(&known.external_id) == external_id)
                .collect();
            self.report_or_move(task, &others).await?;
        }
        Ok(())
    }

    /// Storing never waits for an index, so only an import that is to move documents fails without one.
    async fn look_up(&self, ids: &[String]) -> Result<Vec<KnownExternalId>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        // Batches wait their turn here, and must not each wait for an index that has just been given up on.
        let catch_up = async || match self.lookup_failure.get() {
            Some(failure) => Err(failure.clone()),
            None => self
                .destination
                .find_external_ids(&[], true)
                .await
                .map(drop),
        };
        let found = match self.caught_up.get_or_try_init(catch_up).await {
            Ok(()) => self.destination.find_external_ids(ids, false).await,
            Err(error) => Err(error),
        };
        match found {
            Err(error) if !self.import.move_documents => {
                let _only_the_first = self.lookup_failure.set(error);
                Ok(Vec::new())
            }
            found => Ok(found?.unwrap_or_default()),
        }
    }

    async fn report_or_move(&self, task: &mut Task, others: &[&KnownExternalId]) -> Result<()> {
        match others {
            [] => {}
            [only] if self.import.move_documents => self.move_here(task, only).await?,
            [first, second, ..] if self.import.move_documents => task.reject(format_args!(
                "its external ID is in both {} and {}, so it is not clear which document to move; move one yourself, or leave out --move",
                first.case, second.case
            )),
            [first, ..] => {
                task.elsewhere = Some(Elsewhere::Left);
                task.warnings.push(format!(
                    "the external ID {:?} is also in {}, as document {}; with --move that one is moved, and without it this row is a new document",
                    first.external_id, first.case, first.id
                ));
            }
        }
        Ok(())
    }

    async fn move_here(&self, task: &mut Task, document: &KnownExternalId) -> Result<()> {
        let to: CaseId = task.item.case.parse()?;
        if let Err(error) = self
            .destination
            .move_document(document, &to, self.import)
            .await
        {
            if matches!(
                error.kind(),
                ErrorKind::Unavailable | ErrorKind::Unauthenticated
            ) {
                return Err(error);
            }
            task.reject(format_args!(
                "its document cannot be moved from {}: {error}",
                document.case
            ));
            return Ok(());
        }
        if self.import.dry_run {
            task.outcome = Some(Outcome::Accepted(ItemOutcome::Updated));
        }
        task.elsewhere = Some(Elsewhere::Moved);
        Ok(())
    }
}
