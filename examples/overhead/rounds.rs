//! Runs contenders in turn, round after round, and prints medians with their spread.

use std::{fmt, iter};

use anyhow::Result;

use crate::cost::Cost;

/// Pools and buffers reach their size in these, which are not counted.
const WARM_UP_ROUNDS: usize = 4;

/// One figure, once for each round.
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        Self(values.into_iter().collect())
    }

    /// Round by round, so that what slowed a whole round cancels out.
    pub fn minus(&self, other: &Self) -> Self {
        Self::new(iter::zip(&self.0, &other.0).map(|(a, b)| a - b))
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The ratio of the medians, and its standard error.
    pub fn share_of(&self, whole: &Self) -> String {
        let share = self.median() / whole.median();
        if whole.median() < 4.0 * whole.standard_error() {
            return "too noisy".into();
        }
        let error = self.standard_error().hypot(share * whole.standard_error()) / whole.median();
        format!("{share:.3} ± {error:.3}")
    }

    /// Of the median, were the samples normal.
    fn standard_error(&self) -> f64 {
        0.93 * (self.quantile(0.75) - self.quantile(0.25)) / (self.0.len() as f64).sqrt()
    }

    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * share).round() as usize]
    }
}

/// The median, and half the distance between the quartiles.
impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spread = (self.quantile(0.75) - self.quantile(0.25)) / 2.0;
        let digits = f.precision().unwrap_or(0);
        write!(f, "{:.digits$} ± {spread:.digits$}", self.median())
    }
}

/// What each contender added to a frame with no scopes, per scope.
pub struct Rounds<C>(Vec<(C, Vec<Cost>)>);

impl<C: Copy + PartialEq + fmt::Display> Rounds<C> {
    /// `baseline` gives the contender that records the same frame with no scopes.
    pub fn run(
        contenders: &[C],
        baseline: impl Fn(C) -> C,
        (rounds, scopes): (usize, u32),
        mut frame: impl FnMut(C) -> Result<Cost>,
    ) -> Result<Self> {
        let mut added: Vec<_> = contenders.iter().map(|&each| (each, Vec::new())).collect();
        let mut order: Vec<usize> = (0..contenders.len()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..WARM_UP_ROUNDS + rounds {
            // Nobody always runs after the same neighbour.
            random.shuffle(&mut order);
            let mut costs = vec![Cost::default(); contenders.len()];
            for &index in &order {
                costs[index] = frame(contenders[index])?;
            }
            if round < WARM_UP_ROUNDS {
                continue;
            }
            for ((contender, samples), cost) in added.iter_mut().zip(&costs) {
                let base = (contenders.iter())
                    .position(|other| other != contender && *other == baseline(*contender))
                    .map_or_else(Cost::default, |index| costs[index]);
                samples.push(cost.combine(base, |own, base| (own - base) / f64::from(scopes)));
            }
        }
        Ok(Self(added))
    }

    pub fn of(&self, contender: C, figure: fn(&Cost) -> f64) -> Samples {
        let rows = self.0.iter().filter(|(each, _)| *each == contender);
        Samples::new(rows.flat_map(|(_, costs)| costs).map(figure))
    }

    pub fn print(&self, title: &str) {
        println!("\n### {title}\n");
        let row = |name: &str, cells: [String; 5]| {
            let cells = cells.map(|cell| format!("{cell:>15}")).join(" |");
            println!("| {name:<36} |{cells} |");
        };
        let headings = ["CPU", "of it recording", "allocations", "GPU", "reported"];
        row("per scope, times in ns", headings.map(String::from));
        row("---", ["---:"; 5].map(String::from));
        for &(contender, _) in &self.0 {
            let cells = [
                format!("{:.0}", self.of(contender, |cost| cost.cpu)),
                format!("{:.0}", self.of(contender, |cost| cost.record)),
                format!("{:.3}", self.of(contender, |cost| cost.allocations)),
                format!("{:.0}", self.of(contender, |cost| cost.gpu)),
                format!("{:.0}", self.of(contender, |cost| cost.reported)),
            ];
            row(&contender.to_string(), cells);
        }
    }
}
