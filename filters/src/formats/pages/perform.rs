//! Hands a task to the code that does it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tempfile::NamedTempFile;

use super::{
    compose::compose,
    convert::convert,
    failure::{Result, refused},
    ocr::Ocr,
    source::{Original, Source},
};
use crate::{
    Settings,
    job::PageJob,
    pages::{Outline, Report, Task},
};

pub(crate) fn perform(
    job: &PageJob,
    files: &[NamedTempFile],
    settings: &Settings,
) -> Result<(Vec<u8>, Report)> {
    let mut originals = Vec::new();
    for (position, (file, (name, _))) in files.iter().zip(&job.files).enumerate() {
        originals.push(Original {
            position,
            path: file.path(),
            name,
            settings,
        });
    }
    let ocr = job.can_ocr.then(|| Ocr::new(settings));
    let work = || match (&job.task, originals.first()) {
        (Task::Compose(composition), _) => compose(composition, &originals, ocr.as_ref()),
        (task, Some(original)) => Ok((
            on_one_file(task, original, ocr.as_ref())?,
            Report::default(),
        )),
        (_, None) => Err(refused("no file came with the task")),
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(refused("the filter crashed")))
}

fn on_one_file(task: &Task, original: &Original<'_>, ocr: Option<&Ocr>) -> Result<Vec<u8>> {
    Ok(match task {
        Task::Outline => {
            let source = Source::open(original)?;
            serde_json::to_vec(&Outline {
                sizes: source.sizes()?,
                is_pdf: matches!(source, Source::Pdf(_)),
            })?
        }
        Task::Image { page, width } => Source::open(original)?.jpeg(*page, *width)?,
        Task::Words { page } => {
            let source = Source::open(original)?;
            let written = source.written_words(*page..=*page)?.concat();
            serde_json::to_vec(&source.all_words(*page, written, ocr)?)?
        }
        Task::PageTexts => match Source::open(original)? {
            Source::Pdf(pdf) => serde_json::to_vec(&pdf.page_texts()?)?,
            Source::Pictures(_) => return Err(refused("it is not a PDF")),
        },
        Task::Convert => convert(original)?,
        Task::Message => serde_json::to_vec(&original.mail()?.into_message())?,
        Task::Attachment(number) => original
            .mail()?
            .into_attachment(*number)
            .ok_or_else(|| refused("it has no such attachment"))?,
        Task::Compose(_) => return Err(refused("that task takes several files")),
    })
}
