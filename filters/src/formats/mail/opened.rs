//! An email taken apart to be shown, and not to be searched.

use mail_parser::{Address, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{
    mapi, mime, msg,
    safe_html::{self, Pictures},
};
use crate::{
    formats::{binary::Source, outcome::Stop, sink::Sink},
    pages::{Attachment, Message},
};

const LONGEST_NAME_BYTES: usize = 500;

pub(in crate::formats) struct Opened {
    /// With its HTML as it was sent, and no attachments.
    message: Message,
    files: Vec<AttachedFile>,
}

struct AttachedFile {
    name: String,
    /// By which the body can show it.
    content_id: String,
    bytes: Vec<u8>,
}

impl Opened {
    pub fn of_mime(bytes: &[u8]) -> Result<Self, Stop> {
        let parsed = MessageParser::default().parse(bytes);
        let parsed = parsed.ok_or_else(|| Stop::failed("it has no email headers"))?;
        let header_text = mime::redecoded_headers(&parsed).unwrap_or_default();
        let redecoded = MessageParser::default().parse_headers(header_text.as_bytes());
        let headers = redecoded.as_ref().unwrap_or(&parsed);

        let mut message = Message {
            subject: headers.subject().unwrap_or_default().to_owned(),
            date: headers
                .date()
                .filter(|date| date.is_valid())
                .map(|date| date.to_rfc3339()),
            from: correspondents(headers.from()),
            to: correspondents(headers.to()),
            cc: correspondents(headers.cc()),
            bcc: correspondents(headers.bcc()),
            ..Message::default()
        };
        for part in parsed.text_bodies().filter(|part| part.is_text()) {
            let text = mime::text_of(&parsed, part);
            match part.is_text_html() {
                true => message.text += &mail_parser::decoders::html::html_to_text(&text),
                false => message.text += &text,
            }
        }
        if parsed.html_bodies().any(MessagePart::is_text_html) {
            let mut html = String::new();
            for part in parsed.html_bodies().filter(|part| part.is_text()) {
                let text = mime::text_of(&parsed, part);
                match part.is_text_html() {
                    true => html += &text,
                    false => html += &mail_parser::decoders::html::text_to_html(&text),
                }
            }
            message.html = Some(html);
        }

        let mut files = Vec::new();
        for part in parsed.attachments() {
            let name = match (part.attachment_name(), &part.body) {
                (Some(name), _) => name.to_owned(),
                (None, PartType::Message(inner)) => {
                    format!("{}.eml", inner.subject().unwrap_or("message"))
                }
                (None, _) => String::new(),
            };
            files.push(AttachedFile {
                name,
                content_id: part.content_id().unwrap_or_default().to_owned(),
                bytes: match part.is_text() {
                    true => mime::undecoded_bytes(&parsed, part),
                    false => part.contents().to_vec(),
                },
            });
        }
        Ok(Self { message, files })
    }

    pub fn of_msg(file: &mut dyn Source, mut sink: Sink<'_>) -> Result<Self, Stop> {
        let parsed = msg::parse(file, &mut sink)?;
        let reader = mapi::Reader::new(&parsed);
        let properties = &parsed.properties;
        let mut message = Message {
            subject: reader.text(properties, &[mapi::SUBJECT]),
            date: reader.date().map(|time| time.to_string()),
            text: reader.text(properties, &[mapi::BODY]),
            html: reader.html(),
            ..Message::default()
        };
        let (name, address) = reader.sender();
        message.from.extend(correspondent(&name, &address));
        for recipient in &parsed.recipients {
            let list = match recipient.get(&mapi::RECIPIENT_TYPE) {
                Some(mapi::Value::Number(kind)) if *kind as u8 == 2 => &mut message.cc,
                Some(mapi::Value::Number(kind)) if *kind as u8 == 3 => &mut message.bcc,
                _ => &mut message.to,
            };
            let (name, address) = reader.recipient(recipient);
            list.extend(correspondent(&name, &address));
        }
        if message.text.is_empty() {
            let outcome = reader.read_body(&mut sink);
            message.text = sink.finish(outcome).text;
        }

        let mut files = Vec::new();
        for attachment in &parsed.attachments {
            if let Some(mapi::Value::Bytes(bytes)) = attachment.get(&mapi::ATTACHMENT_DATA) {
                let mut name = reader.text(attachment, &mapi::ATTACHMENT_NAMES);
                let method = attachment.get(&mapi::ATTACHMENT_METHOD);
                if matches!(method, Some(mapi::Value::Number(method)) if *method as u8 == mapi::EMBEDDED_MESSAGE)
                {
                    name = format!("{}.msg", name.trim_end_matches(".msg"));
                }
                files.push(AttachedFile {
                    name,
                    content_id: reader.text(attachment, &[mapi::CONTENT_ID]),
                    bytes: bytes.clone(),
                });
            }
        }
        Ok(Self { message, files })
    }

    pub fn into_message(self) -> Message {
        let attachments = self.attachments();
        let mut pictures = Pictures::new();
        for file in self.files {
            pictures.insert(file.content_id, file.bytes);
        }
        Message {
            html: self
                .message
                .html
                .as_deref()
                .map(|html| safe_html::clean(html, pictures)),
            attachments,
            ..self.message
        }
    }

    pub fn into_attachment(self, number: u32) -> Option<Vec<u8>> {
        let position = (number as usize).checked_sub(1)?;
        Some(self.files.into_iter().nth(position)?.bytes)
    }

    /// As it is printed.
    pub fn as_text(&self) -> String {
        let message = &self.message;
        let names: Vec<_> = self
            .attachments()
            .into_iter()
            .map(|file| file.name)
            .collect();
        let headers = [
            ("From", message.from.join(", ")),
            ("To", message.to.join(", ")),
            ("Cc", message.cc.join(", ")),
            ("Bcc", message.bcc.join(", ")),
            ("Date", message.date.clone().unwrap_or_default()),
            ("Subject", message.subject.clone()),
            ("Attachments", names.join(", ")),
        ];
        let mut text = String::new();
        for (name, value) in headers.iter().filter(|(_, value)| !value.is_empty()) {
            text += &format!("{name}: {value}\n");
        }
        format!("{text}\n{}", message.text)
    }

    fn attachments(&self) -> Vec<Attachment> {
        let describe = |(file, number): (&AttachedFile, u32)| Attachment {
            name: file.plain_name(number),
            size: file.bytes.len() as u64,
        };
        self.files.iter().zip(1..).map(describe).collect()
    }
}

impl AttachedFile {
    /// Fit to be a document's name.
    fn plain_name(&self, number: u32) -> String {
        let last = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = last.replace(char::is_control, " ");
        let name =
            name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME_BYTES))..].trim();
        match infer::get(&self.bytes) {
            _ if !name.is_empty() => name.to_owned(),
            Some(kind) => format!("attachment-{number}.{}", kind.extension()),
            None => format!("attachment-{number}"),
        }
    }
}

fn correspondents(addresses: Option<&Address<'_>>) -> Vec<String> {
    let each = addresses.into_iter().flat_map(Address::iter);
    each.filter_map(|it| {
        correspondent(
            it.name().unwrap_or_default(),
            it.address().unwrap_or_default(),
        )
    })
    .collect()
}

fn correspondent(name: &str, address: &str) -> Option<String> {
    match (name, address) {
        ("", "") => None,
        (only, "") | ("", only) => Some(only.to_owned()),
        // Exchange's own addresses, such as /O=FIRM/CN=NAME, mean nothing to a reader.
        _ if address.starts_with('/') => Some(name.to_owned()),
        _ if name == address => Some(address.to_owned()),
        _ => Some(format!("{name} <{address}>")),
    }
}
