//! Getting a rendition: from the content store, or else from a worker and then into the store.

use std::{io, time::Duration};

use bytes::Bytes;
use casestore_core::{
    Error, ErrorKind, Result,
    content::{ByteStream, stream_of},
};
use casestore_filters::pages::{Failure, Input, Made, Task};
use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncWriteExt},
    time::Instant,
};
use tokio_util::io::ReaderStream;

use crate::{Pages, Source};

/// The file in a form that can be drawn.
const CONVERTED: &str = "converted";
const FAILURE_REMEMBERED: Duration = Duration::from_secs(60);
/// An image, a list of words or an email's body.
pub(crate) const SMALL_RESULT_BYTES: u64 = 64 << 20;
const BLOCK_BYTES: usize = 256 * 1024;

/// The files of some sources, which can serve several tasks.
pub(crate) struct Fetched<'a> {
    sources: &'a [Source],
    inputs: Vec<Input>,
    are_converted: Vec<bool>,
}

pub(crate) fn io_failure(cause: io::Error) -> Error {
    Error::io("cannot run a filter, or use a temporary file", &cause)
}

/// Why a worker could not use a file.
pub(crate) fn reason_for(failure: Failure) -> String {
    match failure {
        Failure::Refused(reason) => reason,
        _ => "it is damaged".to_owned(),
    }
}

pub(crate) fn stream_from(file: File) -> ByteStream<'static> {
    ReaderStream::with_capacity(file, BLOCK_BYTES)
        .map_err(io_failure)
        .boxed()
}

/// A worker gets a copy with no name, so it needs no credentials and cannot harm the original.
pub(crate) async fn into_file(mut body: ByteStream<'_>) -> Result<File> {
    let mut file = File::from_std(tempfile::tempfile().map_err(io_failure)?);
    while let Some(chunk) = body.try_next().await? {
        file.write_all(&chunk).await.map_err(io_failure)?;
    }
    file.flush().await.map_err(io_failure)?;
    Ok(file)
}

async fn into_bytes(source: &Source, mut made: Made) -> Result<Bytes> {
    if made.size > SMALL_RESULT_BYTES {
        return Err(source.refusal(&format!(
            "it takes more than {SMALL_RESULT_BYTES} bytes as it is shown"
        )));
    }
    let mut bytes = vec![0; made.size as usize];
    made.file.read_exact(&mut bytes).await.map_err(io_failure)?;
    Ok(bytes.into())
}

fn lock_key(source: &Source, part: &str) -> String {
    let download = &source.download;
    format!("{} {} {part}", download.document.id, download.version)
}

impl Pages {
    /// A task's result, which is kept under `name`.
    pub(crate) async fn kept(
        &self,
        source: &Source,
        name: &str,
        task: Task,
    ) -> Result<ByteStream<'static>> {
        let part = source.part(name);
        let read = || self.repository.read_page_rendition(&source.download, &part);
        if let Some(body) = read().await? {
            return Ok(body);
        }
        let key = lock_key(source, &part);
        let lock = self.lock(&key).await;
        if let Some(body) = read().await? {
            return Ok(body);
        }
        let bytes = self
            .remembering_failure(&key, self.fresh(source, task))
            .await?;

