//! Bad flags, settings and files get one sentence, and damage nothing.

use std::process::Command;

use tidemark_testkit::{AppBuilder, eventually, free_port};

use crate::scene::{BINARY, tidemark};

pub fn offline() -> AppBuilder {
    tidemark(&format!("127.0.0.1:{}", free_port()))
}

#[track_caller]
pub fn assert_refused(mut command: Command, code: i32, cause: &str) {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(complaint.contains(cause) && complaint.lines().count() == 1, "{complaint}");
    assert_eq!(output.status.code(), Some(code), "{complaint}");
}

#[test]
fn a_bad_flag() {
    for (flags, cause) in [
        (["--brokers", "kafka"], "`kafka` is not a broker's address"),
        (["--refresh", "10"], "`10` is not a duration"),
        (["--refresh", "1ms"], "--refresh must be at least 100ms"),
        (["--retain", "-1d"], "must be more than zero"),
        (["--listen", "8080"], "`8080` is not an address to listen on"),
        (["--exclude-groups", "a("], "`a(` is not a regular expression: unclosed group"),
        (["--db", ":memory:"], "--db must be the path of a SQLite file"),
        (["--config", "missing.toml"], "cannot read the settings in missing.toml"),
        (["--refesh", "1s"], "a similar argument exists: '--refresh'"),
    ] {
        let setup = offline().flags(&flags);
        assert_refused(setup.command(), 2, cause);
        assert!(!setup.path("tidemark.db").exists());
    }
    assert_refused(Command::new(BINARY), 2, "give --brokers HOST:PORT");
}

#[test]
fn a_bad_settings_file() {
    for (settings, cause) in [
        ("\nrefersh = '1s'", "settings.toml, line 2: unknown field `refersh`"),
        ("[[group]]\npattern = 'a'\nruns_every = 'daily'", "line 3: `daily` is not a duration"),
        ("[[team]]\nname = 'a'\ngroups = []\nrunbook = 'javascript:x'", "line 4: `javascript:x` must begin with"),
        ("[[cluster]]\nname = 'default'\nbrokers = '127.0.0.1:1'", "two clusters are named `default`"),
        ("[[rule]]\nname = 'a'\nlag_above = 1\nclusters = ['def']", "line 4: the cluster `def` is not in the settings"),
        (
            "[[auth.grant]]\nrole = 'operator'\nusers = ['*']\nteams = ['pay']",
            "line 1: the settings have no team `pay`",
        ),
        ("refresh = ", "line 1:"),
    ] {
        assert_refused(offline().config(settings).command(), 2, cause);
    }
}

#[test]
fn flags_win_over_variables_and_those_over_the_file() {
    let refresh_of = |setup: AppBuilder| setup.config("refresh = '3s'").start().cluster()["refresh_ms"].take();
    let bare = || AppBuilder::bare(BINARY).flags(&["--brokers", &format!("127.0.0.1:{}", free_port())]);
    assert_eq!(refresh_of(bare()), 3_000);
    assert_eq!(refresh_of(bare().variable("TIDEMARK_REFRESH", "2s")), 2_000);
    assert_eq!(refresh_of(bare().variable("TIDEMARK_REFRESH", "2s").flags(&["--refresh", "1s"])), 1_000);

    let is_open = |setup: AppBuilder| setup.start().get("/api/v1/clusters", &[]).status == 200;
    let closed = || offline().config("auth.sign_in = true");
    assert!(!is_open(closed()) && is_open(closed().variable("TIDEMARK_SIGN_IN", "false")));
    assert!(!is_open(closed().variable("TIDEMARK_SIGN_IN", "false").flags(&["--sign-in"])));
}

#[test]
fn a_port_or_a_database_that_is_taken() {
    let mut first = offline().start();
    let same_port = offline().flags(&["--listen", first.url.trim_start_matches("http://")]);
    assert_refused(same_port.command(), 1, "choose another address with --listen");
    assert_refused(first.setup.command(), 1, "another Tidemark is already collecting into tidemark.db");
    assert_eq!(first.get("/healthz", &[]).status, 200);
    first.process.signal("TERM");
    assert!(eventually(|| first.process.exit_status(), Option::is_some).unwrap().success());
}

#[test]
fn a_file_that_is_not_our_database() {
    let setup = offline();
    std::fs::write(setup.path("tidemark.db"), "notes").unwrap();
    assert_refused(setup.command(), 1, "tidemark.db is not a Tidemark database");
    assert_eq!(std::fs::read_to_string(setup.path("tidemark.db")).unwrap(), "notes");
    assert_refused(offline().flags(&["--db", "no/such/folder.db"]).command(), 1, "cannot open the database");
}
