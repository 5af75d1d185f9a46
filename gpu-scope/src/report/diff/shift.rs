//! By what factor one series of times differs from another: the Hodges–Lehmann estimate over segment
//! medians, with the exact confidence interval of the Mann–Whitney test.

const MIN_SAMPLES: usize = 5;
/// Few enough that a segment outlasts most bursts of noise, and enough to shrug off a few outliers.
const SEGMENTS: usize = 12;

/// Natural logarithms of new over base.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

pub(super) struct ShiftTest {
    /// With fewer on either side, no outcome would be significant.
    pub needed: usize,
    /// By the two numbers of segments: how many of the smallest ratios the interval leaves out.
    trim: Vec<Vec<usize>>,
}

impl ShiftTest {
    /// `level` is the chance of calling a series slower when it is not.
    pub fn new(level: f64) -> Self {
        let orderings = |n: usize| (1..=n).map(|k| (n + k) as f64 / k as f64).product::<f64>();
        let mut needed = MIN_SAMPLES;
        while orderings(needed) * level < 1.0 {
            needed += 1;
        }

        // counts[m][n][u]: the orderings of m and n values in which u pairs are out of order.
        let most = SEGMENTS.max(needed);
        let mut counts = vec![vec![vec![1.0]; most + 1]; most + 1];
        for m in 1..=most {
            for n in 1..=most {
                let mut sum = vec![0.0; n];
                sum.extend(&counts[m - 1][n]);
                sum.iter_mut()
                    .zip(&counts[m][n - 1])
                    .for_each(|(a, b)| *a += b);
                counts[m][n] = sum;
            }
        }
        let trim = |counts: &Vec<f64>| {
            let mut allowed = level * counts.iter().sum::<f64>();
            let rare = counts.iter().take_while(|&&count| {
                allowed -= count;
                allowed >= 0.0
            });
            rare.count().saturating_sub(1)
        };
        let trim = counts.iter().map(|row| row.iter().map(trim).collect());
        Self {
            needed,
            trim: trim.collect(),
        }
    }

    /// Each series is in order of time. `None` if one has fewer than `needed` values.
    pub fn shift(&self, base: &[u64], new: &[u64]) -> Option<Shift> {
        if base.len().min(new.len()) < self.needed {
            return None;
        }
        let [base, new] = [base, new].map(|series| self.segment_logs(series));
        let mut ratios: Vec<f64> = new
            .iter()
            .flat_map(|new| base.iter().map(move |base| new - base))
            .collect();
        let estimate = median(&mut ratios);
        let trim = self.trim[base.len()][new.len()];
        Some(Shift {
            estimate,
            low: ratios[trim],
            high: ratios[ratios.len() - 1 - trim],
        })
    }

    /// Neighbouring samples share their noise, so each segment of them counts only once.
    fn segment_logs(&self, series: &[u64]) -> Vec<f64> {
        let segments = series.len().min(self.trim.len() - 1);
        let edge = |nth: usize| nth * series.len() / segments;
        let log = |&nanos: &u64| (nanos.max(1) as f64).ln();
        let logs = |nth| {
            series[edge(nth)..edge(nth + 1)]
                .iter()
                .map(log)
                .collect::<Vec<_>>()
        };
        (0..segments).map(|nth| median(&mut logs(nth))).collect()
    }
}

/// Sorts the values, of which there is at least one.
pub(super) fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_the_published_tables() {
        // One-sided 0.05 and 0.005.
        assert_eq!(ShiftTest::new(0.05).trim[10][10], 27);
        assert_eq!(ShiftTest::new(0.05).trim[5][8], 8);
        assert_eq!(ShiftTest::new(0.005).trim[12][12], 27);
        assert_eq!(
            [1.0, 15.0, 1000.0].map(|paths| ShiftTest::new(0.05 / paths).needed),
            [5, 6, 9]
        );
    }
}
