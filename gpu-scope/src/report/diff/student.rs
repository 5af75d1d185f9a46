//! The factor between two short series of times, by Student's t-test on their logarithms.
//!
//! Ranks cannot tell anything from three runs and three others, however far apart they are. This test
//! can, at the price of assuming that the noise is roughly normal.

use std::f64::consts::FRAC_PI_2;

use super::shift::Shift;

/// More degrees of freedom than this are taken as this many, which errs on the safe side.
const MAX_FREEDOM: usize = 60;
/// A few runs can agree by chance, or through a coarse timer. None are taken to be steadier than this.
const MIN_DEVIATION: f64 = 0.005;

pub(super) struct StudentTest {
    /// By degrees of freedom, from 1.
    critical: Vec<f64>,
}

impl StudentTest {
    /// `level` is one-sided; `samples` is the most that both sides will have together.
    pub fn new(level: f64, samples: usize) -> Self {
        let freedoms = 1..=samples.min(MAX_FREEDOM);
        Self {
            critical: freedoms.map(|freedom| critical(level, freedom)).collect(),
        }
    }

    /// `None` if a side has too few values to show its noise.
    pub fn shift(&self, base: &[u64], new: &[u64]) -> Option<Shift> {
        if base.len() < 2 || new.len() < 2 {
            return None;
        }
        let freedom = base.len() + new.len() - 2;
        let [before, after] = [base, new].map(Moments::of_logs);
        let variance = (before.squares + after.squares) / freedom as f64;
        let variance = variance.max(MIN_DEVIATION.powi(2));
        let error = (variance / base.len() as f64 + variance / new.len() as f64).sqrt();
        let margin = error * self.critical[freedom.min(self.critical.len()) - 1];
        let estimate = after.mean - before.mean;
        // Further than this, the bounds in percent would not be finite.
        let bound = |log: f64| log.clamp(-50.0, 50.0);
        Some(Shift {
            estimate,
            low: bound(estimate - margin),
            high: bound(estimate + margin),
        })
    }
}

struct Moments {
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    fn of_logs(series: &[u64]) -> Self {
        let logs = series.iter().map(|&nanos| (nanos.max(1) as f64).ln());
        let mean = logs.clone().sum::<f64>() / series.len() as f64;
        let squares = logs.map(|log| (log - mean).powi(2)).sum();
        Self { mean, squares }
    }
}

/// The value that t exceeds with a chance of `level`, by bisection on `atan(t / √freedom)`.
fn critical(level: f64, freedom: usize) -> f64 {
    let mut low = 0.0;
    let mut high = FRAC_PI_2;
    for _ in 0..60 {
        let angle = f64::midpoint(low, high);
        if chance_within(angle, freedom) < 1.0 - 2.0 * level {
            low = angle;
        } else {
            high = angle;
        }
    }
    high.tan() * (freedom as f64).sqrt()
}

/// The chance that |t| is below `tan(angle) √freedom`, which is a finite series.
fn chance_within(angle: f64, freedom: usize) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let mut term = if is_odd { cos } else { 1.0 };
    let mut sum = 0.0;
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd {
        (angle + sin * sum) / FRAC_PI_2
    } else {
        sin * sum
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_few_equal_values_give_no_exact_interval() {
        let test = super::StudentTest::new(0.004, 4);
        assert!(test.shift(&[1000], &[1060, 1060]).is_none());
        let shift = test.shift(&[1000, 1000], &[1052, 1052]).unwrap();
        assert!(shift.low < 0.0 && shift.high > 0.1, "{shift:?}");
    }

    #[test]
    fn critical_values_match_the_published_tables() {
        for (level, freedom, expected) in [
            (0.05, 1, 6.314),
            (0.025, 2, 4.303),
            (0.005, 3, 5.841),
            (0.001, 8, 4.501),
            (0.01, 29, 2.462),
        ] {
            let found = super::critical(level, freedom);
            assert!((found - expected).abs() < 1e-3, "{freedom}: {found}");
        }
    }
}
