//! Bad flags, settings and files cause a one-line error, and damage nothing.

use std::process::Command;

use tidemark_testkit::{AppBuilder, eventually, free_port};

use crate::support::cli::{assert_refused, without_kafka};
use crate::support::fixture::BINARY;

mod offline {
    use super::*;

    #[test]
    fn a_bad_flag_is_refused() {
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
            let builder = without_kafka().flags(&flags);
            assert_refused(builder.command(), 2, cause);
            assert!(!builder.path("tidemark.db").exists());
        }
        assert_refused(Command::new(BINARY), 2, "give --brokers HOST:PORT");
    }

    #[test]
    fn a_bad_settings_file_is_refused() {
        for (settings, cause) in [
            ("\nrefersh = '1s'", "settings.toml, line 2: unknown field `refersh`"),
            ("[[group]]\npattern = 'a'\nruns_every = 'daily'", "line 3: `daily` is not a duration"),
            ("[[team]]\nname = 'a'\ngroups = []\nrunbook = 'javascript:x'", "line 4: `javascript:x` must begin with"),
            ("[[cluster]]\nname = 'default'\nbrokers = '127.0.0.1:1'", "two clusters are named `default`"),
            (
                "[[rule]]\nname = 'a'\nlag_above = 1\nclusters = ['def']",
                "line 4: the cluster `def` is not in the settings",
            ),
            (
                "[[auth.grant]]\nrole = 'operator'\nusers = ['*']\nteams = ['pay']",
                "line 1: the settings have no team `pay`",
            ),
            ("refresh = ", "line 1:"),
        ] {
            assert_refused(without_kafka().config(settings).command(), 2, cause);
        }
    }

    #[test]
    fn flags_override_environment_variables_which_override_the_file() {
        let refresh_ms_with =
            |builder: AppBuilder| builder.config("refresh = '3s'").start().cluster()["refresh_ms"].take();
        let bare = || AppBuilder::bare(BINARY).flags(&["--brokers", &format!("127.0.0.1:{}", free_port())]);
        assert_eq!(refresh_ms_with(bare()), 3_000);
        assert_eq!(refresh_ms_with(bare().env("TIDEMARK_REFRESH", "2s")), 2_000);
        assert_eq!(refresh_ms_with(bare().env("TIDEMARK_REFRESH", "2s").flags(&["--refresh", "1s"])), 1_000);

        let allows_anonymous = |builder: AppBuilder| builder.start().get("/api/v1/clusters", &[]).status == 200;
        let with_sign_in = || without_kafka().config("auth.sign_in = true");
        assert!(!allows_anonymous(with_sign_in()) && allows_anonymous(with_sign_in().env("TIDEMARK_SIGN_IN", "false")));
        assert!(!allows_anonymous(with_sign_in().env("TIDEMARK_SIGN_IN", "false").flags(&["--sign-in"])));
    }

    #[test]
    fn a_port_or_database_in_use_is_refused() {
        let mut first = without_kafka().start();
        let same_port = without_kafka().flags(&["--listen", first.url.trim_start_matches("http://")]);
        assert_refused(same_port.command(), 1, "choose another address with --listen");
        assert_refused(first.builder.command(), 1, "another Tidemark is already collecting into tidemark.db");
        assert_eq!(first.get("/healthz", &[]).status, 200);
        first.process.signal("TERM");
        assert!(eventually(|| first.process.exit_status(), Option::is_some).unwrap().success());
    }

    #[test]
    fn a_file_that_is_not_a_tidemark_database_is_refused_and_left_unchanged() {
        let builder = without_kafka();
        std::fs::write(builder.path("tidemark.db"), "notes").unwrap();
        assert_refused(builder.command(), 1, "tidemark.db is not a Tidemark database");
        assert_eq!(std::fs::read_to_string(builder.path("tidemark.db")).unwrap(), "notes");
        assert_refused(without_kafka().flags(&["--db", "no/such/folder.db"]).command(), 1, "cannot open the database");
    }
}
