//! Scrapes one monitor each 10 s, and takes its figures.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::fleet::Scene;
use super::monitor::{Monitor, Scrape};
use super::report::median;

pub const CYCLE: Duration = Duration::from_secs(10);
pub const CYCLES: usize = 8;
const FIRST_ANSWER_WITHIN: Duration = Duration::from_secs(300);

pub struct Trial {
    pub first_answer: f64,
    pub scrape: f64,
    pub cpu: f64,
    pub peak_mb: f64,
    /// After each cycle.
    pub resident_mb: Vec<f64>,
    /// All that the broker used, and in how many seconds.
    pub broker_cpu: (f64, f64),
    pub cycles: usize,
    /// Wrong or missing, of all that were due.
    pub wrong_share: f64,
}

fn first_answer(monitor: &Monitor, scene: &Scene<'_>) -> Result<Scrape> {
    loop {
        let scrape = monitor.scrape(scene).unwrap_or_default();
        if scrape.series == scene.series {
            return Ok(scrape);
        }
        ensure!(monitor.began.elapsed() < FIRST_ANSWER_WITHIN, "the answer never became complete: {scrape:?}");
        // An incomplete scrape costs a monitor that is still catching up, so slow ones come seldom.
        std::thread::sleep(Duration::from_secs_f64(scrape.seconds + 0.05));
    }
}

impl Trial {
    /// The first cycle after the first answer is not counted. A monitor that needs longer than a cycle gets fewer.
    pub fn of(monitor: &Monitor, scene: &Scene<'_>, mut after_cycle: impl FnMut() -> Result<()>) -> Result<Self> {
        let first = first_answer(monitor, scene)?;
        std::thread::sleep(CYCLE + CYCLE / 2);
        let (broker, began) = (scene.cluster.process(1), Instant::now());
        let (own_before, broker_before) = (monitor.process.cpu_seconds(), broker.cpu_seconds());
        let (mut scrapes, mut resident_mb) = (Vec::new(), Vec::new());
        while began.elapsed() < CYCLE * CYCLES as u32 {
            scrapes.push(monitor.scrape(scene)?);
            std::thread::sleep((CYCLE * scrapes.len() as u32).saturating_sub(began.elapsed()));
            resident_mb.push(monitor.process.resident_mb());
            after_cycle()?;
        }
        let wrong: usize =
            scrapes.iter().chain([&first]).map(|seen| seen.wrong + seen.series.abs_diff(scene.series)).sum();
        Ok(Self {
            first_answer: first.age_seconds,
            scrape: median(scrapes.iter().map(|scrape| scrape.seconds)),
            cpu: (monitor.process.cpu_seconds() - own_before) / scrapes.len() as f64,
            peak_mb: monitor.process.peak_mb(),
            resident_mb,
            broker_cpu: (broker.cpu_seconds() - broker_before, began.elapsed().as_secs_f64()),
            cycles: scrapes.len(),
            wrong_share: wrong as f64 / ((scrapes.len() + 1) * scene.series) as f64,
        })
    }
}
