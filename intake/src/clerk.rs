//! Filing one arrival, once, wherever it came from.

use std::{collections::BTreeSet, fs::File, io::Seek, path::Path};

use casestore_core::{
    Actor, CaseId, CasePatch, DocumentId, Error, ErrorKind, NewDocument, Repository, Result,
    content::{ByteStream, stream_of},
    limits,
};
use casestore_pages::Pages;
use futures::{StreamExt, TryStreamExt};
use tokio_util::io::ReaderStream;

use crate::{
    case_pattern::CasePattern,
    destinations::{self, Destination, takes_documents},
    settings::IntakeSettings,
};

/// A text that names this many cases is not about any one of them.
const TOO_MANY_CASES: usize = 20;
/// Each takes a pass over the whole email, while other arrivals wait.
const MOST_ATTACHMENTS: usize = 500;
const BLOCK_BYTES: usize = 256 * 1024;

/// A file or a message that is ready to be filed.
pub(crate) struct Arrival {
    /// The same whenever this very arrival is seen again, and never for another.
    pub key: String,
    /// The folders that it lies in, outermost first.
    pub folders: Vec<String>,
    /// A message has none, and is named by its subject.
    pub name: Option<String>,
    pub content: Content,
}

pub(crate) enum Content {
    File(File),
    Memory(Vec<u8>),
}

pub(crate) enum Outcome {
    /// It is durable, and so are its attachments.
    Filed,
    /// It changed while it was read, and nothing was stored.
    Changed,
    /// Trying again would not help, for this reason.
    Refused(String),
}

pub(crate) struct Clerk {
    repository: Repository,
    pages: Pages,
    actor: Actor,
    pub pattern: CasePattern,
    pub unfiled: CaseId,
    unfiled_groups: BTreeSet<String>,
}

impl Arrival {
    /// One that lies at this path inside a folder.
    pub fn at(path: &Path, key: String, content: Content) -> Self {
        let parts = path.iter().map(|part| part.to_string_lossy().into_owned());
        let mut folders: Vec<_> = parts.collect();
        Self {
            key,
            name: folders.pop(),
            folders,
            content,
        }
    }

    fn body(&self) -> Result<ByteStream<'static>> {
        let file = match &self.content {
            Content::File(file) => file,
            Content::Memory(bytes) => return Ok(stream_of(bytes.clone())),
        };
        let unreadable = |cause| Error::io("cannot read it", &cause);
        let mut file = file.try_clone().map_err(unreadable)?;
        file.rewind().map_err(unreadable)?;
        let blocks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), BLOCK_BYTES);
        Ok(blocks.map_err(unreadable).boxed())
    }

    fn is_email(&self) -> bool {
        let Some(name) = &self.name else {
            return true;
        };
        let extension = Path::new(name).extension().unwrap_or_default();
        extension.eq_ignore_ascii_case("eml") || extension.eq_ignore_ascii_case("msg")
    }
}

impl Clerk {
    pub fn new(repository: &Repository, pages: &Pages, settings: &IntakeSettings) -> Result<Self> {
        Ok(Self {
            repository: repository.clone(),
            pages: pages.clone(),
            actor: Actor::admin(format!("intake {}", settings.label())),
            pattern: settings.pattern(repository.case_ids())?,
            unfiled: settings.unfiled_case()?,
            unfiled_groups: settings
                .unfiled_groups
                .iter()
                .map(|group| group.trim().to_owned())
                .collect(),
        })
    }

    /// After an error, the arrival should stay where it is and be tried again. `is_unchanged` is asked once it is read.
    pub async fn file(
        &self,
        arrival: &Arrival,
        is_unchanged: impl Fn() -> bool,
    ) -> Result<Outcome> {
        let subject = match self.subject(arrival).await? {
            Ok(subject) => subject,
            Err(reason) => return Ok(Outcome::Refused(reason)),
        };
        let texts = arrival.folders.iter().chain(&arrival.name).chain(&subject);
        let named: Vec<_> = texts
            .map(|text| self.pattern.find(text, TOO_MANY_CASES))
            .collect();

        let stored = self
            .store_once(arrival, subject.as_deref(), &named, is_unchanged)
            .await?;
        destinations::forget(&self.repository, &arrival.key).await?;
        match stored {
            Ok((case, id)) if subject.is_some() => self.file_attachments(&case, id).await,
            Ok(_) => Ok(Outcome::Filed),
            Err(outcome) => Ok(outcome),
        }
    }

