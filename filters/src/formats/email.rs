//! EML and other MIME messages.

use std::collections::BTreeSet;

use mail_parser::{Address, ContentType, Message, MessageParser, MimeHeaders, PartType};

use super::{
    html, plain,
    sink::{Outcome, Sink, Stop},
};

const ENCRYPTED_SUBTYPES: [&str; 3] = ["pkcs7-mime", "x-pkcs7-mime", "encrypted"];

/// A name and an address are each a value of the field, so that either finds the email.
pub(super) fn correspondent(
    field: &str,
    name: &str,
    address: &str,
    sink: &mut Sink<'_>,
) -> Outcome {
    sink.field(field, name);
    sink.field(field, address);
    sink.line(&format!("{name} {address}"))
}

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let Some(message) = MessageParser::default().parse(bytes) else {
        return Err(Stop::Failed("it has no email headers".to_owned()));
    };
    read_message(&message, sink)
}

fn read_message(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    read_headers(message, sink)?;
    if message.content_type().is_some_and(is_encrypted) {
        return Err(Stop::Encrypted);
    }
    read_parts(message, sink)
}

fn read_headers(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    let subject = message.subject().unwrap_or_default();
    let date = message
        .date()
        .filter(|date| date.is_valid())
        .map(|date| date.to_rfc3339())
        .unwrap_or_default();
    sink.field("subject", subject);
    sink.field("date", &date);
    sink.line(subject)?;

    for (field, addresses) in [
        ("from", message.from()),
        ("to", message.to()),
        ("to", message.cc()),
        ("to", message.bcc()),
    ] {
        for address in addresses.into_iter().flat_map(Address::iter) {
            correspondent(
                field,
                address.name().unwrap_or_default(),
                address.address().unwrap_or_default(),
                sink,
            )?;
        }
    }
    Ok(())
}

fn is_encrypted(kind: &ContentType<'_>) -> bool {
    kind.subtype()
        .is_some_and(|subtype| ENCRYPTED_SUBTYPES.contains(&subtype))
        && kind.attribute("smime-type") != Some("signed-data")
}

fn read_parts(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    // Where a body comes as both, its plain form is often only a pointer to the HTML one.
    let bodies: BTreeSet<_> = message
        .html_body
        .iter()
        .filter(|part| !message.attachments.contains(part))
        .collect();
    let bodies = bodies.into_iter().filter_map(|part| message.part(*part));

    for part in bodies.chain(message.attachments()) {
        let name = part.attachment_name().unwrap_or_default();
        let is_body = part.attachment_name().is_none();
        // Text that names no character set has been read as UTF-8, which it may not be.
        let is_guessed = part
            .content_type()
            .is_none_or(|kind| kind.attribute("charset").is_none())
            && part.encoding == mail_parser::Encoding::None;
        let raw = message
            .raw_message
            .get(part.offset_body as usize..part.offset_end as usize)
            .filter(|_| is_guessed);
        match &part.body {
            PartType::Text(text) if is_body => {
                sink.line(&raw.map_or(text.clone(), plain::decode))?
            }
            PartType::Html(text) => {
                sink.line(name)?;
                html::read(&raw.map_or(text.clone(), plain::decode), sink)?;
            }
            PartType::Message(inner) => sink.member(name, |sink| read_message(inner, sink))?,
            _ => sink.member(name, |sink| sink.read_nested(part.contents(), name, ""))?,
        }
    }
    Ok(())
}
