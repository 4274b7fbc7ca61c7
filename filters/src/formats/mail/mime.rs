//! EML and other MIME messages.

use std::borrow::Cow;

use mail_parser::{
    Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType,
    decoders::{
        base64::base64_decode, charsets::map::charset_decoder,
        quoted_printable::quoted_printable_decode,
    },
};

use super::{headers, signed};
use crate::formats::{
    html,
    outcome::{Outcome, Stop},
    plain,
    sink::Sink,
};

/// Parts that hold no words: signatures, and a Mac file's resource fork.
const WORDLESS: [&str; 4] = [
    "pkcs7-signature",
    "x-pkcs7-signature",
    "pgp-signature",
    "applefile",
];

pub(in crate::formats) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    match MessageParser::default().parse(bytes) {
        Some(message) => read_message(&message, sink),
        None => Err(Stop::failed("it has no email headers")),
    }
}

fn read_message(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    let root = message.root_part();
    let header_text = redecoded_headers(message).unwrap_or_default();
    let redecoded = MessageParser::default().parse_headers(header_text.as_bytes());
    read_headers(redecoded.as_ref().unwrap_or(message), sink)?;
    match subtype(root) {
        "encrypted" => Err(Stop::Encrypted),
        "pkcs7-mime" | "x-pkcs7-mime" => signed::read(root.contents(), "", sink),
        _ => {
            read_bodies(message, sink)?;
            read_attachments(message, sink)?;
            read_other_headers(message, sink)
        }
    }
}

/// Old programs write headers in their own code page, and do not name it. `None` if these need no decoding.
pub(super) fn redecoded_headers(message: &Message<'_>) -> Option<String> {
    const ESCAPE: char = '\u{1B}';
    let sender = message.from().and_then(|from| from.first()?.name());
    let mut texts = message.subject().into_iter().chain(sender);
    if !texts.any(|text| text.contains([char::REPLACEMENT_CHARACTER, ESCAPE])) {
        return None;
    }
    let root = message.root_part();
    let text = plain::decode(bytes_between(message, root.offset_header, root.offset_body));
    // The parser knows Windows' Shift JIS only by another name.
    Some(
        text.replace("?cp932?", "?ms932?")
            .replace("?CP932?", "?ms932?"),
    )
}

fn read_headers(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    headers::subject(message.subject().unwrap_or_default(), sink)?;
    if let Some(date) = message.date().filter(|date| date.is_valid()) {
        sink.field("date", &date.to_rfc3339())?;
    }
    for (field, addresses) in [
        ("from", message.from()),
        ("to", message.to()),
        ("to", message.cc()),
        ("to", message.bcc()),
    ] {
        for address in addresses.into_iter().flat_map(Address::iter) {
            headers::correspondent(
                field,
                address.name().unwrap_or_default(),
                address.address().unwrap_or_default(),
                sink,
            )?;
        }
    }
    Ok(())
}

/// They are text, but no fields. They come last, so that a message's text begins as it is shown.
fn read_other_headers(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    let addresses = message.reply_to().into_iter().chain(message.sender());
    for address in addresses.flat_map(Address::iter) {
        sink.line(address.name().unwrap_or_default())?;
        sink.line(address.address().unwrap_or_default())?;
    }
    sink.line(message.message_id().unwrap_or_default())
}

fn read_bodies(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    let start = sink.position();
    let is_attachment = |number: &u32| message.attachments.contains(number);
    for number in message.html_body.iter().filter(|it| !is_attachment(it)) {
        if let Some(part) = message.part(*number) {
            read_part(message, part, sink)?;
        }
    }
    // The plain form of an HTML body mostly repeats it.
    for number in &message.text_body {
        let is_read = is_attachment(number) || message.html_body.contains(number);
        if let Some(part) = message.part(*number).filter(|_| !is_read) {
            sink.new_lines(start, &text_of(message, part))?;
        }
    }
    Ok(())
}

fn read_attachments(message: &Message<'_>, sink: &mut Sink<'_>) -> Outcome {
    for part in message.attachments() {
        if !WORDLESS.contains(&subtype(part)) {
            read_part(message, part, sink)?;
        }
    }
    Ok(())
}

