//! Office and OpenDocument files.

use super::{compound_file, counted, zip};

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

/// A sheet of text, with `=` before a number, `#` before one that is shown with six digits, and `@` before a date's serial number.
/// A formula follows `?` if it was never calculated, and `!` if it came to no text. After `^` is the address of a cell that holds 1.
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
        Some(("^", address)) => format!("<c r=\"{address}\"><v>1</v></c>"),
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

/// A file as Windows' Packager wraps it.
fn packaged(name: &str, content: &[u8]) -> Vec<u8> {
    let names = format!("\x02\0{name}\0C:\\{name}\0\0\0\x03\0");
    [names.as_bytes(), &counted(b"C:\\Temp\0"), &counted(content)].concat()
}

pub fn ole_object(name: &str, content: &[u8]) -> Vec<u8> {
    compound_file(&[("\u{1}Ole10Native", &counted(&packaged(name, content)))])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An RTF group that embeds a file.
pub fn rtf_object(name: &str, content: &[u8]) -> String {
    let header = [
        &[1, 5, 0, 0, 2, 0, 0, 0],
        &counted(b"Package\0")[..],
        &[0; 8],
    ]
    .concat();
    let data = hex(&[header, counted(&packaged(name, content))].concat());
    format!(r"{{\object\objemb{{\*\objclass Package}}{{\*\objdata {data}}}}}")
}

/// An EMF drawing of these words.
pub fn drawing(words: &str) -> Vec<u8> {
    let record = |fields: &[u32]| {
        fields
            .iter()
            .flat_map(|field| field.to_le_bytes())
            .collect::<Vec<_>>()
    };
    let text: Vec<u8> = words.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let length = text.len() as u32;
    let header = record(&[1, 44, 0, 0, 0, 0, 0, 0, 0, 0, u32::from_le_bytes(*b" EMF")]);
    let write = record(&[
        84,
        56 + length,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        length / 2,
        56,
        0,
    ]);
    [header, write, text, record(&[14, 8])].concat()
}

/// An XLS with one number, shown in this format.
pub fn old_workbook(number: f64, format: &str) -> Vec<u8> {
    let record = |kind: u16, data: &[u8]| {
        [
            &kind.to_le_bytes(),
            &(data.len() as u16).to_le_bytes(),
            data,
        ]
        .concat()
    };
    let begin = |kind: u8| record(0x0809, &[0, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let globals = |sheet_at: u32| {
        [
            begin(5),
            record(
                0x041E,
                &[&[164, 0, format.len() as u8, 0, 0], format.as_bytes()].concat(),
            ),
            record(0x00E0, &[&[0, 0, 164, 0][..], &[0; 16]].concat()),
            record(
                0x0085,
                &[&sheet_at.to_le_bytes()[..], b"\0\0\x04\0Rows"].concat(),
            ),
            record(0x000A, &[]),
        ]
        .concat()
    };
    let cell = record(0x0203, &[&[0; 6][..], &number.to_le_bytes()].concat());
    let records = [
        globals(globals(0).len() as u32),
        begin(0x10),
        cell,
        record(0x000A, &[]),
    ];
    compound_file(&[("Workbook", &records.concat())])
}
