//! Files whose words are not where a plain reading looks for them.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{installation::*, samples::*};

type File<'a> = (&'a str, Vec<u8>, &'a [&'a str]);

/// Each file is read whole, and each of its queries finds it alone.
fn check(installation: &Installation, files: &[File<'_>]) {
    for (name, bytes, _) in files {
        installation.write(&format!("in/X/{name}"), bytes);
    }
    installation.run(&["import", "in"]);
    installation.run(&["index", "wait"]);
    let _server = installation.serve();
    for (name, _, queries) in files {
        let id = &field(
            &installation.json(&["ls", "X", "--query", &format!("@name:{name}")]),
            "id",
        )[0];
        let text = installation.json(&["text", "get", "X", id]).remove(0);
        assert_eq!(text["status"], "done", "{name}: {text}");
        for query in *queries {
            assert_eq!(
                field(&installation.json(&["search", query]), "name"),
                [*name],
                "{query}: {text}"
            );
        }
    }
}

/// A font whose character map is object 3.
const MAPPED_FONT: &str = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 3 0 R>>";

fn mapped_pdf(text: &str, map: &str) -> Vec<u8> {
    let map = format!("1 begincodespacerange <00> <FF> endcodespacerange {map}");
    Pdf {
        font: MAPPED_FONT,
        objects: vec![stream("", map.as_bytes())],
        ..pdf_drawing(&lines(text))
    }
    .bytes()
}

#[test]
fn ocr_reads_what_a_person_can_and_the_parser_cannot() {
    let stamp = "BT /F 6 Tf 10 190 Td (Case 2:24-cv-00999 Document 28 Filed in the office of the clerk of the district court, and entered on the same day at noon. Page 1 of 1) Tj ET";
    let photo = STANDARD.encode(picture("The burst boiler"));
    let in_html = format!("<p>see <img src='data:image/jpeg;base64,{photo}'>");
    let in_rtf = format!(
        r"{{\rtf1 see {{\*\shppict{{\pict\jpegblip {}}}}}}}",
        hex(&picture("Cracked windscreen"))
    );
    let files: &[File<'_>] = &[
        (
            "stamped.pdf",
            scan("The printing press", stamp).bytes(),
            &["\"printing press\" \"district court\""],
        ),
        (
            "outlines.pdf",
            outlined_pdf("The greenhouse heater"),
            &["\"greenhouse heater\""],
        ),
        (
            "unmapped.pdf",
            mapped_pdf(
                "The motorboat sank",
                "1 beginbfrange <21> <7E> <E021> endbfrange",
            ),
            &["motorboat"],
        ),
        (
            "mismapped.pdf",
            mapped_pdf(
                "the tenant reports that the stairs\nare rotten and need to be replaced",
                "1 beginbfrange <61> <7A> <0062> endbfrange",
            ),
            &["\"stairs are rotten\""],
        ),
        (
            "hyphen.pdf",
            scanned_pdf("We ask for reim-\nbursement of costs"),
            &["\"for reimbursement of\""],
        ),
        (
            "stray.pdf",
            pdf_drawing(&format!(">> {}", lines("The chimney leans"))).bytes(),
            &["chimney"],
        ),
        (
            "pasted.eml",
            message("Subject: See", "text/html", in_html.as_bytes()),
            &["\"burst boiler\""],
        ),
        (
            "pasted.docx",
            zip_with(
                &docx("see", "", ""),
                &[("word/media/image1.jpeg", &picture("The forklift tipped"))],
            ),
            &["forklift"],
        ),
        (
            "pasted.odt",
            zip_with(
                &odt("see", ""),
                &[("Pictures/1.jpg", &picture("The scaffold fell"))],
            ),
            &["scaffold"],
        ),
        ("pasted.rtf", in_rtf.into_bytes(), &["windscreen"]),
        (
            "phone.heic",
            heic("Towing the caravan"),
            &["\"towing the caravan\""],
        ),
    ];
    check(&Installation::new(), files);
}

#[test]
fn a_letter_with_a_logo_or_a_table_of_codes_needs_no_ocr() {
    let body = "We have looked at all of the papers\nthat you sent us about the roof, and\nour surveyor has been to see it twice\nand will write to you again next week";
    let letter = Pdf {
        pages: vec![format!(
            "q 90 0 0 30 500 160 cm /I Do Q 30 130 540 1 re f {}",
            lines(body)
        )],
        ..scan("Logo", "")
    };
    let installation = Installation::configured("[filters]\nocr = false");
    let codes = pdf("GBP CHF JPY CZK HUF DKK MXN BGN KWD\nPHP VND XPF FJD KHR MMK BHD UGX");
    let files: &[File<'_>] = &[
        ("letter.pdf", letter.bytes(), &["\"our surveyor\""]),
        ("codes.pdf", codes, &["chf"]),
    ];
    check(&installation, files);
}

#[test]
fn what_lies_inside_a_pdf_is_found() {
    let annotated = Pdf {
        page: "/Annots[<</Subtype/Text/Contents<FEFF004D00FC006C006C00650072>>><</Subtype/FreeText/RC(<body><p>rich <b>remark</b></p></body>)>>\
               <</Subtype/Widget/Contents(a hint)/V(7)/Opt[[(7)(filled value)]]>><</Subtype/FileAttachment/FS<</F(pinned.txt)/EF<</F 3 0 R>>>>>>]",
        catalogue: "/Outlines<</First 4 0 R>>",
        objects: vec![
            stream("", b"pinned receipt"),
            b"<</Title(endless bookmark)/Next 4 0 R>>".to_vec(),
        ],
        ..pdf_drawing(&lines("letter"))
    };
    let portfolio = Pdf {
        catalogue: "/Collection<<>>/Names<</EmbeddedFiles 4 0 R>>",
        objects: vec![
            stream("", &pdf("chimney flashing")),
            b"<</Kids[4 0 R<</Names[(a)<</UF(survey.pdf)/EF<</F 3 0 R>>>>]>>]>>".to_vec(),
        ],
        ..pdf_drawing("")
    };
    let form = Pdf {
        catalogue: "/AcroForm<</XFA[(preamble)3 0 R(datasets)4 0 R]>>",
        objects: vec![
            stream(
                "",
                b"<xdp><template><text>Kind of work</text><script>unseen()</script></template>",
            ),
            stream(
                "",
                b"<datasets><work>dredging the canal</work></datasets></xdp>",
            ),
        ],
        ..pdf_drawing("")
    };
    let files: &[File<'_>] = &[
        (
            "annotated.pdf",
            annotated.bytes(),
            &["muller \"rich remark\" \"filled value\" \"pinned receipt\" \"endless bookmark\""],
        ),
        (
            "portfolio.pdf",
            portfolio.bytes(),
            &["\"chimney flashing\" survey"],
        ),
        (
            "form.pdf",
            form.bytes(),
            &["\"dredging the canal\" \"kind of work\" -unseen"],
        ),
    ];
    check(&Installation::new(), files);
}

#[test]
fn a_pdfs_words_are_found_as_they_are_shown() {
    let drawing =
        |content: &str| pdf_drawing(&format!("BT /F 10 Tf 30 100 Td {content} ET")).bytes();
    let narrow = Pdf {
        font: "<</Type/Font/Subtype/TrueType/BaseFont/Narrow/Encoding/WinAnsiEncoding/FirstChar 105/LastChar 109/Widths[180 0 0 0 500]/FontDescriptor<</Flags 32/MissingWidth 380>>>>",
        ..pdf_drawing("BT /F 10 Tf 30 100 Td [(minimum)-280(premium)]TJ ET")
    };
    // From the left: hah, lam-alef, sad, alef; a space; 12; a space; meem, teh.
    let arabic = "6 beginbfchar <61> <062D> <62> <06440627> <63> <0635> <64> <0625> <65> <0645> <66> <062A> endbfchar";
    let files: &[File<'_>] = &[
        (
            "arabic.pdf",
            mapped_pdf("abcd 12 ef", arabic),
            &["\"تم 12 إصلاح\""],
        ),
        (
            "hyphen.pdf",
            pdf("a third-\nparty claim for com-\npensation"),
            &[
                "\"third-party claim\"",
                "third-par*",
                "\"claim for compensation\"",
            ],
        ),
        (
            "kerned.pdf",
            drawing("[(w)20(ater)-300(dam)-30(age)]TJ"),
            &["\"water damage\""],
        ),
        (
            "spaced.pdf",
            drawing("2.5 Tc (FINA)Tj 0 Tc (L )Tj 1.5 Tc (NOTICE)Tj"),
            &["\"final notice\""],
        ),
        (
            "bold.pdf",
            drawing("(over)Tj 0.3 0 Td(over)Tj(due)Tj"),
            &["overdue"],
        ),
        ("substitute.pdf", narrow.bytes(), &["\"minimum premium\""]),
        (
            "overlap.pdf",
            drawing("(Construction)Tj 50 0 Td(estimate)Tj"),
            &["\"construction estimate\""],
        ),
        (
            "late.pdf",
            drawing("(the)Tj 40 0 Td(party)Tj -22 0 Td(first)Tj"),
            &["\"the first party\""],
        ),
        (
            "pleading.pdf",
            pdf("1 comes now\n2 the plaintiff\n3 and\n4 alleges\n5 as follows"),
            &["\"now the plaintiff and alleges\""],
        ),
        ("accent.pdf", drawing("[(Kr\\310)444(uger)]TJ"), &["kruger"]),
        (
            "turned.pdf",
            drawing("0 1 -1 0 50 20 Tm(in the margin)Tj"),
            &["\"in the margin\""],
        ),
        (
            "replaced.pdf",
            drawing("(sta)Tj/Span<</ActualText(ff)>>BDC(#)Tj EMC(ing)Tj"),
            &["staffing"],
        ),
    ];
    check(&Installation::new(), files);
}

#[test]
fn every_message_of_a_mailbox_is_found_through_its_wrappers() {
    let unescaped = b"From: b@second.example\nSubject: Two\n\nQuoted:\n\nFrom the surveyor we heard\nNote: ridge tiles\n";
    let mailbox = mbox(&[
        &message("From: a@first.example", "text/plain", b"awning"),
        unescaped,
        &email("Three", &pdf("pergola")),
    ]);
    let signed = pkcs7(
        2,
        b"Content-Type: text/plain\r\n\r\nThe mediation is postponed",
    );
    let alternatives = "From: a@b.example\nMIME-Version: 1.0\nContent-Type: multipart/alternative; boundary=b\n\n\
        --b\nContent-Type: text/plain\n\nonly in plain\n--b\nContent-Type: text/html\n\n<p>only in markup\n--b--\n";
    let files: &[File<'_>] = &[
        (
            "Inbox",
            mailbox,
            &[
                "awning \"from the surveyor\" \"ridge tiles\" pergola",
                "@from:a@first.example @from:b@second.example @subject:three",
            ],
        ),
        (
            "signed.eml",
            message(
                "Subject: Notice",
                "application/x-pkcs7-mime; smime-type=signed-data",
                &signed,
            ),
            &["\"mediation is postponed\""],
        ),
        (
            "lease.pdf.p7m",
            streamed_pkcs7(&pdf("vineyard lease")),
            &["\"vineyard lease\""],
        ),
        (
            "rich.eml",
            email(
                "Quote",
                &winmail(
                    r"{\rtf1\ansi formatted \b greeting}",
                    &pdf("resurfacing the courtyard"),
                ),
            ),
            &["\"formatted greeting\" \"resurfacing the courtyard\""],
        ),
        (
            "footer.eml",
            [
                message("Subject: List", "text/plain", b"before the footer"),
                b"-- \nTo unsubscribe, reply.\n".to_vec(),
            ]
            .concat(),
            &["\"before the footer\" unsubscribe"],
        ),
        (
            "marked.mbox",
            [
                "\u{FEFF}".as_bytes(),
                &mbox(&[
                    b"Subject: a\n\n",
                    &message(
                        "Reply-To: desk@reply.example",
                        "text/plain",
                        b"after a mark",
                    ),
                ]),
            ]
            .concat(),
            &["\"after a mark\" \"desk@reply.example\""],
        ),
        (
            "both.eml",
            alternatives.into(),
            &["\"only in plain\" \"only in markup\""],
        ),
        (
            "mail.zip",
            zip(&[("a.eml", &email("Zipped", b"text"))]),
            &["@subject:zipped"],
        ),
    ];
    check(&Installation::new(), files);
}

#[test]
fn mail_in_a_legacy_code_page_is_found_by_its_words() {
    let japanese = |text| encoding_rs::SHIFT_JIS.encode(text).0.into_owned();
    let russian = |text| encoding_rs::WINDOWS_1251.encode(text).0.into_owned();
    let raw = [
        b"From: a@b.example\nDate: 5 Mar 2024 10:00 +0000\nSubject: ",
        &japanese("火災の報告について")[..],
        b"\n\nbody",
    ]
    .concat();
    let files: &[File<'_>] = &[
        (
            "named.msg",
            msg(0x3FFD, 1251, &russian("Счёт"), &russian("ущерб")),
            &["ущерб @subject:счёт", "@subject:\"forwarded in 1251\""],
        ),
        (
            "sent.msg",
            msg(0x3FDE, 50220, &japanese("見積"), &japanese("屋根")),
            &["屋根 @subject:見積"],
        ),
        (
            "unnamed.msg",
            msg(
                0x3FDE,
                65001,
                b"",
                &russian("Просим возместить расходы на ремонт"),
            ),
            &["возместить"],
        ),
        (
            "named.eml",
            message(
                "Subject: =?Shift_JIS?B?lduMrw==?=",
                "text/plain; charset=Shift_JIS",
                &japanese("自動車"),
            ),
            &["自動車 @subject:保険"],
        ),
        (
            "alias.eml",
            message(
                "Subject: a",
                "text/plain; charset=cp932",
                &japanese("契約を更新してください"),
            ),
            &["契約"],
        ),
        ("raw.eml", raw, &["火災"]),
    ];
    check(&Installation::new(), files);
}

#[test]
fn what_lies_inside_archives_and_office_files_is_found() {
    let embedding = zip_with(
        &docx(
            "cover</w:t></w:r><w:del><w:r><w:delText>struck</w:delText></w:r></w:del><w:r><w:t>",
            "",
            "",
        ),
        &[
            (
                "word/embeddings/oleObject1.bin",
                &ole_object("minutes.txt", b"packaged minutes"),
            ),
            (
                "word/embeddings/oleObject2.bin",
                &compound_file(&[("CONTENTS", &pdf("acrobat object"))]),
            ),
            (
                "word/embeddings/Sheet.xlsx",
                &workbook(&[&["inner ledger"]]),
            ),
            ("word/media/image1.emf", &drawing("pasted table")),
        ],
    );
    let rich = format!(
        r"{{\rtf1\ansi{{\fonttbl{{\f1\fcharset204 Arial;}}}}super{{\*\annotation a remark}}visor {{\f1\'e4\'ee\'ec}} \u1090?\u1086?\u1082?{{\field{{\*\fldinst PAGEREF}}}} {}}}",
        rtf_object("memo.txt", b"enclosed memo")
    );
    let files: &[File<'_>] = &[
        (
            "a.7z",
            seven_zip(&[("a.txt", b"flooded bakery"), ("b.pdf", &pdf("burst main"))]),
            &["\"flooded bakery\" \"burst main\""],
        ),
        (
            "a.tar.gz",
            gzip(&tar(&[("papers/deed.pdf", &pdf("boundary wall"))])),
            &["\"boundary wall\" deed"],
        ),
        ("log.gz", gzip(b"pump failure"), &["\"pump failure\""]),
        (
            "a.docx",
            embedding,
            &["\"packaged minutes\" \"acrobat object\" \"inner ledger\" \"pasted table\" struck"],
        ),
        (
            "a.rtf",
            rich.into_bytes(),
            &["\"supervisor дом ток\" \"a remark\" \"enclosed memo\" -arial -pageref"],
        ),
    ];
    check(&Installation::new(), files);
}

#[test]
fn a_cell_is_found_as_it_is_shown_and_by_its_value() {
    let cell = r#"<table:table-cell office:value="0.375"><text:p>38%</text:p></table:table-cell>"#;
    let files: &[File<'_>] = &[
        (
            "a.xlsx",
            workbook(&[&["#4217", "@45376.5"]]),
            &["004217", "4217", "25/03/2024", "3/25/2024", "2024-03-25"],
        ),
        (
            "date.xls",
            old_workbook(45000.0, "d mmmm yyyy"),
            &["\"15 March 2023\"", "2023-03-15"],
        ),
        (
            "amount.xls",
            old_workbook(98765.4321, "#,##0"),
            &["98,765", "98765.4321"],
        ),
        ("a.ods", odt(cell, ""), &["38", "0.375"]),
    ];
    check(&Installation::new(), files);
}
