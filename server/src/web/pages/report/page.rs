//! A report as a form, a chart and a table. It takes the parameters of `GET /v1/report`.

use askama::Template;
use axum::extract::{RawQuery, State};
use casestore_search::{DEFAULT_INDEX, Report, ReportRequest};

use super::chart::Chart;
use crate::{
    api::analysis::as_csv,
    http::{
        extract::{Caller, InQuery},
        params::TimeZone,
        problem::Answer,
    },
    state::App,
    web::{
        pages::sampled_fields::{FieldChoice, SampledFields, choices, field_title},
        render::{
            frame::Frame,
            link::Link,
            response::render,
            show::{self, ShowCount},
        },
    },
};

const ROWS_SHOWN: usize = 1000;
const PERIODS: [&str; 5] = ["year", "quarter", "month", "week", "day"];
const BUILT_IN_CATEGORIES: [&str; 5] = ["@kind", "case", "@case.status", "folder", "@created_by"];

/// One list of the form.
struct Select {
    name: &'static str,
    title: &'static str,
    choices: Vec<FieldChoice>,
}

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage {
    frame: Frame,
    request: ReportRequest,
    selects: Vec<Select>,
    report: Report,
    chart: Option<Chart>,
    headings: Vec<String>,
    rows: Vec<Vec<String>>,
    csv: Option<Link>,
    time_zone: String,
    /// One that the address names, in place of the browser's.
    named_time_zone: Option<String>,
}

pub(crate) async fn show(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    frame: Frame,
    RawQuery(parameters): RawQuery,
    InQuery(TimeZone { tz }): InQuery<TimeZone>,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer {
    let request = ReportRequest::from_parameters(pairs);
    let report = app.report(&actor, &request).await?;
    let sampled = SampledFields::of(&app, &actor, &request.query, &request.index).await?;
    let headings = headings(&request);
    render(&ReportPage {
        frame,
        selects: selects(&request, &sampled),
        chart: Chart::of(&request, &report, &headings),
        rows: shown(&request, &report),
        headings,
        report,
        request,
        csv: Link::local(&format!("/report.csv?{}", parameters.unwrap_or_default())),
        time_zone: show::time_zone(&actor),
        named_time_zone: tz,
    })
}

pub(crate) async fn send_csv(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer {
    let request = ReportRequest::from_parameters(pairs);
    Ok(as_csv(&request, &app.report(&actor, &request).await?)?)
}

fn selects(request: &ReportRequest, sampled: &SampledFields) -> Vec<Select> {
    let dates = || {
        ["created_at".to_owned()]
            .into_iter()
            .chain(sampled.dates.clone())
    };
    let mut groupings = sampled.categories.clone();
    groupings.extend(BUILT_IN_CATEGORIES.map(str::to_owned));
    groupings.extend(dates().flat_map(|date| PERIODS.map(|period| format!("{date}:{period}"))));
    let numbers: Vec<_> = sampled
        .numbers
        .iter()
        .cloned()
        .chain(["size".to_owned()])
        .collect();
    let ordered: Vec<_> = numbers.iter().cloned().chain(dates()).collect();

    let (first, second) = request.by.split_at(request.by.len().min(1));
    let mut selects = Vec::new();
    for (name, title, offered, chosen) in [
        ("by", "Group by", &groupings, first),
        ("by", "Then by", &groupings, second),
        ("sum", "Sum of", &numbers, &request.sum),
        ("avg", "Average of", &numbers, &request.avg),
        ("min", "Lowest", &ordered, &request.min),
        ("max", "Highest", &ordered, &request.max),
    ] {
        // An address may ask for several sums, and each then has a list of its own.
        for place in 0..chosen.len().max(1) {
            let chosen = chosen.get(place).map_or("", String::as_str);
            let choices = choices(offered.clone(), chosen);
            selects.push(Select {
                name,
                title,
                choices,
            });
        }
    }
    selects
}

fn headings(request: &ReportRequest) -> Vec<String> {
    let mut headings: Vec<_> = request.by.iter().map(|field| field_title(field)).collect();
    headings.push("Documents".to_owned());
    for (figure, fields) in [
        ("Sum of", &request.sum),
        ("Average of", &request.avg),
        ("Lowest", &request.min),
        ("Highest", &request.max),
    ] {
        headings.extend(
            fields
                .iter()
                .map(|field| format!("{figure} {}", field_title(field).to_lowercase())),
        );
    }
    headings
}

fn shown(request: &ReportRequest, report: &Report) -> Vec<Vec<String>> {
    let mut rows = request.shown(&report.rows[..report.rows.len().min(ROWS_SHOWN)]);
    for row in &mut rows {
        for figure in &mut row[request.by.len()..] {
            *figure = show::with_thousands(figure);
        }
    }
    rows
}
