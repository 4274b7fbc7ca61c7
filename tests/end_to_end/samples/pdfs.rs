//! PDFs, and pictures drawn from them.

use std::{fs, process::Command};

const HELVETICA: &str = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";

/// A PDF whose pages are 600 by 200, and have the font `F` and the picture `I`.
#[derive(Default)]
pub struct Pdf {
    /// What each page draws.
    pub pages: Vec<String>,
    /// More entries for these dictionaries.
    pub page: &'static str,
    pub catalogue: &'static str,
    pub trailer: &'static str,
    /// Helvetica, if it is empty.
    pub font: &'static str,
    /// They are numbered from 3. The first may be the picture.
    pub objects: Vec<Vec<u8>>,
}

impl Pdf {
    pub fn bytes(&self) -> Vec<u8> {
        let first_page = 3 + self.objects.len();
        let numbers = (first_page..).step_by(2).take(self.pages.len());
        let kids: String = numbers
            .clone()
            .map(|number| format!("{number} 0 R "))
            .collect();
        let mut objects = vec![
            format!("<</Type/Catalog/Pages 2 0 R{}>>", self.catalogue).into_bytes(),
            format!("<</Type/Pages/Kids[{kids}]/Count {}>>", self.pages.len()).into_bytes(),
        ];
        objects.extend(self.objects.iter().cloned());
        let font = if self.font.is_empty() {
            HELVETICA
        } else {
            self.font
        };
        for (content, number) in self.pages.iter().zip(numbers) {
            let resources = format!("/Resources<</Font<</F {font}>>/XObject<</I 3 0 R>>>>");
            let page = format!(
                "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents {} 0 R{resources}{}>>",
                number + 1,
                self.page
            );
            objects.extend([page.into_bytes(), stream("", content.as_bytes())]);
        }

        let size = objects.len() + 1;
        let mut file = b"%PDF-1.4\n".to_vec();
        let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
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
            "{table}trailer\n<</Size {size}/Root 1 0 R{}>>\nstartxref\n{}\n%%EOF\n",
            self.trailer,
            file.len()
        );
        [file, end.into_bytes()].concat()
    }
}

pub fn stream(entries: &str, data: &[u8]) -> Vec<u8> {
    let head = format!("<<{entries}/Length {}>>stream\n", data.len());
    [head.as_bytes(), data, b"\nendstream"].concat()
}

/// Draws these lines.
pub fn lines(text: &str) -> String {
    let shown: String = text
        .lines()
        .map(|line| format!("({line}) Tj T* "))
        .collect();
    format!("BT /F 24 Tf 30 TL 30 100 Td {shown}ET ")
}

pub fn pdf_drawing(content: &str) -> Pdf {
    Pdf {
        pages: vec![content.to_owned()],
        ..Pdf::default()
    }
}

pub fn pdf(words: &str) -> Vec<u8> {
    pdf_drawing(&lines(words)).bytes()
}

/// No password opens it.
pub fn locked_pdf() -> Vec<u8> {
    let key = "ab".repeat(32);
    Pdf {
        objects: vec![format!("<</Filter/Standard/V 1/R 2/P -1/O<{key}>/U<{key}>>>").into_bytes()],
        trailer: "/Encrypt 3 0 R/ID[<01><01>]",
        ..pdf_drawing("")
    }
    .bytes()
}

/// What a program makes of a file. They are `in` and `out` in its command, with any extension.
pub fn converted(input: &str, bytes: &[u8], command: &str, output: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(input), bytes).unwrap();
    let result = Command::new("sh")
        .args(["-c", command])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(result.status.success(), "{command}: {result:?}");
    fs::read(folder.path().join(output)).unwrap()
}

/// A JPEG of these words, 1250 by 417 pixels.
pub fn picture(words: &str) -> Vec<u8> {
    converted(
        "in.pdf",
        &pdf(words),
        "pdftoppm -jpeg -r 150 -singlefile in.pdf out",
        "out.jpg",
    )
}

pub fn heic(words: &str) -> Vec<u8> {
    converted(
        "in.jpg",
        &picture(words),
        "heif-enc -q 80 -o out.heic in.jpg",
        "out.heic",
    )
}

/// A page that is a picture of these words, and then draws `more`.
pub fn scan(words: &str, more: &str) -> Pdf {
    let entries = "/Subtype/Image/Width 1250/Height 417/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode";
    Pdf {
        objects: vec![stream(entries, &picture(words))],
        ..pdf_drawing(&format!("q 600 0 0 200 0 0 cm /I Do Q {more}"))
    }
}

pub fn scanned_pdf(words: &str) -> Vec<u8> {
    scan(words, "").bytes()
}

/// A page on which each letter is a filled shape. Cairo gives the shapes, as SVG.
pub fn outlined_pdf(words: &str) -> Vec<u8> {
    let svg = converted(
        "in.pdf",
        &pdf(words),
        "pdftocairo -svg in.pdf out.svg",
        "out.svg",
    );
    let svg = String::from_utf8(svg).unwrap();
    let quoted = |text: &str, before: &str| {
        text.split_once(before)
            .unwrap()
            .1
            .split('"')
            .next()
            .unwrap()
            .to_owned()
    };
    let mut content = "1 0 0 -1 0 200 cm ".to_owned();
    for letter in svg.split("<use ").skip(1) {
        let id = format!("id=\"{}\"", quoted(letter, "href=\"#"));
        let glyph = svg.split_once(&id).unwrap().1.split(" id=").next().unwrap();
        if !glyph.contains(" d=\"M") {
            continue;
        }
        content += &format!(
            "q 1 0 0 1 {} {} cm ",
            quoted(letter, " x=\""),
            quoted(letter, " y=\"")
        );
        let path = quoted(glyph, " d=\"");
        let mut operator = "";
        for token in path.split_whitespace().chain(["Z"]) {
            let next = match token {
                "M" => "m",
                "L" => "l",
                "C" => "c",
                "Z" => "h",
                number => {
                    content += &format!("{number} ");
                    continue;
                }
            };
            content += &format!("{} ", std::mem::replace(&mut operator, next));
        }
        content += "f Q ";
    }
    pdf_drawing(&content).bytes()
}
