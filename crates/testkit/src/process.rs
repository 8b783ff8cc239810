//! Child processes that cannot outlive their owner.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};

/// A child process that is killed when dropped, or when this process dies without dropping it.
pub struct Process {
    child: Child,
    guard: Child,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        use std::os::unix::process::CommandExt;

        let child = command
            .stdin(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        // The guard kills the child when its input pipe closes, which happens however this process ends. A separate
        // process group keeps Ctrl-C from the guard.
        let mut guard = Command::new("sh");
        guard.args(["-c", "read -r _; kill -9 \"$0\"", &child.id().to_string()]).process_group(0);
        Ok(Self { child, guard: guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()? })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Reads one line of standard output, which must be piped. The line is empty if the process exits first.
    pub fn first_line(&mut self) -> Result<String> {
        let mut line = String::new();
        BufReader::new(self.child.stdout.as_mut().context("standard output is not piped")?).read_line(&mut line)?;
        Ok(line.trim_end().to_owned())
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Sends a signal, named as for `kill`: `TERM`, `STOP`, `CONT`.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh").args(["-c", "kill -s \"$0\" \"$1\"", name, &self.id().to_string()]).status();
        assert!(sent.is_ok_and(|status| status.success()), "cannot send {name}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for process in [&mut self.guard, &mut self.child] {
            process.kill().ok();
            process.wait().ok();
        }
    }
}

/// Finds a free loopback port below the ephemeral range, so that nothing takes it while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidates = std::iter::repeat_with(|| {
        10_000 + (std::process::id() % 200 * 100 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000
    });
    candidates
        .map(|port| port as u16)
        .take(20_000)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .expect("no port is free")
}
