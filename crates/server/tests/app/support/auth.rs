//! Creates accounts and tokens, and signs in.

use std::io::Write;
use std::process::Stdio;

use tidemark_testkit::{App, AppBuilder, HttpResponse};

pub const PASSWORD: &str = "a$b \"c;d&e";

/// Runs a subcommand that must succeed, and returns its trimmed output.
#[track_caller]
pub fn run_with_input(builder: &AppBuilder, arguments: &[&str], input: &str) -> String {
    let mut child = builder.subcommand(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{arguments:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn add_token(builder: &AppBuilder, name: &str, flags: &[&str]) -> String {
    run_with_input(builder, &[&["token", "add", name], flags].concat(), "")
}

pub fn with_account(builder: AppBuilder) -> AppBuilder {
    run_with_input(&builder, &["user", "add", "oncall", "--role", "admin"], PASSWORD);
    builder
}

pub fn sign_in(app: &App, password: &str, next: &str, headers: &[(&str, &str)]) -> HttpResponse {
    let fields = [("name", "oncall"), ("password", password), ("next", next)];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    app.request(
        "POST",
        "/auth/sign-in",
        &[&[("content-type", "application/x-www-form-urlencoded")], headers].concat(),
        &form,
    )
}
