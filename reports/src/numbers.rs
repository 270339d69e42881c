//! Human-readable number formatting.

use std::fmt;

use census_analysis::Proportion;
use census_analysis::attacks::DetectionRate;

/// The value of a table cell. It is formatted only when it is rendered, so that a CSV file gets the value itself.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// Displayed with thousands separators.
    Count(u64),
    /// Displayed with its percentage.
    Rate(Proportion),
    /// Displayed without its percentage.
    Fraction(Proportion),
    /// Displayed as the range of its count, as in `unknown: 59 to 62 of 633`.
    UnknownRate(DetectionRate),
    /// The 95% interval of the rate.
    Interval(Proportion),
    /// The difference between two other cells of the row.
    Delta {
        /// The base value.
        from: u64,
        /// The new value.
        to: u64,
    },
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match *self {
            Self::Count(count) => format_thousands(count),
            Self::Rate(value) => format_rate(value),
            Self::Fraction(Proportion { count, total: of }) => {
                format!("{} of {}", format_thousands(count), format_thousands(of))
            }
            Self::UnknownRate(value) => {
                let Proportion { count, total: of } = value.lower_bound;
                format!(
                    "unknown: {} to {} of {}",
                    format_thousands(count),
                    format_thousands(value.max_count()),
                    format_thousands(of)
                )
            }
            Self::Interval(value) => format_interval(value),
            Self::Delta { from, to } => format_delta(from, to),
        })
    }
}

/// Formats `number` with thousands separators, as in `1,872`.
pub(crate) fn format_thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", format_thousands(number / 1000), number % 1000),
    }
}

/// Formats `number` with `noun` in the singular or plural, as in `1 server` and `2 servers`.
pub(crate) fn format_count_with_noun(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", format_thousands(number), if number == 1 { "" } else { "s" })
}

/// Formats `to - from` with a sign, as in `+15`, or as an empty string if it is zero.
fn format_delta(from: u64, to: u64) -> String {
    match from.cmp(&to) {
        std::cmp::Ordering::Less => format!("+{}", format_thousands(to - from)),
        std::cmp::Ordering::Equal => String::new(),
        std::cmp::Ordering::Greater => format!("-{}", format_thousands(from - to)),
    }
}

/// Formats `fraction` as a percentage. Only exactly 0 and 1 are shown as 0.0% and 100.0%.
pub(crate) fn format_percent(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".to_owned(),
        percent if percent > 99.95 && percent < 100.0 => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// Formats `rate` as in `45 of 633 (7.1%)`.
pub(crate) fn format_rate(rate: Proportion) -> String {
    format_rate_with_noun(rate, "")
}

/// Formats `rate` as in `45 of 633 attacks (7.1%)`, where `noun` is `attacks`.
pub(crate) fn format_rate_with_noun(rate: Proportion, noun: &str) -> String {
    let suffix = rate.to_fraction().map(|fraction| format!(" ({})", format_percent(fraction))).unwrap_or_default();
    format!("{} of {} {noun}", format_thousands(rate.count), format_thousands(rate.total)).trim_end().to_owned()
        + &suffix
}

/// Returns `fraction` in percent as a decimal number: one decimal place, or more where that would round it to 0 or 100.
pub(crate) fn format_decimal_percent(fraction: f64) -> String {
    let percent = fraction * 100.0;
    let margin = percent.min(100.0 - percent);
    // Two significant digits of the margin.
    let decimal_places = if margin > 0.0 && margin < 0.05 { (1.0 - margin.log10().floor()) as usize } else { 1 };
    format!("{percent:.decimal_places$}")
}

/// [`Proportion::compute_wilson_interval`] without the rounding error of a bound that is exactly 0 or 1.
pub(crate) fn compute_interval(rate: Proportion) -> Option<[f64; 2]> {
    let [low, high] = rate.compute_wilson_interval()?;
    Some([if rate.count == 0 { 0.0 } else { low }, if rate.count == rate.total { 1.0 } else { high }])
}

pub(crate) fn format_interval(rate: Proportion) -> String {
    compute_interval(rate)
        .map_or_else(|| "-".to_owned(), |[low, high]| format!("{} to {}", format_percent(low), format_percent(high)))
}
