//! Content between the user's files and the API, with progress.

use std::{
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use reqwest::Response;
use tokio::io::AsyncRead;

use crate::{client::lost, output};

const BYTES_BAR: &str = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";

/// A file, or standard input for `-`, with a progress bar over it.
pub async fn open_source(path: &Path) -> Result<impl AsyncRead + Send + use<>> {
    let bar = output::progress(BYTES_BAR)
        .with_message(crate::terminal::harmless(&path.display().to_string()));
    let source: Box<dyn AsyncRead + Send + Unpin> = if path == Path::new("-") {
        Box::new(tokio::io::stdin())
    } else {
        let file = tokio::fs::File::open(path)
            .await
            .context("cannot read the file")?;
        let metadata = file.metadata().await?;
        ensure!(
            !metadata.is_dir(),
            "it is a folder; store a folder with `casestore import`"
        );
        bar.set_length(metadata.len());
        Box::new(file)
    };
    Ok(tokio_util::io::InspectReader::new(source, move |bytes| {
        bar.inc(bytes.len() as u64)
    }))
}

/// A small text file, or standard input for `-`.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A file appears whole or not at all.
pub async fn save(
    response: Response,
    path: Option<&Path>,
    inspect: impl FnMut(&[u8]),
) -> Result<()> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return copy(response, std::io::stdout(), inspect).await;
    };
    let cannot_write = || format!("cannot write {}", path.display());
    if path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        // A device, pipe or link is written through, since a rename would replace it.
        let file = std::fs::File::create(path).with_context(cannot_write)?;
        return copy(response, file, inspect).await;
    }
    let default_mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new()
        .permissions(default_mode)
        .tempfile_in(path.parent().unwrap_or(path))
        .with_context(cannot_write)?;
    copy(response, &mut file, inspect).await?;
    file.persist(path).with_context(cannot_write)?;
    Ok(())
}

async fn copy(
    mut response: Response,
    mut to: impl Write,
    mut inspect: impl FnMut(&[u8]),
) -> Result<()> {
    let bar = response
        .content_length()
        .filter(|size| *size > 10_000_000)
        .map(|size| {
            let bar = output::progress(BYTES_BAR);
            bar.set_length(size);
            bar
        });
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(lost)
        .context("the download was cut off, or the stored content is damaged")?
    {
        output::written(to.write_all(&chunk))?;
        inspect(&chunk);
        if let Some(bar) = &bar {
            bar.inc(chunk.len() as u64);
        }
    }
    output::written(to.flush())
}
