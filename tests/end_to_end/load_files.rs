//! Importing a load file's ready-made text, and the IDs of a workbook.

use serde_json::json;

use crate::{installation::*, migration::import, samples};

#[test]
fn ready_made_text_is_searched_with_a_file_or_without_and_goes_with_a_purge() {
    let installation = Installation::new();
    let utf_16: Vec<u8> = "\u{FEFF}The gutter hangs loose"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    installation.write("TEXT/1.txt", "A letter about asbestos");
    installation.write("TEXT/2.txt", utf_16);
    installation.write("NATIVES/2.txt", "native words");
    installation.write("load.dat", "þBEGþ\x14þNATIVEþ\x14þTEXTþ\r\nþABC-1þ\x14þþ\x14þ.\\TEXT\\1.txtþ\r\nþABC-2þ\x14þ.\\NATIVES\\2.txtþ\x14þ.\\TEXT\\2.txtþ\r\n");
    let arguments = [
        "load.dat",
        "--case",
        "A",
        "--column",
        "external_id=BEG",
        "--column",
        "file=NATIVE",
        "--text-file",
        "TEXT",
    ];
    let _server = installation.serve();
    assert_eq!(import(&installation, &arguments).0["stored"], 2);
    assert_eq!(
        [
            installation.search("asbestos"),
            installation.search("gutter")
        ],
        [["ABC-1"], ["2.txt"]]
    );

    let before = installation.json(&["ls", "A"]);
    assert_eq!(import(&installation, &arguments).0["unchanged"], 2);
    assert_eq!(installation.json(&["ls", "A"]), before);
    let restored = Installation::new();
    installation.run(&["backup", "backup"]);
    restored.run(&["restore", installation.path("backup").to_str().unwrap()]);
    assert_eq!(restored.search("gutter"), ["2.txt"]);

    installation.run(&["case", "erase", "A", "--yes"]);
    assert!(installation.content_files().is_empty());
}

#[test]
fn a_workbooks_ids_are_kept_as_shown_and_one_imported_before_still_matches() {
    let as_shown = samples::workbook(&[
        &["case", "external_id"],
        &["#4217", "#17"],
        &["#4217", "#18"],
        &["=202403000000000000", "x"],
    ]);
    let installation = Installation::new();
    installation.write("m.xlsx", &as_shown);
    let (summary, reasons) = import(&installation, &["m.xlsx"]);
    assert!(
        summary["rejected"] == 1 && reasons.contains("\"202403000000000000\""),
        "{reasons}"
    );
    assert_eq!(
        field(&installation.json(&["ls", "004217"]), "external_id"),
        ["000017", "000018"]
    );

    // An earlier release read the first row as these plain numbers.
    let earlier = Installation::new();
    earlier.write(
        "m.xlsx",
        samples::workbook(&[&["case", "external_id"], &["=4217", "=17"]]),
    );
    earlier.run(&["import", "m.xlsx"]);
    earlier.write("m.xlsx", &as_shown);
    for (stored, unchanged) in [(1, 1), (0, 2)] {
        let (summary, _) = import(&earlier, &["m.xlsx"]);
        assert_eq!(
            (&summary["stored"], &summary["unchanged"]),
            (&json!(stored), &json!(unchanged))
        );
    }
    assert_eq!(field(&earlier.json(&["ls"]), "case"), ["4217"]);
}

#[test]
fn a_workbook_whose_cells_are_out_of_order_is_refused() {
    let installation = Installation::new();
    let import = |cells: &[&str]| {
        installation.write("m.xlsx", samples::workbook(&[&["case", "name"], cells]));
        installation.output(&["import", "m.xlsx"])
    };
    for cells in [["^B2", "^A2"], ["^A2", "^A2"], ["^A3", "^B2"]] {
        let errors = text(&import(&cells).stderr);
        let refusal = "row 2 has a cell that is out of order";
        assert!(errors.contains(refusal), "{cells:?}: {errors}");
    }
    assert!(import(&["^A2", "^B2"]).status.success());
}
