//! Reads Tidemark's CPU time, threads, sockets and memory from Linux's /proc, to find leaks.
#![cfg(target_os = "linux")]

use std::time::Duration;

use tidemark_testkit::{App, eventually};

#[derive(Debug)]
pub struct ResourceUsage {
    pub cpu: Duration,
    threads: u64,
    sockets: usize,
    memory_kb: u64,
}

impl ResourceUsage {
    pub fn read(app: &App) -> Self {
        let folder = format!("/proc/{}", app.process.id());
        let stat = std::fs::read_to_string(format!("{folder}/stat")).unwrap();
        let field = |number: usize| stat.split(' ').nth(number - 1).unwrap().parse::<u64>().unwrap();
        let status = std::fs::read_to_string(format!("{folder}/status")).unwrap();
        let files = std::fs::read_dir(format!("{folder}/fd"))
            .unwrap()
            .filter_map(|file| std::fs::read_link(file.ok()?.path()).ok());
        Self {
            cpu: Duration::from_millis((field(14) + field(15)) * 10),
            threads: field(20),
            sockets: files.filter(|target| target.to_string_lossy().starts_with("socket:")).count(),
            memory_kb: status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap(),
        }
    }

    /// Waits until usage is back near this baseline. Connections open on demand, so a few more are not a leak.
    pub fn await_baseline(&self, app: &App) -> Self {
        eventually(
            || Self::read(app),
            |usage| {
                usage.threads <= self.threads + 6
                    && usage.sockets <= self.sockets + 6
                    && usage.memory_kb <= self.memory_kb + 25_000
            },
        )
    }
}
