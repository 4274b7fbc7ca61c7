//! Whether a document's current record and text match a bulk job's query.

use tokio::{sync::Semaphore, task::spawn_blocking};

use crate::{
    Repository, Result, TextStatus,
    query::{Query, Searchable},
    repository::access::documents::LoadedDocument,
};

/// A longer text waits for a permit, since its words take several times its size.
const SHORT_TEXT_BYTES: u64 = 256 * 1024;

pub(super) enum Verdict {
    Matches,
    Differs,
    /// It does not match by the text that there is, which for this reason is not all.
    Unsearched(String),
}

pub(super) async fn judge(
    repository: &Repository,
    query: &Query,
    loaded: &LoadedDocument,
    long_texts: &Semaphore,
) -> Result<Verdict> {
    let record = &loaded.record;
    let case_ids = repository.case_ids();
    let mut searchable =
        Searchable::of_record_in(record, Some(&loaded.case.record), case_ids, |_| true);
    match query.decide_without_text(&mut searchable) {
        Some(true) => return Ok(Verdict::Matches),
        Some(false) => return Ok(Verdict::Differs),
        None => {}
    }

    let mut _permit = None;
    if record.text_bytes() > SHORT_TEXT_BYTES {
        _permit = long_texts.acquire().await.ok();
    }
    let text = repository.texts().read(record).await?;
    let is_lost = text.is_none() && record.text_bytes() > 0;
    let text = repository.texts().with_notes(record, text).await?;
    let query = query.clone();
    let matches =
        move || query.matches(&mut searchable.with_text(&text.unwrap_or_default(), case_ids));
    if spawn_blocking(matches).await? {
        return Ok(Verdict::Matches);
    }
    Ok(match record.text_status() {
        _ if is_lost => Verdict::Unsearched("its extracted text cannot be read".to_owned()),
        None | Some(TextStatus::Done | TextStatus::Empty) => Verdict::Differs,
        Some(status) => Verdict::Unsearched(format!("the status of its text is {}", status.name())),
    })
}
