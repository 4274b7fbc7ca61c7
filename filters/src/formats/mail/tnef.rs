//! `winmail.dat`, in which Outlook sends a formatted body and its attachments. [MS-OXTNEF] describes it.

use bytes::Buf;

use super::mapi::{
    self, ATTACHMENT_DATA, BODY, MESSAGE_CODE_PAGE, Message, Properties, SHORT_FILE_NAME, SUBJECT,
    TYPE_BINARY, TYPE_NARROW_TEXT, TYPE_OBJECT, TYPE_WIDE_TEXT, Value,
};
use crate::formats::{
    binary::{take, take_counted, u32_at},
    outcome::{Outcome, Stop},
    sink::Sink,
};

const HEADER_BYTES: usize = 6;
/// An attribute's level, number, length and checksum.
const ATTRIBUTE_BYTES: usize = 11;
const GUID_BYTES: usize = 16;

const ATTRIBUTE_SUBJECT: u16 = 0x8004;
const ATTRIBUTE_BODY: u16 = 0x800C;
const ATTRIBUTE_FILE: u16 = 0x800F;
const ATTRIBUTE_FILE_NAME: u16 = 0x8010;
const ATTRIBUTE_NEXT_ATTACHMENT: u16 = 0x9002;
const ATTRIBUTE_PROPERTIES: u16 = 0x9003;
const ATTRIBUTE_RECIPIENTS: u16 = 0x9004;
const ATTRIBUTE_ATTACHMENT_PROPERTIES: u16 = 0x9005;
const ATTRIBUTE_CODE_PAGE: u16 = 0x9007;

const FIRST_NAMED_PROPERTY: u16 = 0x8000;
const MULTIPLE_VALUES: u16 = 0x1000;

pub(in crate::formats) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let mut message = Message::default();
    // What comes before any damage can still be read.
    let parsed = add_attributes(bytes, &mut message);
    mapi::read(&message, sink)?;
    parsed
}

fn add_attributes(mut rest: &[u8], message: &mut Message) -> Outcome {
    take(&mut rest, HEADER_BYTES)?;
    while rest.len() >= ATTRIBUTE_BYTES {
        let _level = rest.try_get_u8()?;
        let attribute = rest.try_get_u32_le()? as u16;
        let data = take_counted(&mut rest)?;
        let _checksum = rest.try_get_u16_le()?;
        add_attribute(attribute, data, message)?;
    }
    Ok(())
}

fn add_attribute(attribute: u16, mut data: &[u8], message: &mut Message) -> Outcome {
    let is_of_attachment = matches!(
        attribute,
        ATTRIBUTE_FILE | ATTRIBUTE_FILE_NAME | ATTRIBUTE_ATTACHMENT_PROPERTIES
    );
    let owner = match message.attachments.last_mut() {
        Some(attachment) if is_of_attachment => attachment,
        _ => &mut message.properties,
    };
    let (id, value) = match attribute {
        ATTRIBUTE_SUBJECT => (SUBJECT, Value::Narrow(data.to_vec())),
        ATTRIBUTE_BODY => (BODY, Value::Narrow(data.to_vec())),
        ATTRIBUTE_FILE_NAME => (SHORT_FILE_NAME, Value::Narrow(data.to_vec())),
        ATTRIBUTE_FILE => (ATTACHMENT_DATA, Value::Bytes(data.to_vec())),
        ATTRIBUTE_CODE_PAGE => (MESSAGE_CODE_PAGE, Value::Number(u32_at(data, 0)?.into())),
        ATTRIBUTE_PROPERTIES | ATTRIBUTE_ATTACHMENT_PROPERTIES => {
            return add_properties(&mut data, owner);
        }
        ATTRIBUTE_NEXT_ATTACHMENT => {
            message.attachments.push(Properties::new());
            return Ok(());
        }
        ATTRIBUTE_RECIPIENTS => {
            for _ in 0..data.try_get_u32_le()? {
                let mut recipient = Properties::new();
                add_properties(&mut data, &mut recipient)?;
                message.recipients.push(recipient);
            }
            return Ok(());
        }
        _ => return Ok(()),
    };
    owner.entry(id).or_insert(value);
    Ok(())
}

fn add_properties(rest: &mut &[u8], properties: &mut Properties) -> Outcome {
    for _ in 0..rest.try_get_u32_le()? {
        let flags_and_kind = rest.try_get_u16_le()?;
        let id = rest.try_get_u16_le()?;
        if id >= FIRST_NAMED_PROPERTY {
            skip_name(rest)?;
        }
        let kind = flags_and_kind & !MULTIPLE_VALUES;
        let count = if kind != flags_and_kind || fixed_length(kind).is_none() {
            rest.try_get_u32_le()?
        } else {
            1
        };
        for _ in 0..count {
            properties.insert(id, take_value(kind, rest)?);
        }
    }
    Ok(())
}

fn skip_name(rest: &mut &[u8]) -> Outcome {
    take(rest, GUID_BYTES)?;
    match rest.try_get_u32_le()? {
        0 => take(rest, 4).map(drop),
        _ => take_padded(rest).map(drop),
    }
}

fn fixed_length(kind: u16) -> Option<usize> {
    match kind {
        TYPE_NARROW_TEXT | TYPE_WIDE_TEXT | TYPE_BINARY | TYPE_OBJECT => None,
        0x0005..=0x0007 | 0x0014 | 0x0040 => Some(8),
        0x0048 => Some(GUID_BYTES),
        _ => Some(4),
    }
}

fn take_value(kind: u16, rest: &mut &[u8]) -> Result<Value, Stop> {
    if let Some(length) = fixed_length(kind) {
        let number = take(rest, length)?.try_get_uint_le(length.min(8))?;
        return Ok(Value::Number(number));
    }
    let mut bytes = take_padded(rest)?;
    if kind == TYPE_OBJECT {
        take(&mut bytes, GUID_BYTES)?;
    }
    Ok(Value::of(kind, bytes.to_vec()))
}

fn take_padded<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Stop> {
    let bytes = take_counted(rest)?;
    let padding = bytes.len().next_multiple_of(4) - bytes.len();
    take(rest, padding.min(rest.len()))?;
    Ok(bytes)
}
