//! A workbook that was imported before its number formats were read has `4217` stored for its `004217`.
//! Its rows go on matching those IDs.

use casestore_core::{ItemOutcome, ItemResult, Result};

use super::{
    sender::Sender,
    task::{Task, pending},
};

fn is_known(result: &ItemResult) -> bool {
    !matches!(
        result.outcome,
        ItemOutcome::Created | ItemOutcome::Refused | ItemOutcome::Failed
    )
}

fn has_case(result: &ItemResult) -> bool {
    result.outcome == ItemOutcome::Created && result.started_case.is_none()
}

impl Sender<'_> {
    pub async fn keep_former_ids(&self, tasks: &mut [Task]) -> Result<()> {
        let tasks: Vec<_> = pending(tasks)
            .filter(|task| task.former.is_some())
            .collect();
        let as_shown = self.probe(tasks.iter().map(|task| &task.item)).await?;
        let as_before = self
            .probe(tasks.iter().filter_map(|task| task.former.as_deref()))
            .await?;
        for ((task, shown), before) in tasks.into_iter().zip(as_shown).zip(as_before) {
            let Some(former) = task.former.take().filter(|_| !is_known(&shown)) else {
                continue;
            };
            if is_known(&before) {
                task.item = *former;
            } else if has_case(&before) && !has_case(&shown) {
                // A new row joins the others of its case.
                task.item.case = former.case;
            }
        }
        Ok(())
    }
}
