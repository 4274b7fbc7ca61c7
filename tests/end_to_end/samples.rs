//! Small files of each format, made here.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(*name, SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn pdf_of(page: &str, stream: &[u8], extra: &[u8], trailer: &str) -> Vec<u8> {
    let objects = [
        b"<</Type/Catalog/Pages 2 0 R>>".to_vec(),
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>".to_vec(),
        format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents 4 0 R/Resources<<{page}>>>>"
        )
        .into_bytes(),
        [
            format!("<</Length {}>>stream\n", stream.len()).as_bytes(),
            stream,
            b"\nendstream",
        ]
        .concat(),
        extra.to_vec(),
    ];
    let mut file = b"%PDF-1.4\n".to_vec();
    let mut table = "xref\n0 6\n0000000000 65535 f \n".to_owned();
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend(
            [
                format!("{number} 0 obj\n").as_bytes(),
                object,
                b"\nendobj\n",
            ]
            .concat(),
        );
    }
    let end = format!(
        "{table}trailer\n<</Size 6/Root 1 0 R{trailer}>>\nstartxref\n{}\n%%EOF\n",
        file.len()
    );
    [file, end.into_bytes()].concat()
}

pub fn pdf(words: &str) -> Vec<u8> {
    pdf_of(
        "/Font<</F 5 0 R>>",
        format!("BT /F 24 Tf 30 100 Td ({words}) Tj ET").as_bytes(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        "",
    )
}

/// No password opens it.
pub fn locked_pdf() -> Vec<u8> {
    let key = "ab".repeat(32);
    pdf_of(
        "",
        b"",
        format!("<</Filter/Standard/V 1/R 2/P -1/O<{key}>/U<{key}>>>").as_bytes(),
        "/Encrypt 5 0 R/ID[<01><01>]",
    )
}

/// A JPEG of these words, 1250 by 417 pixels.
pub fn picture(words: &str) -> Vec<u8> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&pdf(words)).unwrap();
    std::process::Command::new("pdftoppm")
        .args(["-jpeg", "-r", "150"])
        .arg(file.path())
        .output()
        .unwrap()
        .stdout
}

pub fn scanned_pdf(words: &str) -> Vec<u8> {
    let jpeg = picture(words);
    let head = format!(
        "<</Subtype/Image/Width 1250/Height 417/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode/Length {}>>stream\n",
        jpeg.len()
    );
    pdf_of(
        "/XObject<</I 5 0 R>>",
        b"600 0 0 200 0 0 cm /I Do",
        &[head.as_bytes(), &jpeg, b"\nendstream"].concat(),
        "",
    )
}

