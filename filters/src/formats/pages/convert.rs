//! Making a file that can be drawn of one that cannot.

use std::{fs, path::Path};

use image::ImageReader;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use tempfile::TempDir;

use super::{
    failure::{Result, refused},
    picture::as_jpeg,
    source::Original,
};
use crate::{
    Status,
    formats::{dispatch, format::Format, image::photos_in_heif, outcome::Stop, program},
    programs::{HEIF_CONVERT, LIBREOFFICE, TIFF2RGBA, TIFFCP},
};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-');
const UTF8_MARK: &str = "\u{FEFF}";

pub(super) fn convert(original: &Original<'_>) -> Result<Vec<u8>> {
    let folder = TempDir::new()?;
    let folder = folder.path();
    match original.format()? {
        Format::Heif => from_heif(original.path, folder),
        Format::Image => from_tiff(original.path, folder),
        Format::Office(_) | Format::OpenDocument | Format::Rtf => {
            // Its name would tell LibreOffice nothing that its content does not, and may be wrong.
            fs::copy(original.path, folder.join("document"))?;
            print(&folder.join("document")).map_err(|failure| match extraction(original) {
                Ok(extraction) if extraction.status == Status::Encrypted => Stop::Encrypted.into(),
                _ => failure,
            })
        }
        Format::Email | Format::Msg => print_text(&original.mail()?.as_text(), folder),
        _ => print_text(&extraction(original)?.text, folder),
    }
}

fn extraction(original: &Original<'_>) -> Result<crate::Extraction> {
    let file = fs::File::open(original.path)?;
    let extraction = dispatch::extract(&original.text_job()?, file, original.settings);
    match extraction.status {
        Status::Truncated | Status::Failed => Err(refused(&extraction.reason.unwrap_or_default())),
        _ => Ok(extraction),
    }
}

fn from_heif(path: &Path, folder: &Path) -> Result<Vec<u8>> {
    let photos = photos_in_heif(program::installed(&HEIF_CONVERT)?, path, folder)?;
    // The pixels are upright now, whatever the EXIF data that came along says. Encoding them again drops that.
    let mut reader = ImageReader::open(&photos[0])?;
    reader.no_limits();
    as_jpeg(&reader.decode()?)
}

/// libtiff knows the older kinds, such as those of fax machines.
fn from_tiff(path: &Path, folder: &Path) -> Result<Vec<u8>> {
    let coloured = folder.join("coloured.tif");
    let mut command = program::installed(&TIFF2RGBA)?;
    program::whole_output(command.args(["-n", "-c", "zip"]).arg(path).arg(&coloured))?;
    // That keeps a fax's order of bits, which the decoder cannot read.
    let plain = folder.join("plain.tif");
    let mut command = program::installed(&TIFFCP)?;
    program::whole_output(command.args(["-f", "msb2lsb"]).arg(coloured).arg(&plain))?;
    Ok(fs::read(plain)?)
}

fn print_text(text: &str, folder: &Path) -> Result<Vec<u8>> {
    let path = folder.join("document.txt");
    fs::write(&path, format!("{UTF8_MARK}{text}"))?;
    print(&path)
}

fn print(path: &Path) -> Result<Vec<u8>> {
    let mut command = program::installed(&LIBREOFFICE)?;
    // Each worker has a profile of its own, so that several can run at once.
    let profile = std::env::temp_dir().join("libreoffice");
    let profile = percent_encode(profile.as_os_str().as_encoded_bytes(), ESCAPED_IN_PATH);
    command.arg(format!("-env:UserInstallation=file://{profile}"));
    command.args(["--headless", "--norestore", "--nolockcheck"]);
    // Otherwise a text that begins like HTML would be taken for that.
    if path.extension().is_some() {
        command.arg("--infilter=Text (encoded):UTF8");
    }
    command
        .args(["--convert-to", "pdf", "--outdir"])
        .arg(path.with_file_name(""))
        .arg(path);
    program::whole_output(&mut command)?;
    fs::read(path.with_extension("pdf")).map_err(|_| {
        refused("LibreOffice cannot open it: it is damaged, or the part of LibreOffice for its kind is not installed")
    })
}
