//! RTF: its text, with headers, footers, notes and comments, and the pictures and files in it.

mod characters;
mod parse;

use self::parse::Embedded;
use super::{
    metafile, ole,
    outcome::{Outcome, Stop},
    sink::Sink,
};

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let document = parse::parse(bytes.trim_ascii_start());
    sink.line(&document.text)?;
    for ((kind, data), number) in document.embedded.iter().zip(1..) {
        match kind {
            Embedded::Picture => sink.member(&format!("picture {number}"), |sink| {
                sink.read_bytes(data, "")
            }),
            Embedded::Bitmap => sink.member(&format!("picture {number}"), |sink| {
                metafile::read_bitmap(data, sink)
            }),
            Embedded::Object => sink.member(&format!("embedded file {number}"), |sink| {
                ole::read_version_1(data, sink)
            }),
        }?;
    }
    if document.is_whole {
        Ok(())
    } else {
        Err(Stop::failed("it is cut short or damaged"))
    }
}