        // Nobody need wait for the disk. The lock keeps the next request from drawing it again.
        let repository = self.repository.clone();
        let download = source.download.clone();
        let body = stream_of(bytes.clone());
        tokio::spawn(async move {
            if let Err(error) = repository
                .store_page_rendition(&download, &part, body)
                .await
            {
                tracing::warn!(%error, document = %download.document.id, "cannot keep a page");
            }
            drop(lock);
        });
        Ok(stream_of(bytes))
    }

    pub(crate) async fn kept_json<T: DeserializeOwned>(
        &self,
        source: &Source,
        name: &str,
        task: Task,
    ) -> Result<T> {
        let body = self.kept(source, name, task.clone()).await?;
        if let Ok(value) = serde_json::from_slice(&body.try_collect::<Vec<_>>().await?.concat()) {
            return Ok(value);
        }
        // What is kept is only a copy.
        let json = self.fresh(source, task).await?;
        serde_json::from_slice(&json)
            .map_err(|_| source.refusal("the filter's answer makes no sense"))
    }

    /// A task's result, made now.
    pub(crate) async fn fresh(&self, source: &Source, task: Task) -> Result<Bytes> {
        let may_be_converted = !matches!(task, Task::Message);
        let mut files = self
            .fetch(std::slice::from_ref(source), may_be_converted)
            .await?;
        let made = self.perform(task, &mut files).await?;
        into_bytes(source, made.map_err(|reason| source.refusal(&reason))?).await
    }

    /// Where it may be, a file is the conversion that was kept of it.
    pub(crate) async fn fetch<'a>(
        &self,
        sources: &'a [Source],
        may_be_converted: bool,
    ) -> Result<Fetched<'a>> {
        let mut inputs = Vec::new();
        let mut are_converted = Vec::new();
        for source in sources {
            let converted = match may_be_converted {
                true => self.stored_conversion(source).await?,
                false => None,
            };
            are_converted.push(converted.is_some());
            inputs.push(match converted {
                Some(input) => input,
                None => self.original(source).await?,
            });
        }
        Ok(Fetched {
            sources,
            inputs,
            are_converted,
        })
    }

    /// Runs a task, first converting each file that turns out to need it. The inner error is a file's fault.
    pub(crate) async fn perform(
        &self,
        task: Task,
        files: &mut Fetched<'_>,
    ) -> Result<Result<Made, String>> {
        let Fetched {
            sources,
            inputs,
            are_converted,
        } = files;
        loop {
            match self
                .filters()?
                .perform(task.clone(), inputs)
                .await
                .map_err(io_failure)?
            {
                Ok(made) => return Ok(Ok(made)),
                Err(Failure::NeedsConversion(position))
                    if are_converted.get(position) == Some(&false) =>
                {
                    inputs[position] = self
                        .convert(&sources[position], &mut inputs[position])
                        .await?;
                    are_converted[position] = true;
                }
                Err(failure) => return Ok(Err(reason_for(failure))),
            }
        }
    }

    /// The file as it was stored, or as it was attached.
    pub(crate) async fn original(&self, source: &Source) -> Result<Input> {
        let download = &source.download;
        let settings = self.filters()?.settings();
        if download.content.size > settings.max_file_bytes() {
            let reason = format!(
                "it is larger than filters.max_file_mb, {}",
                settings.max_file_mb
            );
            return Err(source.refusal(&reason));
        }
        let file = into_file(self.repository.read_content(download, None).await?).await?;
        let mut input = Input::new(file, &download.document.file_name(&download.content));
        if let Some((number, name)) = &source.attachment {
            let made = self
                .on_one_file(source, Task::Attachment(*number), &mut input)
                .await?;
            input = Input::new(made.file, name);
        }
        Ok(input)
    }

    async fn on_one_file(&self, source: &Source, task: Task, input: &mut Input) -> Result<Made> {
        let outcome = self
            .filters()?
            .perform(task, std::slice::from_mut(input))
            .await;
        outcome
            .map_err(io_failure)?
            .map_err(|failure| match failure {
                Failure::Refused(reason) => source.refusal(&reason),
                _ => source.refusal("it is damaged"),
            })
    }

    async fn stored_conversion(&self, source: &Source) -> Result<Option<Input>> {
        let part = source.part(CONVERTED);
        match self
            .repository
            .read_page_rendition(&source.download, &part)
            .await?
        {
            Some(body) => Ok(Some(Input::new(into_file(body).await?, &source.name()))),
            None => Ok(None),
        }
    }

    async fn convert(&self, source: &Source, original: &mut Input) -> Result<Input> {
        let part = source.part(CONVERTED);
        let key = lock_key(source, &part);
        let _lock = self.lock(&key).await;
        if let Some(input) = self.stored_conversion(source).await? {
            return Ok(input);
        }
        let made = self
            .remembering_failure(&key, self.on_one_file(source, Task::Convert, original))
            .await?;
        let body = stream_from(made.file.try_clone().await.map_err(io_failure)?);
        self.repository
            .store_page_rendition(&source.download, &part, body)
            .await?;
        Ok(Input::new(made.file, &source.name()))
    }

    async fn remembering_failure<T>(
        &self,
        key: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let failures = &self.shared.failures;
        if let Some((at, error)) = failures.get(key)
            && at.elapsed() < FAILURE_REMEMBERED
        {
            return Err(error);
        }
        let outcome = work.await;
        if let Err(error) = &outcome
            && error.kind() == ErrorKind::Conflict
        {
            failures.insert(key.to_owned(), (Instant::now(), error.clone()));
        }
        outcome
    }
}
