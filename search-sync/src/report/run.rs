//! From a request to empty totals, and from full ones to rows.

use casestore_core::{Actor, Error, Result, Scalar, limits, query::Field};

use super::{
    Label, Labels,
    figures::Figures,
    periods::Period,
    totals::{Measure, Totals},
    types::{Report, ReportRequest, ReportRow},
};
use crate::{
    Indexes,
    query::target::{Question, Target},
};

impl ReportRequest {
    /// The fields of its figures, each name once.
    fn measured(&self) -> Vec<&String> {
        let mut names: Vec<_> = self
            .figures()
            .into_iter()
            .flat_map(|(_, names)| names)
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn question(&self) -> Result<Question<'_>> {
        if self.by.len() > limits::REPORT_GROUPINGS {
            return Err(Error::invalid(format!(
                "a report groups by at most {} fields; leave one out, or use `casestore dump`",
                limits::REPORT_GROUPINGS
            )));
        }
        if self
            .figures()
            .iter()
            .map(|(_, names)| names.len())
            .sum::<usize>()
            > limits::REPORT_FIGURES
        {
            return Err(Error::invalid(format!(
                "a report gives at most {} sums, averages, minimums and maximums; leave some out",
                limits::REPORT_FIGURES
            )));
        }
        let mut fields = Vec::new();
        for by in &self.by {
            let (name, _) = Period::split(by)?;
            fields.push((name.to_owned(), Field::parse(name)?));
        }
        for name in self.measured() {
            fields.push((name.clone(), Field::parse(name)?));
        }
        Ok(Question {
            index: &self.index,
            query: &self.query,
            fields,
            sort: None,
        })
    }

    fn empty_totals(&self, actor: &Actor) -> Result<Totals> {
        let mut groupings = Vec::new();
        for by in &self.by {
            let (name, period) = Period::split(by)?;
            let column = Field::parse(name)?.column()?;
            groupings.push(Labels::new(column, period, actor.time_zone.clone()));
        }
        let mut measures = Vec::new();
        for name in self.measured() {
            let mut measure = Measure::new(Field::parse(name)?.column()?);
            measure.is_added = self.sum.contains(name) || self.avg.contains(name);
            measure.has_extremes = self.min.contains(name) || self.max.contains(name);
            measures.push(measure);
        }
        let mut totals = Totals::new(groupings, measures);
        if self.by.is_empty() {
            // Its one row is there even if nothing matches.
            totals.row([Label::NONE; 2]);
        }
        Ok(totals)
    }

    fn rows(&self, totals: &Totals) -> Vec<ReportRow> {
        let sort_key = |labels: &[Label; 2]| {
            let keys = totals.groupings.iter().zip(*labels);
            keys.map(|(grouping, label)| grouping.sort_key(label))
                .collect::<Vec<_>>()
        };
        let rows = totals
            .rows
            .iter()
            .map(|(labels, row)| (<[Label; 2]>::from(*labels), *row));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_cached_key(|(labels, _)| sort_key(labels));

        let measured = self.measured();
        let row = |(labels, row): ([Label; 2], usize)| {
            let figures = |wanted: &[String], figure: fn(&Figures) -> Option<Scalar>| {
                let measures = measured.iter().zip(&totals.measures);
                measures
                    .filter(|(name, _)| wanted.contains(name))
                    .map(|(name, measure)| (name.to_string(), figure(&measure.figures[row])))
                    .collect()
            };
            let values = totals.groupings.iter().zip(labels);
            ReportRow {
                by: values
                    .map(|(grouping, label)| grouping.value(label))
                    .collect(),
                count: totals.counts[row],
                sum: figures(&self.sum, Figures::sum),
                avg: figures(&self.avg, Figures::average),
                min: figures(&self.min, Figures::lowest),
                max: figures(&self.max, Figures::highest),
            }
        };
        rows.into_iter().map(row).collect()
    }

    /// Names what the figures leave out.
    fn warnings(&self, totals: &Totals) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let absent =
            |name: &str| format!("no document that matches has {name}; check its spelling");
        for (by, grouping) in self.by.iter().zip(&totals.groupings) {
            let (name, _) = Period::split(by)?;
            if let Some(example) = &grouping.not_a_date {
                warnings.push(format!(
                    "some values of {name}, such as {example:?}, are not dates, and count as none"
                ));
            } else if grouping.is_empty() && totals.documents > 0 {
                warnings.push(absent(name));
            }
        }
        for (name, measure) in self.measured().into_iter().zip(&totals.measures) {
            if measure.has_overflowed {
                return Err(Error::invalid(format!(
                    "the sum of {name} has more than 28 digits; leave its largest values out with the query"
                )));
            }
            if measure.unusable > 0 {
                let usable = if measure.is_added {
                    "numbers"
                } else {
                    "numbers or dates"
                };
                warnings.push(format!(
                    "{} of the {} values of {name} are not {usable}, and are left out; group by it to see them",
                    measure.unusable, measure.values
                ));
            } else if measure.values == 0 && totals.documents > 0 {
                warnings.push(absent(name));
            }
            if measure.is_added && Field::parse(name)?.is_of_case() {
                warnings.push(format!(
                    "{name} counts once for each document, and not once for each case"
                ));
            }
        }
        Ok(warnings)
    }
}

impl Indexes {
    /// Counts and sums over the documents that match, among those that the actor may see.
    pub async fn report(&self, actor: &Actor, request: &ReportRequest) -> Result<Report> {
        let work = |target| self.report_in(target, actor, request);
        self.answer(actor, &request.question()?, work).await
    }

    async fn report_in(
        &self,
        target: Target,
        actor: &Actor,
        request: &ReportRequest,
    ) -> Result<Report> {
        let filter = target.visible(target.query.filter.clone());
        let mut totals = target
            .index
            .add_up(&filter, request.empty_totals(actor)?)
            .await?;
        totals.finish()?;

        let mut warnings = target.query.warnings(totals.documents > 0);
        warnings.extend_from_slice(&target.warnings);
        warnings.extend(
            self.attribute_warnings(actor, &target, totals.documents > 0)
                .await?,
        );
        warnings.extend(request.warnings(&totals)?);
        Ok(Report {
            total: totals.documents,
            rows: request.rows(&totals),
            warnings,
        })
    }
}
