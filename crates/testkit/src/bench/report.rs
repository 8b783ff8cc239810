//! Compares benchmark figures with their targets.

use anyhow::{Result, ensure};

#[derive(Default)]
pub struct Report {
    missed: Vec<String>,
}

impl Report {
    /// Prints the figure, and records a miss if it is above the target.
    pub fn check_at_most(&mut self, what: &str, figure: f64, target: f64) {
        let is_met = figure <= target;
        println!("{what}: {figure:.3} (at most {target}){}", if is_met { "" } else { " MISSED" });
        self.missed.extend((!is_met).then(|| what.to_owned()));
    }

    /// Fails if any target was missed.
    pub fn finish(self) -> Result<()> {
        ensure!(self.missed.is_empty(), "missed targets: {}", self.missed.join("; "));
        Ok(())
    }
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
}
