//! A report's first figure as bars, worked out here so that no script draws them.

use casestore_core::Scalar;
use casestore_search::{Report, ReportRequest};

use crate::web::render::show;

const MAX_BARS: usize = 60;
/// The style sheet has this many colours. The last is for all the other values.
const MAX_SERIES: usize = 8;

pub(super) struct Chart {
    pub title: String,
    pub bars: Vec<Bar>,
    /// The values of the second field, if the bars are divided by it. Each has the colour of its place here.
    pub series: Vec<String>,
    /// How many bars there would be, if only the largest are shown.
    pub all_bars: Option<u64>,
}

pub(super) struct Bar {
    pub label: String,
    pub shown: String,
    pub parts: Vec<Part>,
}

/// In hundredths of the chart's width.
pub(super) struct Part {
    pub start: f64,
    pub width: f64,
    pub colour: usize,
}

/// A bar's label, and the size of each series in it.
type Sizes = (String, Vec<f64>);

fn label(value: Option<&Scalar>) -> String {
    value.map_or("(none)", Scalar::as_str).to_owned()
}

impl Chart {
    /// `None` if nothing is grouped, or its figure is no number.
    pub fn of(request: &ReportRequest, report: &Report, headings: &[String]) -> Option<Self> {
        let count_column = request.by.len();
        let column = (count_column + 1).min(headings.len() - 1);
        let mut points = Vec::new();
        for row in &report.rows {
            let figure = request.cells(row).swap_remove(column);
            if let Some(size) = figure.and_then(|figure| figure.as_str().parse::<f64>().ok()) {
                points.push((
                    Vec::from_iter(row.by.iter().map(|value| label(value.as_ref()))),
                    size,
                ));
            }
        }
        if count_column == 0 || points.is_empty() {
            return None;
        }

        // Averages cannot be stacked, nor can gains on losses.
        let is_additive = column == count_column || !request.sum.is_empty();
        let (series, mut bars) =
            if count_column == 2 && is_additive && points.iter().all(|(_, size)| *size >= 0.0) {
                stacked(&points)
            } else {
                let bar = |(labels, size): &(Vec<String>, f64)| (labels.join(" · "), vec![*size]);
                (Vec::new(), points.iter().map(bar).collect())
            };
        let all_bars = (bars.len() > MAX_BARS).then_some(bars.len() as u64);
        if all_bars.is_some() {
            bars.sort_by(|a, b| total(b).abs().total_cmp(&total(a).abs()));
            bars.truncate(MAX_BARS);
        }
        Some(Self {
            title: headings[column].clone(),
            bars: scaled(bars),
            series,
            all_bars,
        })
    }
}

fn total((_, sizes): &Sizes) -> f64 {
    sizes.iter().sum()
}

/// A bar for each value of the first field, divided by the second.
fn stacked(points: &[(Vec<String>, f64)]) -> (Vec<String>, Vec<Sizes>) {
    let mut totals = std::collections::BTreeMap::<&String, f64>::new();
    for (labels, size) in points {
        *totals.entry(&labels[1]).or_default() += size;
    }
    let mut largest = Vec::from_iter(totals);
    let has_others = largest.len() > MAX_SERIES;
    if has_others {
        largest.sort_by(|a, b| b.1.total_cmp(&a.1));
        largest.truncate(MAX_SERIES - 1);
    }
    let mut series: Vec<String> = largest.into_iter().map(|(name, _)| name.clone()).collect();

    let mut bars = Vec::new();
    for group in points.chunk_by(|a, b| a.0[0] == b.0[0]) {
        let mut sizes = vec![0.0; MAX_SERIES];
        for (labels, size) in group {
            let place = series.iter().position(|name| *name == labels[1]);
            sizes[place.unwrap_or(MAX_SERIES - 1)] += size;
        }
        bars.push((group[0].0[0].clone(), sizes));
    }
    if has_others {
        series.push("All others".to_owned());
    }
    (series, bars)
}

fn scaled(bars: Vec<Sizes>) -> Vec<Bar> {
    let lowest = bars.iter().map(total).fold(0.0, f64::min);
    let highest = bars.iter().map(total).fold(0.0, f64::max);
    let scale = 100.0 / (highest - lowest).max(f64::EPSILON);
    let places = if bars.iter().all(|bar| total(bar).fract() == 0.0) {
        0
    } else {
        2
    };

    let bar = |bar: Sizes| {
        let mut start = total(&bar).min(0.0) - lowest;
        let mut parts = Vec::new();
        for (colour, size) in bar.1.iter().enumerate().filter(|(_, size)| **size != 0.0) {
            parts.push(Part {
                start: start * scale,
                width: size.abs() * scale,
                colour,
            });
            start += size;
        }
        Bar {
            shown: show::with_thousands(&format!("{:.places$}", total(&bar))),
            label: bar.0,
            parts,
        }
    };
    bars.into_iter().map(bar).collect()
}
