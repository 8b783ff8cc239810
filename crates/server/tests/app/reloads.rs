//! Teams, rules and receivers that change while Tidemark runs, and `tidemark check`.

use serde_json::json;
use tidemark_testkit::{AppBuilder, Hook, eventually};

use crate::alerts::{LAG_RULE, ONLY_GROUPS, lagging, receiver};
use crate::command_line::assert_refused;
use crate::scene::{BINARY, assert_has};

fn write_team(setup: &AppBuilder, name: &str, text: &str) {
    std::fs::create_dir_all(setup.path("teams")).unwrap();
    std::fs::write(setup.path(&format!("teams/{name}.toml")), text).unwrap();
}

#[test]
fn a_bad_file_keeps_its_old_version_and_costs_no_other() {
    let (scene, hook) = (lagging(), Hook::start());
    let setup = scene.setup().config(&format!("{ONLY_GROUPS}webhook = {{ file = 'secret' }}"));
    std::fs::write(setup.path("secret"), &hook.url).unwrap();
    write_team(&setup, "data", "groups = ['^etl']\ncontact = 'old'");
    let app = setup.start();
    std::fs::remove_file(app.setup.path("secret")).unwrap();

    write_team(&app.setup, "data", "groups = ['^etl']\ncontact = 'new'\nrecievers = []");
    write_team(&app.setup, "pay", &format!("groups = ['^case']\n{LAG_RULE}{}", receiver("chat", "webhook", &hook.url)));
    assert_has(&hook.await_taken(1)[0], &json!({"team": "pay", "rule": "lag", "receivers": ["pay/chat"]}));
    scene.expect(&app, json!({"team": "pay"}));
    let refusal = eventually(|| app.api("alerts", &[])["refused_files"][0].take(), |refusal| refusal.is_string());
    assert!(refusal.as_str().unwrap().starts_with("teams/data.toml, line 3: unknown field `recievers`"), "{refusal}");
    assert_has(&app.api("teams", &[]), &json!({"teams": [{"name": "data", "contact": "old"}, {"name": "pay"}]}));

    write_team(&app.setup, "data", "groups = ['^etl']\ncontact = 'new'");
    app.await_api("teams", &[], &json!({"teams": [{"contact": "new"}, {}]}));
    app.await_api("alerts", &[("group", &scene.name)], &json!({"refused_files": [], "firing": [{"rule": "lag"}]}));
    assert_eq!(hook.taken().len(), 1, "a reload pages nobody again");

    std::fs::remove_file(app.setup.path("teams/pay.toml")).unwrap();
    app.await_api("alerts", &[("group", &scene.name)], &json!({"past": [{"resolution": "withdrawn"}]}));
    assert_has(&hook.await_taken(2)[1], &json!({"state": "resolved"}));
}

#[test]
fn check_offline_names_the_line_and_the_cause() {
    let check = |setup: &AppBuilder| setup.subcommand(&["check", "--offline", "--config", "settings.toml"]);
    let hook = "[[receiver]]\nname = 'a'\ntype = 'webhook'\nurl = 'http://127.0.0.1:1/'\n";
    for (settings, cause) in [
        ("\n[[rule]]\nname = 'a'", "line 2: rule `a` has no condition"),
        ("[[rule]]\nname = 'a'\nstatus = ['stuck']", "line 3: unknown variant `stuck`"),
        ("[[rule]]\nname = 'a'\nlag_above = -1", "line 3: invalid value"),
        ("[[rule]]\nname = 'a'\nlag_above = 1\nfire_after = '3'", "line 4: `3` is not a hold"),
        ("[[rule]]\nname = 'a'\nlag_above = 1\nreceivers = ['b']", "line 4: there is no receiver `b`"),
        ("[[rule]]\nname = 'a'\nlag_above = 1\nteam = 'b'", "line 1: there is no team `b`"),
        (&LAG_RULE.repeat(2), "line 4: two rules are named `lag`"),
        (&hook.repeat(2), "line 5: two receivers are named `a`"),
        (&format!("{hook}host = 'a'"), "its type has no `host`"),
        (&format!("{hook}template = '{{\"a\": \"{{{{ group }}}}\"}}'"), "the template does not give JSON"),
        (&hook.replace("'http://127.0.0.1:1/'", "{ env = 'NOT_SET' }"), "the variable NOT_SET is not set"),
        ("webhook = { file = 'absent' }", "line 1: cannot read the secret in absent"),
        ("webhook = 'hooks.example/s3cret'", "line 1: the address must be a URL"),
    ] {
        assert_refused(check(&AppBuilder::bare(BINARY).config(settings)), 2, cause);
    }
    let setup = AppBuilder::bare(BINARY).config(hook);
    write_team(&setup, "pay", &format!("groups = ['^billing']\nreceivers = ['a']\n{LAG_RULE}"));
    let printed = check(&setup).output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&printed), "The settings are valid: 1 team, 1 rule and 1 receiver.\n");
}

#[test]
fn a_teams_file_cannot_take_a_receiver_from_the_groups_of_others() {
    let (scene, hook) = (lagging(), Hook::start());
    let setup = scene.setup().config(&format!("{ONLY_GROUPS}{LAG_RULE}{}", receiver("ops", "webhook", &hook.url)));
    write_team(&setup, "data", "groups = ['^etl']\nreceivers = ['ops']");
    let _app = setup.start();
    assert_has(&hook.await_taken(1)[0], &json!({"group": scene.name, "team": null}));
}
