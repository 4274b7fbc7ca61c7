//! Outlook's MSG.

use msg_parser::Outlook;

use super::{
    email::correspondent,
    html, rtf,
    sink::{Outcome, Sink, Stop},
};

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let message = Outlook::from_slice(bytes)?;
    let date = first_non_empty(&[&message.client_submit_time, &message.message_delivery_time]);
    sink.field("subject", &message.subject);
    sink.field("date", date);
    sink.line(&message.subject)?;
    correspondent("from", &message.sender.name, &message.sender.email, sink)?;
    for person in message.to.iter().chain(&message.cc).chain(&message.bcc) {
        correspondent("to", &person.name, &person.email, sink)?;
    }

    if message.message_class.eq_ignore_ascii_case("IPM.Note.SMIME") {
        return Err(Stop::Encrypted);
    }
    if !message.body.trim().is_empty() {
        sink.line(&message.body)?;
    } else if !message.html.is_empty() {
        html::read(&message.html, sink)?;
    } else if let Some(page) = message.html_from_rtf() {
        html::read(&page, sink)?;
    } else if let Some(body) = message.rtf_decompressed() {
        rtf::read(&body, sink)?;
    }

    for attachment in &message.attachments {
        let name = first_non_empty(&[
            &attachment.long_file_name,
            &attachment.file_name,
            &attachment.display_name,
        ]);
        sink.member(name, |sink| {
            if attachment.is_embedded_message() {
                read(&attachment.payload_bytes, sink)
            } else {
                sink.read_nested(&attachment.payload_bytes, name, &attachment.mime_tag)
            }
        })?;
    }
    Ok(())
}

fn first_non_empty<'a>(texts: &[&'a String]) -> &'a str {
    texts
        .iter()
        .copied()
        .find(|text| !text.is_empty())
        .map_or("", String::as_str)
}
