//! The `[crawler]` section of the configuration.

use std::collections::BTreeMap;

use casestore_core::{Error, Result};
use croner::Cron;
use serde::Deserialize;

use crate::CrawlKind;

const MOST_WORKERS: usize = 64;

/// No unit of work holds more, so a crash never costs more than this for each worker.
pub(crate) const LARGEST_UNIT: u64 = 100_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    pub level: Level,
    /// About how many documents a group holds.
    pub group_size: u64,
    /// Overrides how many workers a source may occupy: `store`, `content`, or a linked root.
    pub source_caps: BTreeMap<String, usize>,
    pub throttle: ThrottleSettings,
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
    Reduced,
    #[default]
    Partial,
    Maximum,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ThrottleSettings {
    pub threshold_ms: u32,
    pub gain: f64,
    /// How much of the last delay carries over, from 0 up to but not including 1.
    pub alpha: f64,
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

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Schedule {
    pub job: CrawlKind,
    pub cron: Cron,
    #[serde(default = "default_index")]
    pub index: String,
    #[serde(default)]
    pub repair: bool,
    /// An IANA name. Without it, times are UTC.
    pub time_zone: Option<String>,
}

fn default_index() -> String {
    casestore_search::DEFAULT_INDEX.to_owned()
}

impl Schedule {
    pub(crate) fn zone(&self) -> Result<jiff::tz::TimeZone> {
        let zone = self
            .time_zone
            .as_deref()
            .map_or(Ok(jiff::tz::TimeZone::UTC), jiff::tz::TimeZone::get);
        zone.map_err(|cause| {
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
        self.cores.saturating_mul(per_core).min(MOST_WORKERS)
    }

    pub(crate) fn usual_cap(&self) -> usize {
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
            .unwrap_or(self.usual_cap())
            .min(self.workers())
    }

    pub fn check(&self) -> Result<()> {
        let ThrottleSettings { gain, alpha, .. } = self.throttle;
        let rules = [
            (
                (1..=LARGEST_UNIT).contains(&self.group_size),
                "crawler.group_size must be from 1 to 100000",
            ),
            (self.cores > 0, "crawler.cores must be at least 1"),
            (
                self.source_caps.values().all(|cap| *cap > 0),
                "each of crawler.source_caps must be at least 1",
            ),
            (
                (0.0..1.0).contains(&alpha),
                "crawler.throttle.alpha must be at least 0 and below 1",
            ),
            (
                (0.0..=1e6).contains(&gain),
                "crawler.throttle.gain must be from 0 to 1000000",
            ),
        ];
        if let Some((_, rule)) = rules.iter().find(|(holds, _)| !holds) {
            return Err(Error::misconfigured(*rule));
        }
        self.schedule
            .iter()
            .try_for_each(|schedule| schedule.zone().map(drop))
    }
}
