//! Reading the fields of binary formats, beyond the numbers that [`bytes::Buf`] reads.

use std::io::{Read, Seek};

use bytes::Buf;

use super::outcome::Stop;

/// A file's bytes, in memory or on disk.
pub(super) trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

pub(super) fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8], Stop> {
    rest.split_off(..length).ok_or_else(Stop::cut_short)
}

/// Bytes that follow their length, which is a 32-bit number.
pub(super) fn take_counted<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Stop> {
    let length = rest.try_get_u32_le()?;
    take(rest, length as usize)
}

/// Bytes that end with a zero.
pub(super) fn take_terminated<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Stop> {
    let bytes = take(rest, rest.iter().take_while(|byte| **byte != 0).count())?;
    take(rest, 1)?;
    Ok(bytes)
}

pub(super) fn u32_at(bytes: &[u8], offset: usize) -> Result<u32, Stop> {
    Ok(bytes.get(offset..).unwrap_or_default().try_get_u32_le()?)
}

pub(super) fn slice_at(mut bytes: &[u8], offset: u32, length: usize) -> Result<&[u8], Stop> {
    take(&mut bytes, offset as usize)?;
    take(&mut bytes, length)
}

pub(super) fn utf16(bytes: &[u8]) -> String {
    let (text, _) = encoding_rs::UTF_16LE.decode_without_bom_handling(bytes);
    text.into_owned()
}
