//! Reads a process's CPU and memory use from Linux's /proc.

use crate::process::Process;

const TICKS_PER_SECOND: f64 = 100.0;

impl Process {
    /// User and system time of all threads.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = self.read_proc_file("stat");
        let after_name = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        after_name.skip(11).take(2).map(|ticks| ticks.parse::<f64>().expect("CPU time is a number")).sum::<f64>()
            / TICKS_PER_SECOND
    }

    pub fn resident_mb(&self) -> f64 {
        self.megabytes("VmRSS:")
    }

    pub fn peak_mb(&self) -> f64 {
        self.megabytes("VmHWM:")
    }

    fn megabytes(&self, key: &str) -> f64 {
        let status = self.read_proc_file("status");
        let kilobytes = status.split_whitespace().skip_while(|word| *word != key).nth(1);
        kilobytes.and_then(|count| count.parse::<f64>().ok()).expect("the process is running") / 1_024.0
    }

    fn read_proc_file(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.id())).expect("the process is in /proc")
    }
}
