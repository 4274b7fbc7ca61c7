//! The pictures on the operations page, worked out here so that no script draws them.

use casestore_crawler::{CrawlStatus, Reading};

use super::show::ShowCount;

/// Past this, one cell of the map stands for several groups.
const MOST_CELLS: u64 = 1000;

pub(super) struct Chart {
    pub title: &'static str,
    pub now: String,
    pub top: String,
    /// In a box that is [`Reading::KEPT`] wide and 100 high.
    pub points: String,
}

pub(super) fn charts(readings: &[Reading]) -> [Chart; 3] {
    let chart = |title, unit: &str, least_top: f64, read: fn(&Reading) -> f64| {
        let highest = readings.iter().map(read).fold(least_top, f64::max);
        let decade = 10_f64.powf(highest.log10().floor());
        let top = (highest / decade).ceil() * decade;
        let shown = |value: f64| match value {
            _ if value.fract() != 0.0 && value < 10.0 => format!("{value:.2} {unit}"),
            _ => format!("{} {unit}", (value as u64).grouped()),
        };
        let point = |(age, reading)| {
            format!(
                "{},{:.1} ",
                Reading::KEPT - age,
                100.0 - 100.0 * read(reading) / top
            )
        };
        Chart {
            title,
            now: shown(readings.first().map_or(0.0, read)),
            top: shown(top),
            points: readings.iter().enumerate().map(point).collect(),
        }
    };
    [
        chart("Crawl rate", "documents/s", 100.0, |reading| {
            reading.documents_per_second
        }),
        chart("Read latency", "ms", 1.0, |reading| reading.read_latency_ms),
        chart("Throttle delay", "ms", 10.0, |reading| {
            reading.throttle_delay_ms
        }),
    ]
}

/// Each cell's state. Groups are taken in order, so the finished ones are the first of those not in hand.
pub(super) fn group_map(status: &CrawlStatus) -> Vec<&'static str> {
    let crawl = &status.crawl;
    let in_hand = &status.groups_in_hand;
    let each = crawl.groups.div_ceil(MOST_CELLS).max(1);
    let state = |cell: u64| {
        let end = ((cell + 1) * each).min(crawl.groups);
        let held_before = in_hand.iter().filter(|group| **group < end).count() as u64;
        match in_hand.iter().any(|group| group / each == cell) {
            true => "in-hand",
            false if end - held_before <= crawl.groups_done => "done",
            false => "waiting",
        }
    };
    (0..crawl.groups.div_ceil(each)).map(state).collect()
}
