//! Loading and unpacking files, within the limits on memory and expansion.

use std::io::{self, Read, Seek, SeekFrom};

use tempfile::SpooledTempFile;

use super::Sink;
use crate::formats::{
    binary::Source,
    outcome::{Outcome, Stop},
};

/// A larger member is unpacked to the disk.
pub(in crate::formats) const IN_MEMORY_BYTES: usize = 8 << 20;
/// Any file may expand to this much, and a large one to a multiple of its size, within `max_file_mb`.
const ANY_EXPANSION_BYTES: u64 = 1 << 30;
const EXPANSION_RATIO: u64 = 100;

impl Sink<'_> {
    /// The whole of a file, for a parser that cannot stream.
    pub fn load(&self, file: &mut dyn Source) -> Result<Vec<u8>, Stop> {
        let size = file.seek(SeekFrom::End(0))?;
        if size > u64::from(self.settings.memory_mb / 2) << 20 {
            return Err(Stop::Failed(format!(
                "it is larger than half of filters.memory_mb, {}",
                self.settings.memory_mb
            )));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn max_expansion(&self) -> u64 {
        let by_size = ANY_EXPANSION_BYTES.max(self.job.size.saturating_mul(EXPANSION_RATIO));
        by_size.min(self.settings.max_file_bytes())
    }

    /// Counts bytes against what the whole file may expand to.
    pub fn expand(&mut self, bytes: u64) -> Outcome {
        self.expanded_bytes += bytes;
        if self.expanded_bytes <= self.max_expansion() {
            return Ok(());
        }
        Err(Stop::Limit(
            if self.max_expansion() == self.settings.max_file_bytes() {
                let setting = self.settings.max_file_mb;
                format!("the file expands to more than filters.max_file_mb, {setting}")
            } else {
                format!("the file expands to more than 1 GiB and {EXPANSION_RATIO} times its size")
            },
        ))
    }

    pub fn unpack(&mut self, packed: impl Read) -> Result<SpooledTempFile, Stop> {
        let mut file = SpooledTempFile::new(IN_MEMORY_BYTES);
        let room = self.max_expansion().saturating_sub(self.expanded_bytes);
        let copied = io::copy(&mut packed.take(room + 1), &mut file);
        self.expand(file.stream_position()?)?;
        // What comes before the damage in a torn archive can still be read.
        match copied {
            Err(cause) if file.stream_position()? > 0 => self.omit(cause.into()),
            copied => drop(copied?),
        }
        file.rewind()?;
        Ok(file)
    }

    pub fn unpack_to_memory(&mut self, packed: impl Read) -> Result<Vec<u8>, Stop> {
        let mut file = self.unpack(packed)?;
        self.load(&mut file)
    }
}
