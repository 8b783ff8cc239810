//! Accounts, tokens, proxies, and what the door turns away.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;
use tidemark_testkit::{App, AppBuilder, Certificate, Reply};

use crate::command_line::{assert_refused, offline};
use crate::scene::assert_has;

pub const PASSWORD: &str = "a$b \"c;d&e";

#[track_caller]
fn run(setup: &AppBuilder, arguments: &[&str], input: &str) -> String {
    let mut child = setup.subcommand(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{arguments:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn token(setup: &AppBuilder, name: &str, flags: &[&str]) -> String {
    run(setup, &[&["token", "add", name], flags].concat(), "")
}

pub fn with_account(setup: AppBuilder) -> AppBuilder {
    run(&setup, &["user", "add", "oncall", "--role", "admin"], PASSWORD);
    setup
}

pub fn sign_in(app: &App, password: &str, next: &str, headers: &[(&str, &str)]) -> Reply {
    let fields = [("name", "oncall"), ("password", password), ("next", next)];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    app.request(
        "POST",
        "/auth/sign-in",
        &[&[("content-type", "application/x-www-form-urlencoded")], headers].concat(),
        &form,
    )
}

fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers[name].to_str().unwrap()
}

fn rights(app: &App, headers: &[(&str, &str)]) -> Reply {
    app.request("GET", "/api/v1/rights", headers, "")
}

#[test]
fn a_session_outlasts_a_restart_and_ends_with_sign_out_or_a_change_to_its_account() {
    let app = with_account(offline()).start();
    assert_eq!(header(&app.get("/teams", &[("q", "a")]), "location"), "/sign-in?next=%2Fteams%3Fq%3Da");
    assert_eq!(sign_in(&app, "wrong password", "/", &[]).status, 401);
    for (next, location) in
        [("/teams?q=a", "/teams?q=a"), ("//other.test/", "/"), ("/\\other.test", "/"), ("https://other.test/", "/")]
    {
        assert_eq!(header(&sign_in(&app, PASSWORD, next, &[]), "location"), location);
    }
    let cookie = header(&sign_in(&app, PASSWORD, "", &[("x-forwarded-proto", "https")]), "set-cookie").to_owned();
    assert!(["HttpOnly", "SameSite=Lax", "Secure"].iter().all(|flag| cookie.contains(flag)), "{cookie}");
    let session = [("cookie", cookie.split(';').next().unwrap())];

    let app = app.kill().start();
    let log = app.request("GET", "/api/v1/audit", &session, "").text;
    assert!(
        log.contains("refused") && log.contains("add the account oncall") && !log.contains("wrong password\""),
        "{log}"
    );
    run(&app.setup, &["user", "role", "oncall", "--role", "viewer"], "");
    assert_has(&rights(&app, &session).json(), &json!({"caller": {"name": "oncall", "grants": [{"role": "viewer"}]}}));
    assert_eq!(app.request("GET", "/api/v1/audit", &session, "").json()["entries"], json!([]));
    run(&app.setup, &["user", "password", "oncall"], "another password");
    assert_eq!(rights(&app, &session).status, 401);

    let cookie = header(&sign_in(&app, "another password", "", &[]), "set-cookie").to_owned();
    let session = [("cookie", cookie.split(';').next().unwrap())];
    assert_eq!([rights(&app, &session).status, app.request("POST", "/auth/sign-out", &session, "").status], [200, 303]);
    assert_eq!(rights(&app, &session).status, 401);
}

#[test]
fn repeated_failures_are_slowed() {
    let app = with_account(offline()).start();
    let statuses: Vec<_> = std::thread::scope(|scope| {
        let guesses: Vec<_> = (0..12).map(|_| scope.spawn(|| sign_in(&app, "a wrong guess", "", &[]).status)).collect();
        guesses.into_iter().map(|guess| guess.join().unwrap()).collect()
    });
    assert!(statuses.contains(&429) && statuses.iter().filter(|status| **status == 401).count() >= 5, "{statuses:?}");
    tidemark_testkit::eventually(|| sign_in(&app, PASSWORD, "", &[]).status, |status| *status == 303);
}

#[test]
fn a_revoked_token_fails_at_once_and_ends_its_stream() {
    let app = offline().flags(&["--sign-in", "--anonymous-viewing"]).start();
    let bearer = format!("Bearer {}", token(&app.setup, "deploys", &["--role", "operator"]));
    let headers = [("authorization", bearer.as_str())];
    assert_has(&rights(&app, &[]).json(), &json!({"caller": {"via": "anonymous"}, "may_silence": false}));
    assert_has(&rights(&app, &headers).json(), &json!({"caller": {"name": "deploys"}, "may_silence": true}));
    assert!(!run(&app.setup, &["token", "list"], "").contains("tdmk_"));

    let mut stream = app.open_stream("/api/v1/stream", &headers);
    run(&app.setup, &["token", "revoke", "deploys"], "");
    assert_eq!(rights(&app, &headers).status, 401);
    std::io::copy(&mut stream, &mut std::io::sink()).unwrap();

    let bearer = format!("Bearer {}", token(&app.setup, "brief", &["--lasts", "1ms"]));
    assert_eq!(rights(&app, &[("authorization", &bearer)]).status, 401);
}

#[test]
fn a_proxys_header_is_believed_only_from_that_proxy() {
    let behind = |proxy: &str| {
        let grant = "grant = [{ groups = ['ops'], role = 'operator' }, { users = ['vi'], role = 'viewer' }]";
        let headers = "proxy = { user_header = 'X-User', groups_header = 'X-Groups' }";
        offline().config(&format!("[auth]\ntrusted_proxies = ['{proxy}']\n{headers}\n{grant}")).start()
    };
    let (app, operator) = (behind("127.0.0.0/8"), [("x-user", "op"), ("x-groups", "dev, ops")]);
    assert_has(
        &rights(&app, &operator).json(),
        &json!({"caller": {"name": "op", "via": "proxy"}, "may_silence": true}),
    );
    assert_has(&rights(&app, &[("x-user", "vi")]).json(), &json!({"may_silence": false}));
    assert_eq!(rights(&app, &[("x-user", "stranger")]).status, 403);
    assert_eq!(rights(&app, &[("x-user", "vi"), ("x-user", "stranger")]).status, 401);
    assert_eq!(rights(&behind("192.0.2.1"), &operator).status, 401);
}

#[test]
fn without_sign_in_only_the_machine_itself_may_act() {
    let app = offline().flags(&["--public-url", "https://lag.example"]).start();
    let order = json!({"group": "a", "comment": "a", "duration_ms": 1_000}).to_string();
    for (headers, status) in [
        (&[][..], 200),
        (&[("origin", app.url.as_str()), ("sec-fetch-site", "same-origin")], 200),
        (&[("origin", "https://other.test")], 403),
        (&[("origin", "null")], 403),
        (&[("sec-fetch-site", "same-site")], 403),
        (&[("host", "other.test")], 403),
        (&[("host", "lag.example")], 403),
        (&[("x-forwarded-for", "192.0.2.1")], 403),
    ] {
        assert_eq!(app.request("POST", "/api/v1/silences", headers, &order).status, status, "{headers:?}");
    }
    let look = |path, host| app.request("GET", path, &[("host", host)], "").status;
    assert_eq!(
        [look("/teams", "lag.example"), look("/teams", "other.test"), look("/healthz", "other.test")],
        [200, 403, 200]
    );
}

#[test]
fn https_is_served_from_certificate_files() {
    let certificate = Certificate::for_loopback();
    let [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map(|name| certificate.path(name).display().to_string());
    let app = with_account(offline()).flags(&["--tls-cert", &cert, "--tls-key", &key]).start();
    let form = ["--data-urlencode", "name=oncall", "--data-urlencode", &format!("password={PASSWORD}")];
    let mut curl = Command::new("curl");
    let answer = curl
        .args(["--silent", "--include", "--noproxy", "*", "--cacert", &ca])
        .args(form)
        .arg(format!("{}/auth/sign-in", app.url));
    let answer = String::from_utf8(answer.output().unwrap().stdout).unwrap();
    assert!(app.url.starts_with("https://") && answer.contains(" 303") && answer.contains("Secure"), "{answer}");

    assert_refused(offline().flags(&["--tls-cert", &cert]).command(), 2, "needs both");
    assert_refused(offline().flags(&["--tls-cert", &ca, "--tls-key", &key]).command(), 1, "cannot use the certificate");
}

#[test]
fn a_role_that_would_be_a_mistake_is_refused() {
    let setup = with_account(offline()).config("team = [{ name = 'payments', groups = [] }]");
    for (arguments, cause) in [
        ("user role oncall", "--role"),
        ("user role oncall --role viewer --team payments", "only an operator can be limited"),
        ("token add a --role operator --team paymnets --config settings.toml", "no team `paymnets`"),
        ("user add a", "a password must have from 8"),
    ] {
        assert_refused(setup.subcommand(&Vec::from_iter(arguments.split(' '))), 2, cause);
    }
}
