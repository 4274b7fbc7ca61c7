//! A message as Outlook models it, in MSG files and in `winmail.dat`: sets of numbered properties.

use std::collections::BTreeMap;

use encoding_rs::Encoding;
use jiff::Timestamp;

use super::headers;
use crate::formats::{
    binary::{u32_at, utf16},
    html,
    outcome::{Outcome, Stop},
    plain, rtf,
    sink::Sink,
};

const MESSAGE_CLASS: u16 = 0x001A;
pub(super) const SUBJECT: u16 = 0x0037;
const SENT_OR_DELIVERED: [u16; 2] = [0x0039, 0x0E06];
const SENDER_NAMES: [u16; 2] = [0x0042, 0x0C1A];
const SENDER_ADDRESSES: [u16; 4] = [0x5D02, 0x5D01, 0x0065, 0x0C1F];
const RECIPIENT_NAME: u16 = 0x3001;
const RECIPIENT_ADDRESSES: [u16; 2] = [0x39FE, 0x3003];
pub(super) const BODY: u16 = 0x1000;
const RTF_BODY: u16 = 0x1009;
const HTML_BODY: u16 = 0x1013;
const INTERNET_CODE_PAGE: u16 = 0x3FDE;
pub(super) const MESSAGE_CODE_PAGE: u16 = 0x3FFD;
pub(super) const ATTACHMENT_DATA: u16 = 0x3701;
pub(super) const SHORT_FILE_NAME: u16 = 0x3704;
pub(super) const RECIPIENT_TYPE: u16 = 0x0C15;
pub(super) const ATTACHMENT_METHOD: u16 = 0x3705;
pub(super) const EMBEDDED_MESSAGE: u8 = 5;
pub(super) const CONTENT_ID: u16 = 0x3712;
pub(super) const ATTACHMENT_NAMES: [u16; 3] = [0x3707, SHORT_FILE_NAME, 0x3001];

pub(super) const TYPE_OBJECT: u16 = 0x000D;
pub(super) const TYPE_NARROW_TEXT: u16 = 0x001E;
pub(super) const TYPE_WIDE_TEXT: u16 = 0x001F;
pub(super) const TYPE_BINARY: u16 = 0x0102;

/// Outlook counts tenths of a microsecond from 1601.
const TICKS_A_SECOND: u64 = 10_000_000;
const SECONDS_BEFORE_1970: i64 = 11_644_473_600;

pub(super) enum Value {
    Text(String),
    /// Text in the message's code page.
    Narrow(Vec<u8>),
    Bytes(Vec<u8>),
    Number(u64),
}

impl Value {
    /// A value of one of the types whose length varies.
    pub fn of(kind: u16, bytes: Vec<u8>) -> Self {
        match kind {
            TYPE_WIDE_TEXT => Self::Text(utf16(&bytes)),
            TYPE_NARROW_TEXT => Self::Narrow(bytes),
            _ => Self::Bytes(bytes),
        }
    }
}

pub(super) type Properties = BTreeMap<u16, Value>;

#[derive(Default)]
pub(super) struct Message {
    pub properties: Properties,
    pub recipients: Vec<Properties>,
    pub attachments: Vec<Properties>,
}

pub(super) fn read(message: &Message, sink: &mut Sink<'_>) -> Outcome {
    let reader = Reader::new(message);
    let start = sink.position();
    reader.read_headers(sink)?;
    sink.part("its body", |sink| reader.read_body(sink))?;

    let class = reader.text(&message.properties, &[MESSAGE_CLASS]);
    let class = class.to_ascii_lowercase();
    // A contact, task or appointment keeps its words in hundreds of other properties.
    if !class.is_empty() && !class.starts_with("ipm.note") {
        for id in message.properties.keys().filter(|id| **id != MESSAGE_CLASS) {
            sink.new_lines(start, &reader.text(&message.properties, &[*id]))?;
        }
    }
    for attachment in &message.attachments {
        let name = reader.text(attachment, &ATTACHMENT_NAMES);
        match attachment.get(&ATTACHMENT_DATA) {
            // It is the message itself, signed or encrypted.
            Some(Value::Bytes(data)) if class.starts_with("ipm.note.smime") => {
                sink.deeper(|sink| sink.read_bytes(data, &name))?;
            }
            Some(Value::Bytes(data)) => sink.attachment(&name, data)?,
            // It only links to a file.
            _ => sink.line(&name)?,
        }
    }
    Ok(())
}

pub(super) struct Reader<'a> {
    message: &'a Message,
    encoding: &'static Encoding,
}

impl<'a> Reader<'a> {
    pub fn new(message: &'a Message) -> Self {
        Self {
            message,
            encoding: narrow_encoding(&message.properties),
        }
    }

    /// The first of these properties that has text.
    pub fn text(&self, properties: &Properties, ids: &[u16]) -> String {
        for id in ids {
            let text = match properties.get(id) {
                Some(Value::Text(text)) => text.into(),
                Some(Value::Narrow(bytes)) => self.encoding.decode(bytes).0,
                _ => continue,
            };
            let text = text.trim_end_matches('\0');
            if !text.is_empty() {
                return text.to_owned();
            }
        }
        String::new()
    }

