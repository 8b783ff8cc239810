//! Reloading teams, rules and receivers while Tidemark runs, and `tidemark check --offline`.

use serde_json::json;
use tidemark_testkit::{AppBuilder, WebhookServer, eventually};

use crate::support::alerts::{LAG_RULE, NO_HEALTH_ALERTS, receiver_toml};
use crate::support::cli::assert_refused;
use crate::support::fixture::{BINARY, Fixture, assert_includes};

fn write_team(builder: &AppBuilder, name: &str, text: &str) {
    std::fs::create_dir_all(builder.path("teams")).unwrap();
    std::fs::write(builder.path(&format!("teams/{name}.toml")), text).unwrap();
}

#[test]
fn an_invalid_team_file_keeps_its_old_version_and_does_not_affect_other_teams() {
    let fixture = Fixture::with_lag(10);
    let webhook = WebhookServer::start();
    let builder =
        fixture.builder_without_stalls().config(&format!("{NO_HEALTH_ALERTS}webhook = {{ file = 'secret' }}"));
    std::fs::write(builder.path("secret"), &webhook.url).unwrap();
    write_team(&builder, "data", "groups = ['^etl']\ncontact = 'old'");
    let app = builder.start();
    std::fs::remove_file(app.builder.path("secret")).unwrap();

    write_team(&app.builder, "data", "groups = ['^etl']\ncontact = 'new'\nrecievers = []");
    write_team(
        &app.builder,
        "pay",
        &format!("groups = ['^case']\n{LAG_RULE}{}", receiver_toml("chat", "webhook", &webhook.url)),
    );
    assert_includes(&webhook.await_accepted(1)[0], &json!({"team": "pay", "rule": "lag", "receivers": ["pay/chat"]}));
    fixture.expect(&app, json!({"team": "pay"}));
    let refusal = eventually(|| app.api("alerts", &[])["refused_files"][0].take(), |refusal| refusal.is_string());
    assert!(refusal.as_str().unwrap().starts_with("teams/data.toml, line 3: unknown field `recievers`"), "{refusal}");
    assert_includes(&app.api("teams", &[]), &json!({"teams": [{"name": "data", "contact": "old"}, {"name": "pay"}]}));

    write_team(&app.builder, "data", "groups = ['^etl']\ncontact = 'new'");
    app.await_api("teams", &[], &json!({"teams": [{"contact": "new"}, {}]}));
    app.await_api("alerts", &[("group", &fixture.name)], &json!({"refused_files": [], "firing": [{"rule": "lag"}]}));
    assert_eq!(webhook.accepted().len(), 1, "a reload must not repeat a notification");

    std::fs::remove_file(app.builder.path("teams/pay.toml")).unwrap();
    app.await_api("alerts", &[("group", &fixture.name)], &json!({"past": [{"resolution": "withdrawn"}]}));
    assert_includes(&webhook.await_accepted(2)[1], &json!({"state": "resolved"}));
}

#[test]
fn a_teams_file_cannot_take_a_receiver_from_the_groups_of_others() {
    let fixture = Fixture::with_lag(10);
    let webhook = WebhookServer::start();
    let builder = fixture
        .builder_without_stalls()
        .config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}{}", receiver_toml("ops", "webhook", &webhook.url)));
    write_team(&builder, "data", "groups = ['^etl']\nreceivers = ['ops']");
    let _app = builder.start();
    assert_includes(&webhook.await_accepted(1)[0], &json!({"group": fixture.name, "team": null}));
}

mod offline {
    use super::*;

    #[test]
    fn check_offline_names_the_line_and_the_cause() {
        let check = |builder: &AppBuilder| builder.subcommand(&["check", "--offline", "--config", "settings.toml"]);
        let receiver_table = "[[receiver]]\nname = 'a'\ntype = 'webhook'\nurl = 'http://127.0.0.1:1/'\n";
        for (settings, cause) in [
            ("\n[[rule]]\nname = 'a'", "line 2: rule `a` has no condition"),
            ("[[rule]]\nname = 'a'\nstatus = ['stuck']", "line 3: unknown variant `stuck`"),
            ("[[rule]]\nname = 'a'\nlag_above = -1", "line 3: invalid value"),
            ("[[rule]]\nname = 'a'\nlag_above = 1\nfire_after = '3'", "line 4: `3` is not a hold"),
            ("[[rule]]\nname = 'a'\nlag_above = 1\nreceivers = ['b']", "line 4: there is no receiver `b`"),
            ("[[rule]]\nname = 'a'\nlag_above = 1\nteam = 'b'", "line 1: there is no team `b`"),
            (&LAG_RULE.repeat(2), "line 4: two rules are named `lag`"),
            (&receiver_table.repeat(2), "line 5: two receivers are named `a`"),
            (&format!("{receiver_table}host = 'a'"), "its type has no `host`"),
            (
                &format!("{receiver_table}template = '{{\"a\": \"{{{{ group }}}}\"}}'"),
                "the template does not give JSON",
            ),
            (
                &receiver_table.replace("'http://127.0.0.1:1/'", "{ env = 'NOT_SET' }"),
                "the variable NOT_SET is not set",
            ),
            ("webhook = { file = 'absent' }", "line 1: cannot read the secret in absent"),
            ("webhook = 'hooks.example/s3cret'", "line 1: the address must be a URL"),
        ] {
            assert_refused(check(&AppBuilder::bare(BINARY).config(settings)), 2, cause);
        }
        let builder = AppBuilder::bare(BINARY).config(receiver_table);
        write_team(&builder, "pay", &format!("groups = ['^billing']\nreceivers = ['a']\n{LAG_RULE}"));
        let printed = check(&builder).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&printed), "The settings are valid: 1 team, 1 rule and 1 receiver.\n");
    }
}
