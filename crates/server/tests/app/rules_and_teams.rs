//! Rule coverage, a team's own settings, silence previews, and backtests of a team's file.

use serde_json::{Value, json};
use tidemark_testkit::{App, AppBuilder, eventually};

use crate::support::alerts::{LAG_RULE, receiver_toml};
use crate::support::cli::{assert_refused, without_kafka};
use crate::support::fixture::{BINARY, Fixture, assert_includes, names};

const NARROW_RULE: &str = "[[rule]]\nname = 'narrow'\ngroups = ['^billing']\nlag_above = 5\n";

fn write_team(builder: &AppBuilder, name: &str, text: &str) {
    std::fs::create_dir_all(builder.path("teams")).unwrap();
    std::fs::write(builder.path(&format!("teams/{name}.toml")), text).unwrap();
}

#[track_caller]
fn await_metric(app: &App, series: &str) {
    eventually(|| app.get("/metrics", &[]).text, |text| text.lines().any(|line| line == series));
}

#[test]
fn uncovered_groups_are_reported_until_the_default_rule_is_kept() {
    let fixture = Fixture::with_lag(0);
    let app = fixture.builder().config(NARROW_RULE).start();
    let rules = json!([{"name": "narrow", "scope": "groups matching ^billing"}]);
    app.await_api("alerts", &[], &json!({"uncovered_groups": 1, "uncovered_examples": [fixture.name], "rules": rules}));
    await_metric(&app, "tidemark_uncovered_groups{cluster=\"default\"} 1");
    await_metric(&app, &format!("tidemark_group_rebalances_total{{cluster=\"default\",group=\"{}\"}} 0", fixture.name));
    eventually(|| app.builder.log(), |log| log.contains("1 group is covered by no rule"));
    let only_group = format!("^{}$", fixture.name);
    let check =
        ["check", "--brokers", &fixture.kafka.address, "--config", "settings.toml", "--include-groups", &only_group];
    let (_, printed, _) = app.builder.run(&check);
    assert!(printed.contains("1 group is covered by no rule"), "{printed}");

    std::fs::write(app.builder.path("settings.toml"), format!("alerts.keep_default = true\n{NARROW_RULE}")).unwrap();
    let alerts = app.await_api("alerts", &[], &json!({"uncovered_groups": 0}));
    assert_eq!(names(&alerts["rules"]), ["default", "narrow"]);
    let log = eventually(|| app.builder.log(), |log| log.contains("every group is covered by a rule"));
    assert_eq!(log.matches("covered by no rule").count(), 1, "{log}");
}

#[test]
fn a_teams_tolerances_are_reloaded_and_apply_only_to_its_groups() {
    let fixture = Fixture::with_lag(10);
    let other = fixture.name_with_suffix("other");
    fixture.kafka.commit(&other, &fixture.name, &[(0, 0)]);
    let app = fixture.builder().config("").start();
    fixture.expect(&app, json!({"status": "stopped"}));

    write_team(
        &app.builder,
        "pay",
        &format!("groups = ['^{}$']\n[[group]]\npattern = ''\nallowed_lag = 10", fixture.name),
    );
    fixture.expect(&app, json!({"status": "ok", "team": "pay"}));
    app.await_group(&other, &json!({"status": "stopped", "team": null}));
}

#[test]
fn a_silence_for_a_misspelt_group_is_accepted_with_a_warning() {
    let fixture = Fixture::with_lag(10);
    let app = fixture.builder_without_stalls().config(LAG_RULE).start();
    let matched = json!({"groups": [fixture.name], "alerts": [{"rule": "lag"}], "warning": null});
    app.await_api("silences/preview", &[("group", &fixture.name), ("rule", "lag")], &matched);

    let misspelt = format!("{} ", fixture.name.to_uppercase());
    let preview = app.api("silences/preview", &[("group", &misspelt)]);
    assert_includes(&preview, &json!({"group_total": 0, "suggestions": [fixture.name]}));
    let (code, _, notices) =
        app.builder.run(&["silence", "--url", &app.url, "--group", &misspelt, "--comment", "deploy"]);
    assert!(code == 0 && notices.contains(&format!("Did you mean `{}`?", fixture.name)), "{notices}");
    let silences = app.api("alerts", &[])["silences"].take();
    assert_includes(&silences, &json!([{"group": misspelt}]));
    assert_eq!(silences[0]["warning"], Value::Null);
}

#[test]
fn a_backtest_of_a_new_teams_file_shows_its_receivers_and_past_silences() {
    let fixture = Fixture::with_lag(0);
    let app = fixture.start_app();
    let silence =
        app.post("silences", &json!({"group": fixture.name, "comment": "deploy", "duration_ms": 600_000})).json();
    fixture.produce(0, 10);
    let receiver = receiver_toml("chat", "webhook", "http://127.0.0.1:1/");
    let file = format!("name = 'pay'\ngroups = ['^case']\n{LAG_RULE}{receiver}");
    let find_alert = || {
        let result = app.api("backtest", &[("rules", &file)]);
        result["alerts"].as_array().into_iter().flatten().find(|alert| alert["rule"] == "lag").cloned()
    };
    eventually(find_alert, |alert| alert.is_some());
    assert_eq!(app.post("silences/expire", &json!({"id": silence["id"]})).status, 200);
    assert_includes(&find_alert().unwrap(), &json!({"team": "pay", "receivers": ["pay/chat"], "silenced": true}));
}

mod offline {
    use super::*;

    #[test]
    fn an_empty_list_of_receivers_notifies_nobody_and_an_unknown_team_is_an_error() {
        let builder = without_kafka().config("webhook = 'http://127.0.0.1:1/'");
        write_team(&builder, "plain", "groups = ['^a']");
        write_team(&builder, "quiet", "groups = ['^b']\nreceivers = []");
        let app = builder.start();
        assert_includes(&app.api("alerts", &[("group", "a")]), &json!({"rules": [{"receivers": ["webhook"]}]}));
        assert_includes(
            &app.api("alerts", &[("group", "b")]),
            &json!({"rules": [{"receivers": []}], "uncovered_groups": null}),
        );
        let response = app.get("/api/v1/alerts", &[("team", "Quiet")]);
        assert!(response.status == 404 && response.text.contains("the teams are plain, quiet"), "{response:?}");
    }

    #[test]
    fn check_refuses_bad_values_of_the_new_settings() {
        for (settings, cause) in [
            ("[[rule]]\nname = 'a'\nevents = ['mark']", "line 1: rule `a` names an event that cannot fire an alert"),
            ("[[rule]]\nname = 'a'\nrebalances_within = '5m'", "without `rebalances_above`"),
            ("[[rule]]\nname = 'a'\nrebalances_above = 1\nrebalances_within = '2h'", "more than 1h"),
            ("[alerts]\nsend_timeout = '1h'", "line 2: `send_timeout` must be from 1s to 5m"),
            ("extra_ca_file = 'absent.pem'", "absent.pem"),
        ] {
            let builder = AppBuilder::bare(BINARY).config(settings);
            assert_refused(builder.subcommand(&["check", "--offline", "--config", "settings.toml"]), 2, cause);
        }
    }
}
