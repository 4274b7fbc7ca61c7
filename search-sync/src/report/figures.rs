//! Adding up one field's values, in decimal arithmetic.

use casestore_core::{
    Scalar,
    query::{ColumnValue, Moment},
};
use jiff::{Timestamp, civil::DateTime, tz::Offset};
use rust_decimal::Decimal;

const AVERAGE_PLACES: u32 = 12;
/// The decimal places of a scaled amount, which are enough for any currency.
const SCALE: u32 = 4;

/// A stored value, as a report can use it. Numbers come before dates, as in a sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quantity {
    /// With how often its list holds it.
    Number(Decimal, u32),
    /// In UTC if it is an instant, which the flag says, and otherwise as it was written.
    Date(DateTime, bool),
    /// Text, or a number of more than 28 digits.
    #[default]
    Other,
}

impl Quantity {
    pub fn parse(stored: &str) -> Self {
        let Some(ColumnValue { value, times, .. }) = ColumnValue::parse(stored) else {
            return Self::Other;
        };
        let text = value.as_str();
        if value.is_number() {
            let number = text.parse().or_else(|_| Decimal::from_scientific(text));
            return number.map_or(Self::Other, |number| Self::Number(number, times));
        }
        match Moment::parse(text).map(|moment| (moment.instant, moment.written)) {
            Some((Some(instant), _)) => Self::Date(Offset::UTC.to_datetime(instant), true),
            Some((None, Some(written))) => Self::Date(written, false),
            _ => Self::Other,
        }
    }

    /// As a whole number of ten-thousandths, if it is one number and that is exact. It is never near `i64::MIN`.
    pub fn scaled(self) -> Option<i64> {
        let Self::Number(number, 1) = self else {
            return None;
        };
        let scaled = number
            .mantissa()
            .checked_mul(10_i128.pow(SCALE.checked_sub(number.scale())?))?;
        (scaled.abs() < 10_i128.pow(18)).then_some(scaled as i64)
    }

    fn value(self) -> Option<Scalar> {
        Some(match self {
            Self::Number(number, _) => scalar(number),
            Self::Date(time, true) => {
                let instant: Timestamp = Offset::UTC.to_timestamp(time).ok()?;
                Scalar::text(instant.to_string())
            }
            Self::Date(time, false) if time == time.start_of_day() => {
                Scalar::text(time.date().to_string())
            }
            Self::Date(time, false) => Scalar::text(time.to_string()),
            Self::Other => return None,
        })
    }
}

fn scalar(number: Decimal) -> Scalar {
    Scalar::typed(&number.normalize().to_string())
}

/// What one row holds of one field's [scaled](Quantity::scaled) amounts, which add many times faster.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    sum: i128,
    numbers: u64,
    lowest: i64,
    highest: i64,
}

impl Scaled {
    pub const EMPTY: Self = Self {
        sum: 0,
        numbers: 0,
        lowest: i64::MAX,
        highest: i64::MIN,
    };

    #[inline]
    pub fn add(&mut self, amount: i64) {
        self.sum += i128::from(amount);
        self.numbers += 1;
        self.lowest = self.lowest.min(amount);
        self.highest = self.highest.max(amount);
    }
}

/// What one row holds of one field.
#[derive(Clone, Default)]
pub(super) struct Figures {
    sum: Decimal,
    numbers: u64,
    extremes: Option<(Quantity, Quantity)>,
}

impl Figures {
    /// False if the sum would pass 28 digits.
    pub fn add(&mut self, number: Decimal, times: u32) -> bool {
        let total = match times {
            1 => Some(number),
            _ => number.checked_mul(times.into()),
        };
        let Some(sum) = total.and_then(|total| self.sum.checked_add(total)) else {
            return false;
        };
        self.sum = sum;
        self.numbers += u64::from(times);
        true
    }

    /// False if the sum would pass 28 digits.
    pub fn merge(&mut self, scaled: Scaled) -> bool {
        if scaled.numbers == 0 {
            return true;
        }
        for extreme in [scaled.lowest, scaled.highest] {
            self.widen(Quantity::Number(Decimal::new(extreme, SCALE), 1));
        }
        self.numbers += scaled.numbers - 1;
        Decimal::try_from_i128_with_scale(scaled.sum, SCALE).is_ok_and(|sum| self.add(sum, 1))
    }

    pub fn widen(&mut self, quantity: Quantity) {
        let (lowest, highest) = self.extremes.get_or_insert((quantity, quantity));
        *lowest = quantity.min(*lowest);
        *highest = quantity.max(*highest);
    }

    pub fn sum(&self) -> Option<Scalar> {
        (self.numbers > 0).then(|| scalar(self.sum))
    }

    pub fn average(&self) -> Option<Scalar> {
        let average = self.sum.checked_div(self.numbers.into())?;
        Some(scalar(average.round_dp(AVERAGE_PLACES)))
    }

    pub fn lowest(&self) -> Option<Scalar> {
        self.extremes?.0.value()
    }

    pub fn highest(&self) -> Option<Scalar> {
        self.extremes?.1.value()
    }
}
