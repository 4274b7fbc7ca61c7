//! The stretches of time that a report groups dates by.

use casestore_core::{Error, Result};
use jiff::civil::Date;

#[derive(Clone, Copy)]
pub(super) enum Period {
    Year,
    Quarter,
    Month,
    Week,
    Day,
}

impl Period {
    /// Splits `created_at:month` into its field and its period.
    pub fn split(by: &str) -> Result<(&str, Option<Self>)> {
        let Some((field, period)) = by.rsplit_once(':').filter(|_| !by.ends_with('"')) else {
            return Ok((by, None));
        };
        let period = match period.trim().to_lowercase().as_str() {
            "year" => Self::Year,
            "quarter" => Self::Quarter,
            "month" => Self::Month,
            "week" => Self::Week,
            "day" => Self::Day,
            _ => {
                return Err(Error::invalid(format!(
                    "{period:?} is not a period; after {field}: write year, quarter, month, week or day"
                )));
            }
        };
        Ok((field, Some(period)))
    }

    /// The name of the period that holds this day. Names sort as their periods do.
    pub fn name(self, day: Date) -> String {
        let year = day.year();
        match self {
            Self::Year => format!("{year:04}"),
            Self::Quarter => format!("{year:04}-Q{}", (day.month() + 2) / 3),
            Self::Month => format!("{year:04}-{:02}", day.month()),
            Self::Week => day.strftime("%G-W%V").to_string(),
            Self::Day => day.to_string(),
        }
    }
}
