//! What the recorder and the tests share: the files, the settings and the clock.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tidemark_testkit::{App, AppBuilder, free_port};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tidemark");
pub const ACCOUNT: &str = "oncall";
pub const PASSWORD: &str = "correct horse";
/// The start of the hour that the recorded database has sealed: 2026-12-01T10:00:00Z.
pub const HOUR_START: i64 = 1_796_119_200_000;
pub const MINUTE: i64 = 60_000;

pub fn recorded_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/release/e3062f0").join(name)
}

pub fn read_recorded(name: &str) -> String {
    std::fs::read_to_string(recorded_file(name)).unwrap()
}

pub fn closed_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

/// The alerts go to two webhooks. While the database was recorded, `chat` worked and `pager` did not.
pub fn settings(chat_url: &str, pager_url: &str) -> String {
    format!(
        "retain = '36500d'\n\
         alerts.health_receivers = []\n\
         [[team]]\nname = 'payments'\ngroups = ['^billing$']\n\
         [[receiver]]\nname = 'chat'\ntype = 'webhook'\nurl = '{chat_url}'\n\
         [[receiver]]\nname = 'pager'\ntype = 'webhook'\nurl = '{pager_url}'\n\
         [[rule]]\nname = 'backlog'\nlag_above = 50\nclear_after = '1 polls'\n"
    )
}

/// Lets `set_clock` choose the time of day that the binary sees.
pub fn with_settable_clock(builder: AppBuilder) -> AppBuilder {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/c/stepped_clock.c");
    let library = builder.path("clock.so");
    assert!(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status().unwrap().success());
    builder.env("LD_PRELOAD", &library.to_string_lossy())
}

/// Call it before a start. A running Tidemark follows a step of the clock only slowly.
pub fn set_clock(builder: &AppBuilder, time: i64) {
    let system_seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
    std::fs::write(builder.path("clock"), (time / 1_000 - system_seconds).to_string()).unwrap();
}

/// Starts `binary` on a copy of the recorded database, just after its last poll. No cluster answers.
pub fn start_on_recorded_database(binary: &str, pager_url: &str) -> App {
    let chat_url = format!("http://{}", closed_address());
    let builder = with_settable_clock(AppBuilder::new(binary, &closed_address()));
    let builder = builder.config(&settings(&chat_url, pager_url)).flags(&["--stall-after", "2s"]);
    std::fs::copy(recorded_file("tidemark.db"), builder.path("tidemark.db")).unwrap();
    set_clock(&builder, HOUR_START + 62 * MINUTE);
    builder.start()
}

/// Sends `GET /api/v1/{request}` with the token that the recorded database holds.
pub fn get_with_recorded_token(app: &App, request: &str) -> Value {
    let authorization = format!("Bearer {}", read_recorded("token.txt").trim());
    let reply = app.request("GET", &format!("/api/v1/{request}"), &[("authorization", &authorization)], "");
    assert_eq!(reply.status, 200, "{request}: {reply:?}");
    if request.contains(".csv") { Value::from_iter(reply.text.lines()) } else { reply.json() }
}