    /// Where its document was stored, now or before. The inner error says why there is none.
    async fn store_once(
        &self,
        arrival: &Arrival,
        subject: Option<&str>,
        named: &[Vec<CaseId>],
        is_unchanged: impl Fn() -> bool,
    ) -> Result<Result<(CaseId, DocumentId), Outcome>> {
        let key = &arrival.key;
        if let Some(earlier) = self.filed_before(key, named).await? {
            return Ok(Ok(earlier));
        }
        let mut destination = self.destination(named).await?;
        // Attempts do not overlap on a store that only this process can open.
        if self.repository.is_shared() {
            destination = destinations::agree(&self.repository, key, &destination).await?;
            // Another attempt may have stored it since the first look, and removed its destination.
            if let Some(earlier) = self.filed_before(key, named).await? {
                return Ok(Ok(earlier));
            }
        }

        let name = arrival.name.clone();
        let mut new = NewDocument::named(name.unwrap_or_else(|| message_name(subject)));
        let folders = arrival.folders.get(destination.outer_folders..);
        new.folder = Some(folders.unwrap_or_default().join("/"));
        new.import_key = Some(key.clone());
        let mut draft = match self.repository.draft(&self.actor, &destination.case, new) {
            Ok(draft) => draft,
            Err(error) => return Ok(Err(Outcome::Refused(error.to_string()))),
        };
        self.repository
            .attach(&mut draft, None, arrival.body()?)
            .await?;
        if !is_unchanged() {
            self.repository.discard(draft).await;
            return Ok(Err(Outcome::Changed));
        }
        let stored = self.repository.commit(draft).await?;
        Ok(Ok((destination.case, stored.document.id)))
    }

    /// `None` unless it is an email. The inner error says why an email is not fit to be filed.
    async fn subject(&self, arrival: &Arrival) -> Result<Result<Option<String>, String>> {
        if !arrival.is_email() {
            return Ok(Ok(None));
        }
        let name = arrival.name.as_deref().unwrap_or("message.eml");
        Ok(match self.pages.take_apart(name, arrival.body()?).await? {
            Ok(message) if message.attachments.len() <= MOST_ATTACHMENTS => {
                Ok(Some(message.subject))
            }
            Ok(_) => Err(format!(
                "it has more than {MOST_ATTACHMENTS} attachments; upload it by hand"
            )),
            Err(reason) => Err(format!(
                "it cannot be read as an email: {reason}; move it back to try again, or upload it by hand"
            )),
        })
    }

    /// Cases come and go between two tries, so it looks in each that an earlier try could have chosen.
    async fn filed_before(
        &self,
        key: &str,
        named: &[Vec<CaseId>],
    ) -> Result<Option<(CaseId, DocumentId)>> {
        for case in named.iter().flatten().chain([&self.unfiled]) {
            if let Some(id) = self.repository.imported(&self.actor, case, key).await? {
                return Ok(Some((case.clone(), id)));
            }
        }
        Ok(None)
    }

    /// The first text that names any existing case decides.
    async fn destination(&self, named: &[Vec<CaseId>]) -> Result<Destination> {
        for (position, cases) in named.iter().enumerate() {
            let mut existing = Vec::new();
            for case in cases {
                if takes_documents(&self.repository, case).await? {
                    existing.push(case);
                }
            }
            match existing[..] {
                _ if cases.len() == TOO_MANY_CASES => break,
                [] => {}
                [case] => {
                    return Ok(Destination {
                        case: case.clone(),
                        outer_folders: position + 1,
                    });
                }
                _ => break,
            }
        }
        self.prepare_unfiled_case().await?;
        Ok(Destination {
            case: self.unfiled.clone(),
            outer_folders: 0,
        })
    }

    /// Only when something is to go there, so that an empty repository stays fit for a restore.
    async fn prepare_unfiled_case(&self) -> Result<()> {
        let mut patch = CasePatch::default();
        patch.groups = Some(Some(self.unfiled_groups.iter().cloned().collect()));
        let revision = match self.repository.case(&self.actor, &self.unfiled).await {
            Ok(case)
                if self.unfiled_groups.is_empty()
                    || case.groups.iter().eq(&self.unfiled_groups) =>
            {
                return Ok(());
            }
            Ok(_) => None,
            Err(error) if error.kind() == ErrorKind::NotFound => Some(0),
            Err(error) => return Err(error),
        };
        match self
            .repository
            .edit_case(&self.actor, &self.unfiled, revision, &patch)
            .await
        {
            // Another arrival has just started it.
            Err(error) if error.kind() == ErrorKind::Stale => {
                Box::pin(self.prepare_unfiled_case()).await
            }
            edited => edited.map(drop),
        }
    }

    async fn file_attachments(&self, case: &CaseId, email: DocumentId) -> Result<Outcome> {
        let attempt = || self.pages.file_all_attachments(&self.actor, case, email);
        // The first may fail only because someone has just moved the email.
        if attempt().await.is_ok() {
            return Ok(Outcome::Filed);
        }
        match attempt().await {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Conflict | ErrorKind::Invalid | ErrorKind::TooLarge
                ) =>
            {
                Ok(Outcome::Refused(format!(
                    "it is stored as document {email}, but not every attachment is: {error}"
                )))
            }
            filed => filed.map(|()| Outcome::Filed),
        }
    }
}

/// A name that any file system takes.
fn message_name(subject: Option<&str>) -> String {
    let is_separator = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '/' | '\\');
    let words: Vec<_> = subject
        .unwrap_or_default()
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        return "(no subject).eml".to_owned();
    }
    let stem = words.join(" ");
    format!(
        "{}.eml",
        &stem[..stem.floor_char_boundary(limits::NAME_BYTES / 5)]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_named_by_its_subject() {
        assert_eq!(
            message_name(Some(" Re: roof\r\n\t1/2 ")),
            "Re: roof 1 2.eml"
        );
        assert_eq!(message_name(Some(" ")), "(no subject).eml");
        assert_eq!(
            message_name(Some(&"語".repeat(999))),
            format!("{}.eml", "語".repeat(68))
        );
    }
}