fn read_part(message: &Message<'_>, part: &MessagePart<'_>, sink: &mut Sink<'_>) -> Outcome {
    let name = part.attachment_name().unwrap_or_default();
    match &part.body {
        _ if has_broken_base64(part) => read_broken_base64(message, part, sink),
        PartType::Text(_) if name.is_empty() => read_plain_body(&text_of(message, part), sink),
        PartType::Html(_) => {
            sink.line(name)?;
            html::read(&text_of(message, part), sink)
        }
        PartType::Message(inner) => {
            sink.line(name)?;
            sink.member("an attached message", |sink| read_message(inner, sink))
        }
        PartType::Text(text) if names_known_charset(part) => sink.attachment(name, text.as_bytes()),
        PartType::Text(_) => sink.attachment(name, &undecoded_bytes(message, part)),
        _ => sink.attachment(name, part.contents()),
    }
}

fn read_plain_body(text: &str, sink: &mut Sink<'_>) -> Outcome {
    if text.lines().any(|line| line.starts_with("begin 6")) && text.contains("\nM") {
        sink.omit(Stop::Unsupported("uuencoded attachments".to_owned()));
    }
    sink.line(text)
}

fn has_broken_base64(part: &MessagePart<'_>) -> bool {
    let encoding = part.content_transfer_encoding();
    part.is_encoding_problem && encoding.is_some_and(|name| name.eq_ignore_ascii_case("base64"))
}

/// The parser gives up on base64 that lacks its closing boundary, or that a mailing list has added a footer to.
fn read_broken_base64(
    message: &Message<'_>,
    part: &MessagePart<'_>,
    sink: &mut Sink<'_>,
) -> Outcome {
    let sent = bytes_between(message, part.offset_body, part.offset_end);
    let is_base64 = |line: &&[u8]| {
        let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        line.trim_ascii().iter().all(is_digit)
    };
    let lines = sent.split_inclusive(|byte| *byte == b'\n');
    let (encoded, footer) = sent.split_at(lines.take_while(is_base64).map(<[u8]>::len).sum());
    let name = part.attachment_name().unwrap_or_default();
    match base64_decode(encoded) {
        Some(content) => sink.attachment(name, &content)?,
        None => sink.omit(Stop::failed("the base64 of one of its parts is damaged")),
    }
    sink.line(&plain::decode(footer))
}

fn subtype<'a>(part: &'a MessagePart<'_>) -> &'a str {
    let kind = part.content_type();
    kind.and_then(|kind| kind.subtype()).unwrap_or_default()
}

/// Without one, the parser has taken the text for UTF-8, which it may not be.
fn names_known_charset(part: &MessagePart<'_>) -> bool {
    let charset = part
        .content_type()
        .and_then(|kind| kind.attribute("charset"));
    charset.is_some_and(|charset| {
        !charset.eq_ignore_ascii_case("us-ascii") && charset_decoder(charset.as_bytes()).is_some()
    })
}

pub(super) fn text_of<'a>(message: &Message<'_>, part: &'a MessagePart<'_>) -> Cow<'a, str> {
    if names_known_charset(part) {
        part.text_contents().unwrap_or_default().into()
    } else {
        plain::decode(&undecoded_bytes(message, part))
            .into_owned()
            .into()
    }
}

/// A text part's bytes, in whatever character set they were sent.
pub(super) fn undecoded_bytes(message: &Message<'_>, part: &MessagePart<'_>) -> Vec<u8> {
    let sent = bytes_between(message, part.offset_body, part.offset_end);
    let bytes = match part.encoding {
        Encoding::None => Some(sent.to_vec()),
        Encoding::QuotedPrintable => quoted_printable_decode(sent),
        Encoding::Base64 => base64_decode(sent),
    };
    bytes.unwrap_or_else(|| part.contents().to_vec())
}

fn bytes_between<'a>(message: &'a Message<'_>, start: u32, end: u32) -> &'a [u8] {
    let bytes = message.raw_message.get(start as usize..end as usize);
    bytes.unwrap_or_default()
}