    pub fn date(&self) -> Option<Timestamp> {
        SENT_OR_DELIVERED
            .iter()
            .find_map(|id| time(&self.message.properties, *id))
    }

    /// A name and an address.
    pub fn sender(&self) -> (String, String) {
        let properties = &self.message.properties;
        (
            self.text(properties, &SENDER_NAMES),
            self.text(properties, &SENDER_ADDRESSES),
        )
    }

    /// A name and an address.
    pub fn recipient(&self, recipient: &Properties) -> (String, String) {
        (
            self.text(recipient, &[RECIPIENT_NAME]),
            self.text(recipient, &RECIPIENT_ADDRESSES),
        )
    }

    pub fn html(&self) -> Option<String> {
        let properties = &self.message.properties;
        let Value::Bytes(page) = properties.get(&HTML_BODY)? else {
            return Some(self.text(properties, &[HTML_BODY]));
        };
        let page = match code_page(properties, INTERNET_CODE_PAGE).and_then(codepage::to_encoding) {
            Some(encoding) => encoding.decode(page).0,
            None => plain::decode(page),
        };
        Some(page.into_owned())
    }

    fn read_headers(&self, sink: &mut Sink<'_>) -> Outcome {
        headers::subject(&self.text(&self.message.properties, &[SUBJECT]), sink)?;
        if let Some(time) = self.date() {
            sink.field("date", &time.to_string())?;
        }
        let (name, address) = self.sender();
        headers::correspondent("from", &name, &address, sink)?;
        for recipient in &self.message.recipients {
            let (name, address) = self.recipient(recipient);
            headers::correspondent("to", &name, &address, sink)?;
        }
        Ok(())
    }

    /// The plain body comes last, since in a code page it lacks the characters that the others can escape.
    pub fn read_body(&self, sink: &mut Sink<'_>) -> Outcome {
        let properties = &self.message.properties;
        let start = sink.position();
        let plain_body = self.text(properties, &[BODY]);
        let formatted = match (self.html(), properties.get(&RTF_BODY)) {
            (Some(page), _) => html::read(&page, sink),
            (None, Some(Value::Bytes(compressed))) => {
                decompress_rtf(compressed).and_then(|body| rtf::read(&body, sink))
            }
            _ => return sink.line(&plain_body),
        };
        sink.new_lines(start, &plain_body)?;
        formatted
    }
}

fn decompress_rtf(compressed: &[u8]) -> Result<Vec<u8>, Stop> {
    const HEADER_BYTES: usize = 16;
    // Outlook pads the stream, and miscounts a body that it has left uncompressed.
    let (header, body) = compressed
        .split_at_checked(HEADER_BYTES)
        .ok_or_else(Stop::cut_short)?;
    if &header[8..12] == b"MELA" {
        return Ok(body.to_vec());
    }
    let length = u32_at(header, 0)? as usize + 4;
    let text = compressed_rtf::decompress_rtf(compressed.get(..length).unwrap_or(compressed))?;
    // The library gives each byte as the character of that number.
    Ok(text.chars().map(|c| c as u8).collect())
}

fn code_page(properties: &Properties, id: u16) -> Option<u16> {
    match properties.get(&id)? {
        Value::Number(number) => u16::try_from(*number as u32).ok(),
        _ => None,
    }
}

fn time(properties: &Properties, id: u16) -> Option<Timestamp> {
    let Value::Number(ticks @ 1..) = properties.get(&id)? else {
        return None;
    };
    Timestamp::from_second((ticks / TICKS_A_SECOND) as i64 - SECONDS_BEFORE_1970).ok()
}

/// Narrow text is in the Windows code page of whoever saved the message. Few messages name that, but
/// most name the one that they were sent in, which tells the language.
fn narrow_encoding(properties: &Properties) -> &'static Encoding {
    let by_language = || match code_page(properties, INTERNET_CODE_PAGE)? {
        50220..=50222 | 51932 | 20932 => Some(932),
        52936 | 54936 => Some(936),
        50225 | 51949 => Some(949),
        28592 => Some(1250),
        20866 | 21866 | 28595 => Some(1251),
        28597 => Some(1253),
        28599 => Some(1254),
        28598 | 38598 => Some(1255),
        28596 => Some(1256),
        28594 | 28603 => Some(1257),
        windows @ (874 | 932 | 936 | 949 | 950 | 1250..=1258) => Some(windows),
        _ => None,
    };
    let named = code_page(properties, MESSAGE_CODE_PAGE).or_else(by_language);
    let named = named.and_then(codepage::to_encoding);
    named
        .filter(|it| it.is_ascii_compatible())
        .unwrap_or_else(|| {
            let texts = properties.values().filter_map(|value| match value {
                Value::Narrow(bytes) => Some(bytes.as_slice()),
                _ => None,
            });
            plain::guess_encoding(&texts.collect::<Vec<_>>().join(&b'\n'))
        })
}
