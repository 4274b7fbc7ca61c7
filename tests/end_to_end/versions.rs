//! The type and the name of a new version.

use crate::{installation::*, samples, workbench::*};

#[tokio::test]
async fn a_version_of_another_type_downloads_under_its_own_extension() {
    let bench = Workbench::new();
    let route = bench.put("estimate.docx", samples::docx("a", "", "")).await;
    bench.installation.write("signed.pdf", pdf_of(&["One"]));
    bench
        .installation
        .run(&["version", "add", "X", id_in(&route), "signed.pdf"]);
    for (version, name) in [(1, "estimate.docx"), (2, "estimate.pdf")] {
        let response = bench
            .server
            .request("GET", &format!("{route}/content?version={version}"))
            .send()
            .await
            .unwrap();
        assert!(crate::browser::header(&response, "content-disposition").contains(name));
    }
    assert_eq!(
        bench.server.get(&format!("{route}/versions")).await["versions"][1]["file_name"],
        "signed.pdf"
    );
}

#[test]
fn a_version_from_a_temporary_file_has_the_type_of_its_documents_name() {
    let installation = Installation::new();
    let id = installation.put("X", "rows.csv", "a,b", &[]);
    for name in ["tmp.Xa81", "download", "part.bin"] {
        installation.write(name, "c,d");
        installation.run(&["version", "add", "X", &id, name]);
        assert_eq!(
            show(&installation, &id)["content"]["media_type"],
            "text/csv",
            "{name}"
        );
    }
}
