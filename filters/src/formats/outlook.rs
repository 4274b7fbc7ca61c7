//! Outlook's MSG.

use msg_parser::Outlook;

use super::{Outcome, Sink, Stop, email::correspondent, html, rtf};

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let message = Outlook::from_slice(bytes)?;
    let times = [&message.client_submit_time, &message.message_delivery_time];
    sink.field("subject", &message.subject);
    sink.field(
        "date",
        times
            .into_iter()
            .find(|time| !time.is_empty())
            .map_or("", String::as_str),
    );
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
    } else if let Some(page) = Some(message.html.clone())
        .filter(|page| !page.is_empty())
        .or_else(|| message.html_from_rtf())
    {
        html::read(&page, sink)?;
    } else if let Some(body) = message.rtf_decompressed() {
        rtf::read(&body, sink)?;
    }
    for attachment in &message.attachments {
        let names = [
            &attachment.long_file_name,
            &attachment.file_name,
            &attachment.display_name,
        ];
        let name = names
            .into_iter()
            .find(|name| !name.is_empty())
            .map_or("", String::as_str);
        sink.member(name, |sink| match attachment.is_embedded_message() {
            true => read(&attachment.payload_bytes, sink),
            false => super::read(&attachment.payload_bytes, name, &attachment.mime_tag, sink),
        })?;
    }
    Ok(())
}
