//! The pictures on the operations page, worked out here so that no script draws them.

use casestore_crawler::{CrawlStatus, Reading};

use crate::web::render::show::ShowCount;

/// Past this, one cell of the map stands for several groups.
const MAX_CELLS: u64 = 1000;

pub(super) struct Chart {
    pub title: &'static str,
    /// The newest value, with its unit.
    pub now: String,
    /// The top of the scale, with its unit.
    pub top: String,
    /// In a box that is [`Reading::KEPT`] wide and 100 high.
    pub points: String,
}

impl Chart {
    /// `values` has the newest first. The scale reaches at least `min_top`.
    fn new(title: &'static str, unit: &str, min_top: f64, values: &[f64]) -> Self {
        // Round the highest value up to one significant digit.
        let highest = values.iter().copied().fold(min_top, f64::max);
        let power_of_ten = 10_f64.powf(highest.log10().floor());
        let top = (highest / power_of_ten).ceil() * power_of_ten;

        let mut points = String::new();
        for (age, value) in values.iter().enumerate() {
            let x = Reading::KEPT - age;
            let y = 100.0 - 100.0 * value / top;
            points.push_str(&format!("{x},{y:.1} "));
        }

        let newest = values.first().copied().unwrap_or(0.0);
        Self {
            title,
            now: with_unit(newest, unit),
            top: with_unit(top, unit),
            points,
        }
    }
}

fn with_unit(value: f64, unit: &str) -> String {
    if value.fract() != 0.0 && value < 10.0 {
        format!("{value:.2} {unit}")
    } else {
        format!("{} {unit}", (value as u64).grouped())
    }
}

pub(super) fn charts(readings: &[Reading]) -> [Chart; 3] {
    let series = |value: fn(&Reading) -> f64| readings.iter().map(value).collect::<Vec<_>>();
    let rates = series(|reading| reading.documents_per_second);
    let latencies = series(|reading| reading.read_latency_ms);
    let delays = series(|reading| reading.throttle_delay_ms);
    [
        Chart::new("Crawl rate", "documents/s", 100.0, &rates),
        Chart::new("Read latency", "ms", 1.0, &latencies),
        Chart::new("Throttle delay", "ms", 10.0, &delays),
    ]
}

/// The CSS class of each cell in the map of a crawl's groups. Groups are taken in order, so the
/// finished ones are the first of those not in progress.
pub(super) fn group_map(status: &CrawlStatus) -> Vec<&'static str> {
    let crawl = &status.crawl;
    let in_progress = &status.groups_in_hand;
    let groups_per_cell = crawl.groups.div_ceil(MAX_CELLS).max(1);

    let mut cells = Vec::new();
    for cell in 0..crawl.groups.div_ceil(groups_per_cell) {
        let end = ((cell + 1) * groups_per_cell).min(crawl.groups);
        let in_progress_before = in_progress.iter().filter(|group| **group < end).count() as u64;
        let class = if in_progress
            .iter()
            .any(|group| group / groups_per_cell == cell)
        {
            "in-hand"
        } else if end - in_progress_before <= crawl.groups_done {
            "done"
        } else {
            "waiting"
        };
        cells.push(class);
    }
    cells
}
