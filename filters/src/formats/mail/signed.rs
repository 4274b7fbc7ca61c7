//! PKCS #7, as in S/MIME and `.p7m` files. What is signed is read; the signature is not checked.

use std::borrow::Cow;

use mail_parser::decoders::base64::base64_decode;
use yasna::{ASN1Result, BERReader, BERReaderSeq, Tag};

use crate::formats::{
    outcome::{Outcome, Stop},
    sink::Sink,
};

const SIGNED_DATA: [u64; 7] = [1, 2, 840, 113_549, 1, 7, 2];
const SEQUENCE: u8 = 0x30;

enum Content {
    Signed(Vec<u8>),
    /// A signature or certificates alone.
    Absent,
    Encrypted,
}

pub(in crate::formats) fn read(bytes: &[u8], name: &str, sink: &mut Sink<'_>) -> Outcome {
    let encoded = binary_form(bytes)?;
    // Some programs pad the file, which the parser takes for a fault only once it has read the content.
    let mut content = None;
    let parsed = yasna::parse_ber(&encoded, |reader| {
        content = Some(content_info(reader)?);
        Ok(())
    });
    match content {
        Some(Content::Signed(content)) => {
            let inner_name = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            sink.deeper(|sink| sink.read_bytes(&content, inner_name))
        }
        Some(Content::Encrypted) => Err(Stop::Encrypted),
        Some(Content::Absent) => Ok(()),
        None => parsed.map_err(|_| Stop::failed("its signed wrapper is damaged")),
    }
}

fn binary_form(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Stop> {
    if bytes.first() == Some(&SEQUENCE) {
        return Ok(bytes.into());
    }
    let lines = bytes.split(|byte| *byte == b'\n');
    let base64: Vec<_> = lines.filter(|line| !line.starts_with(b"-----")).collect();
    let decoded = base64_decode(&base64.concat());
    Ok(decoded
        .ok_or_else(|| Stop::failed("its base64 is damaged"))?
        .into())
}

fn content_info(reader: BERReader<'_, '_>) -> ASN1Result<Content> {
    reader.read_sequence(|fields| {
        if *fields.next().read_oid()?.components() != SIGNED_DATA {
            skip_rest(fields)?;
            return Ok(Content::Encrypted);
        }
        fields.next().read_tagged(Tag::context(0), signed_data)
    })
}

fn signed_data(reader: BERReader<'_, '_>) -> ASN1Result<Content> {
    reader.read_sequence(|fields| {
        let _version = fields.next().read_der()?;
        let _digest_algorithms = fields.next().read_der()?;
        let content = fields.next().read_sequence(|encapsulated| {
            let _content_type = encapsulated.next().read_oid()?;
            encapsulated.read_optional(|tagged| {
                tagged.read_tagged(Tag::context(0), |octets| octets.read_bytes())
            })
        })?;
        skip_rest(fields)?;
        Ok(content.map_or(Content::Absent, Content::Signed))
    })
}

fn skip_rest(fields: &mut BERReaderSeq<'_, '_>) -> ASN1Result<()> {
    while fields.read_optional(|field| field.read_der())?.is_some() {}
    Ok(())
}
