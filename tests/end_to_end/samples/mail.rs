//! Messages, and what they are wrapped in.

use base64::{Engine, engine::general_purpose::STANDARD};
use yasna::{Tag, models::ObjectIdentifier};

use super::{compound_file, counted};

pub fn email(subject: &str, attachment: &[u8]) -> Vec<u8> {
    let attachment = STANDARD.encode(attachment);
    format!(
        "From: Claims Desk <claims@example.com>\r\nTo: legal@example.org\r\nCc: audit@example.org\r\nSubject: {subject}\r\n\
         Date: Fri, 08 Mar 2024 14:20:00 +0000\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
         --b\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nGr=FC=DFe aus K=F6ln\r\n\
         --b\r\nContent-Disposition: attachment; filename=enclosed.bin\r\nContent-Type: application/octet-stream\r\n\
         Content-Transfer-Encoding: base64\r\n\r\n{attachment}\r\n--b--\r\n"
    )
    .into_bytes()
}

/// A message of one part.
pub fn message(headers: &str, content_type: &str, body: &[u8]) -> Vec<u8> {
    let body = STANDARD.encode(body);
    format!("{headers}\nMIME-Version: 1.0\nContent-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n{body}\n").into_bytes()
}

pub fn mbox(messages: &[&[u8]]) -> Vec<u8> {
    let start = b"From MAILER-DAEMON Tue Mar  5 10:00:00 2024\n";
    messages
        .iter()
        .flat_map(|message| [start, *message, b"\n"].concat())
        .collect()
}

/// PKCS #7 of this type: 2 is signed, and 3 encrypted.
pub fn pkcs7(kind: u64, content: &[u8]) -> Vec<u8> {
    let oid = |last| ObjectIdentifier::from_slice(&[1, 2, 840, 113_549, 1, 7, last]);
    yasna::construct_der(|writer| {
        writer.write_sequence(|info| {
            info.next().write_oid(&oid(kind));
            info.next().write_tagged(Tag::context(0), |writer| {
                writer.write_sequence(|signed| {
                    signed.next().write_u8(1);
                    signed.next().write_set(|_| {});
                    signed.next().write_sequence(|inner| {
                        inner.next().write_oid(&oid(1));
                        inner
                            .next()
                            .write_tagged(Tag::context(0), |it| it.write_bytes(content));
                    });
                    signed.next().write_set(|_| {});
                });
            });
        });
    })
}

/// The same as Outlook signs it: with no lengths, and the content in pieces.
pub fn streamed_pkcs7(content: &[u8]) -> Vec<u8> {
    let oid = |last: u8| [b"\x06\x09\x2A\x86\x48\x86\xF7\x0D\x01\x07", &[last][..]].concat();
    let open = |tag: u8, parts: &[&[u8]]| [&[tag, 0x80], &parts.concat()[..], &[0, 0]].concat();
    let pieces: Vec<u8> = content
        .chunks(100)
        .flat_map(|piece| [&[4, piece.len() as u8], piece].concat())
        .collect();
    let inner = open(0x30, &[&oid(1), &open(0xA0, &[&open(0x24, &[&pieces])])]);
    let certificates = open(0xA0, &[&open(0x30, &[])]);
    let signed = open(
        0x30,
        &[b"\x02\x01\x01\x31\x00", &inner, &certificates, b"\x31\x00"],
    );
    open(0x30, &[&oid(2), &open(0xA0, &[&signed])])
}

/// An MSG whose text is in a code page, which a property of this number names. A message is attached to it.
pub fn msg(property: u16, code_page: u16, subject: &[u8], body: &[u8]) -> Vec<u8> {
    let entry = [
        &[3, 0],
        &property.to_le_bytes()[..],
        &[0; 4],
        &u64::from(code_page).to_le_bytes(),
    ]
    .concat();
    let inner = "__attach_version1.0_#00000000/__substg1.0_3701000D";
    compound_file(&[
        ("__properties_version1.0", &[&[0; 32], &entry[..]].concat()),
        ("__substg1.0_0037001E", subject),
        ("__substg1.0_1000001E", body),
        (&format!("{inner}/__properties_version1.0"), &[0; 24]),
        (
            &format!("{inner}/__substg1.0_0037001E"),
            format!("forwarded in {code_page}").as_bytes(),
        ),
    ])
}

pub fn winmail(rtf_body: &str, attachment: &[u8]) -> Vec<u8> {
    let attribute = |level: u8, id: u32, data: &[u8]| {
        [&[level], &id.to_le_bytes()[..], &counted(data), &[0, 0]].concat()
    };
    let body = counted(&compressed_rtf::compress_rtf(rtf_body).unwrap());
    let properties = [&[1, 0, 0, 0, 0x02, 0x01, 0x09, 0x10, 1, 0, 0, 0], &body[..]].concat();
    [
        vec![0x78, 0x9F, 0x3E, 0x22, 1, 0],
        attribute(1, 0x0006_9003, &properties),
        attribute(2, 0x0006_9002, &[0; 14]),
        attribute(2, 0x0001_8010, b"QUOTE.PDF\0"),
        attribute(2, 0x0006_800F, attachment),
    ]
    .concat()
}