pub fn docx(body: &str, header: &str, comment: &str) -> Vec<u8> {
    let office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let package = "http://schemas.openxmlformats.org/package/2006";
    let spaces = format!(
        r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{office}""#
    );
    let paragraph = |text: &str| format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>");
    let links = |links: &[(&str, &str)]| {
        let links: String = links
            .iter()
            .map(|(kind, target)| {
                format!(r#"<Relationship Id="{kind}" Type="{office}/{kind}" Target="{target}"/>"#)
            })
            .collect();
        format!(r#"<Relationships xmlns="{package}/relationships">{links}</Relationships>"#)
    };
    let main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml";
    let section = r#"<w:sectPr><w:headerReference w:type="default" r:id="header"/></w:sectPr>"#;
    let parts = [
        (
            "[Content_Types].xml",
            format!(
                r#"<Types xmlns="{package}/content-types"><Override PartName="/word/document.xml" ContentType="{main}"/></Types>"#
            ),
        ),
        (
            "_rels/.rels",
            links(&[("officeDocument", "word/document.xml")]),
        ),
        (
            "word/_rels/document.xml.rels",
            links(&[("header", "header1.xml"), ("comments", "comments.xml")]),
        ),
        (
            "word/document.xml",
            format!(
                "<w:document {spaces}><w:body>{}{section}</w:body></w:document>",
                paragraph(body)
            ),
        ),
        (
            "word/header1.xml",
            format!("<w:hdr {spaces}>{}</w:hdr>", paragraph(header)),
        ),
        (
            "word/comments.xml",
            format!(
                r#"<w:comments {spaces}><w:comment w:id="1">{}</w:comment></w:comments>"#,
                paragraph(comment)
            ),
        ),
    ];
    zip(&parts
        .iter()
        .map(|(name, xml)| (*name, xml.as_bytes()))
        .collect::<Vec<_>>())
}

pub fn odt(body: &str, footer: &str) -> Vec<u8> {
    let content = format!("<office:text><text:p>{body}</text:p></office:text>");
    let styles = format!("<style:footer><text:p>{footer}</text:p></style:footer>");
    zip(&[
        ("META-INF/manifest.xml", b"<manifest/>"),
        ("content.xml", content.as_bytes()),
        ("styles.xml", styles.as_bytes()),
    ])
}

pub fn email(subject: &str, attachment: &[u8]) -> Vec<u8> {
    use base64::Engine;
    let attachment = base64::engine::general_purpose::STANDARD.encode(attachment);
    format!(
        "From: Claims Desk <claims@example.com>\r\nTo: legal@example.org\r\nCc: audit@example.org\r\nSubject: {subject}\r\n\
         Date: Fri, 08 Mar 2024 14:20:00 +0000\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
         --b\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nGr=FC=DFe aus K=F6ln\r\n\
         --b\r\nContent-Disposition: attachment; filename=enclosed.bin\r\nContent-Type: application/octet-stream\r\n\
         Content-Transfer-Encoding: base64\r\n\r\n{attachment}\r\n--b--\r\n"
    )
    .into_bytes()
}

/// A sheet of text, with `=` before a number, `#` before one that is shown with six digits, and `@` before a date's serial number.
/// A formula follows `?` if it was never calculated, and `!` if it came to no text.
pub fn workbook(rows: &[&[&str]]) -> Vec<u8> {
    merged_workbook(rows, &[])
}

/// The same, with ranges such as `B2:B3` merged.
pub fn merged_workbook(rows: &[&[&str]], ranges: &[&str]) -> Vec<u8> {
    let merged = |range| format!("<mergeCell ref=\"{range}\"/>");
    let merges = ranges.iter().map(merged).collect::<Vec<_>>().concat();
    let cell = |text: &&str| match text.split_at_checked(1) {
        Some(("=", number)) => format!("<c><v>{number}</v></c>"),
        Some(("?", formula)) => format!("<c><f>{formula}</f><v></v></c>"),
        Some(("!", formula)) => format!("<c t=\"str\"><f>{formula}</f><v></v></c>"),
        Some(("#", number)) => format!("<c s=\"2\"><v>{number}</v></c>"),
        Some(("@", serial)) => format!("<c s=\"1\"><v>{serial}</v></c>"),
        _ => format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>"),
    };
    let rows: String = rows
        .iter()
        .map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>()))
        .collect();
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind, target| {
        format!(
            "<Relationships><Relationship Id=\"r1\" Type=\"{kinds}/{kind}\" Target=\"{target}\"/></Relationships>"
        )
    };
    zip(&[
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml").as_bytes()),
        ("xl/workbook.xml", format!("<workbook xmlns:r=\"{kinds}\"><sheets><sheet name=\"Rows\" sheetId=\"1\" r:id=\"r1\"/></sheets></workbook>").as_bytes()),
        ("xl/styles.xml", b"<styleSheet><numFmts><numFmt numFmtId=\"164\" formatCode=\"000000\"/></numFmts><cellXfs><xf numFmtId=\"0\"/><xf numFmtId=\"22\"/><xf numFmtId=\"164\"/></cellXfs></styleSheet>"),
        ("xl/worksheets/sheet1.xml", format!("<worksheet><sheetData>{rows}</sheetData><mergeCells>{merges}</mergeCells></worksheet>").as_bytes()),
    ])
}
