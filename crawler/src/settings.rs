//! The crawler's settings, and the pool's sizes that follow from them.

use std::collections::BTreeMap;

use casestore_core::{Error, Result};
use croner::Cron;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::crawls::record::CrawlKind;

const MAX_WORKERS: usize = 64;

/// No unit of work holds more, so a crash never costs more than this for each worker.
pub(crate) const LARGEST_UNIT: u64 = 100_000;

/// The `[crawler]` section of the configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// How much of the machine background work may take.
    pub level: Level,
    /// About how many documents a group holds.
    pub group_size: u64,
    /// Overrides how many workers a source may occupy: `store`, `content`, or a linked root.
    pub source_caps: BTreeMap<String, usize>,
    /// How background work backs off when requests slow down.
    pub throttle: ThrottleSettings,
    /// Crawls that start by themselves.
    pub schedule: Vec<Schedule>,
    /// Defaults to the machine's.
    pub cores: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            level: Level::default(),
            group_size: 25_000,
            source_caps: BTreeMap::new(),
            throttle: ThrottleSettings::default(),
            schedule: Vec::new(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

/// How much of the machine background work may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// One worker for each core.
    Reduced,
    /// Four workers for each core.
    #[default]
    Partial,
    /// Sixteen workers for each core, and no crawl runs at idle priority.
    Maximum,
}

/// How the latency of reads becomes a delay between the steps of background work.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ThrottleSettings {
    /// Latency up to this causes no delay.
    pub threshold_ms: u32,
    /// The delay tends to this many times the latency above the threshold.
    pub gain: f64,
    /// How much of the last delay carries over, from 0 up to but not including 1.
    pub alpha: f64,
    /// The longest delay.
    pub max_delay_ms: u32,
}

impl Default for ThrottleSettings {
    fn default() -> Self {
        Self {
            threshold_ms: 20,
            gain: 10.0,
            alpha: 0.5,
            max_delay_ms: 1000,
        }
    }
}

/// A crawl that starts at set times, on one node of many.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Schedule {
    /// The kind of crawl.
    pub job: CrawlKind,
    /// When it starts.
    pub cron: Cron,
    /// The index to crawl.
    #[serde(default = "default_index")]
    pub index: String,
    /// Whether a verify also repairs what it finds.
    #[serde(default)]
    pub repair: bool,
    /// An IANA name. Without it, times are UTC.
    pub time_zone: Option<String>,
}

fn default_index() -> String {
    casestore_search::DEFAULT_INDEX.to_owned()
}

impl Schedule {
    pub(crate) fn zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.time_zone else {
            return Ok(TimeZone::UTC);
        };
        TimeZone::get(name).map_err(|cause| {
            Error::misconfigured("crawler.schedule.time_zone must be a name such as Europe/Berlin")
                .caused_by(&cause)
        })
    }
}

impl Settings {
    pub(crate) fn workers(&self) -> usize {
        let per_core = match self.level {
            Level::Reduced => 1,
            Level::Partial => 4,
            Level::Maximum => 16,
        };
        self.cores.saturating_mul(per_core).min(MAX_WORKERS)
    }

    pub(crate) fn default_cap(&self) -> usize {
        if self.level == Level::Reduced {
            self.cores
        } else {
            self.cores.saturating_add(4)
        }
    }

    pub(crate) fn cap(&self, source: &str) -> usize {
        self.source_caps
            .get(source)
            .copied()
            .unwrap_or(self.default_cap())
            .min(self.workers())
    }

    /// Refuses a value that is out of range, and names its key.
    pub fn check(&self) -> Result<()> {
        require(
            (1..=LARGEST_UNIT).contains(&self.group_size),
            "crawler.group_size must be from 1 to 100000",
        )?;
        require(self.cores > 0, "crawler.cores must be at least 1")?;
        require(
            self.source_caps.values().all(|cap| *cap > 0),
            "each of crawler.source_caps must be at least 1",
        )?;
        require(
            (0.0..1.0).contains(&self.throttle.alpha),
            "crawler.throttle.alpha must be at least 0 and below 1",
        )?;
        require(
            (0.0..=1e6).contains(&self.throttle.gain),
            "crawler.throttle.gain must be from 0 to 1000000",
        )?;
        for schedule in &self.schedule {
            schedule.zone()?;
        }
        Ok(())
    }
}

fn require(holds: bool, rule: &'static str) -> Result<()> {
    if !holds {
        return Err(Error::misconfigured(rule));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_set_the_pool_and_the_caps() {
        let sizes = |level, cores| {
            let settings = Settings {
                level,
                cores,
                source_caps: [("san".to_owned(), 1)].into(),
                ..Settings::default()
            };
            (
                settings.workers(),
                settings.cap("store"),
                settings.cap("san"),
            )
        };
        assert_eq!(
            [
                sizes(Level::Reduced, 2),
                sizes(Level::Partial, 2),
                sizes(Level::Maximum, 2)
            ],
            [(2, 2, 1), (8, 6, 1), (32, 6, 1)]
        );
        assert_eq!(sizes(Level::Maximum, 8), (64, 12, 1));
    }
}
