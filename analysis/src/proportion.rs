//! A proportion with its denominator.

use serde::{Deserialize, Serialize};

/// A count with its denominator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proportion {
    /// The numerator.
    pub count: u64,
    /// The denominator.
    #[serde(rename = "of")]
    pub total: u64,
}

impl Proportion {
    /// Increments the denominator, and also the numerator if `is_counted`.
    pub fn add(&mut self, is_counted: bool) {
        self.count += u64::from(is_counted);
        self.total += 1;
    }

    /// Returns the quotient, or `None` if the denominator is 0.
    pub fn to_fraction(self) -> Option<f64> {
        (self.total > 0).then(|| self.count as f64 / self.total as f64)
    }

    /// Returns the 95% Wilson score interval, or `None` if the denominator is 0.
    pub fn compute_wilson_interval(self) -> Option<[f64; 2]> {
        const Z: f64 = 1.959_963_984_540_054;
        let (share, n) = (self.to_fraction()?, self.total as f64);
        let centre = share + Z * Z / (2.0 * n);
        let margin = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt();
        Some([centre - margin, centre + margin].map(|bound| (bound / (1.0 + Z * Z / n)).clamp(0.0, 1.0)))
    }
}
