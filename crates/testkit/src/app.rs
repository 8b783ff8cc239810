//! Runs the real Tidemark binary as a user does, and gives a client for its API.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::database::Database;
use crate::process::Process;
use crate::wait::{DEADLINE, eventually};

/// The folder, flags and environment with which a test runs Tidemark.
pub struct AppBuilder {
    binary: PathBuf,
    folder: TempDir,
    flags: Vec<String>,
    env_vars: Vec<(String, String)>,
}

impl AppBuilder {
    /// Gives Tidemark a temporary folder and a free port, and no other flags.
    pub fn bare(binary: &str) -> Self {
        let folder = TempDir::with_prefix("tidemark-app-").expect("a temporary folder can be created");
        Self { binary: binary.into(), folder, flags: Vec::new(), env_vars: Vec::new() }
            .flags(&["--listen", "127.0.0.1:0"])
    }

    /// Polls five times a second, so that a test takes only seconds.
    pub fn new(binary: &str, brokers: &str) -> Self {
        Self::bare(binary).flags(&["--brokers", brokers, "--refresh", "200ms"])
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env_vars.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds flags. A later flag overrides an earlier one.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn config(self, toml: &str) -> Self {
        std::fs::write(self.folder.path().join("settings.toml"), toml).expect("the settings can be written");
        self.flags(&["--config", "settings.toml"])
    }

    /// Replaces all flags, including `--listen`.
    pub fn replace_flags(mut self, flags: &[&str]) -> Self {
        self.flags.clear();
        self.flags(flags)
    }

    /// Runs a subcommand to its end. Returns its exit code, standard output and standard error.
    pub fn run(&self, arguments: &[&str]) -> (i32, String, String) {
        let output = self.subcommand(arguments).output().expect("the binary starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        (output.status.code().unwrap_or(-1), text(&output.stdout), text(&output.stderr))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self) -> Command {
        self.subcommand(&self.flags)
    }

    /// A command with the same folder and environment, but none of the flags.
    pub fn subcommand(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).envs(self.env_vars.clone()).current_dir(self.folder.path());
        command
    }

    pub fn start(self) -> App {
        let command = self.command();
        self.start_command(command)
    }

    /// Starts Tidemark through a program such as `prlimit`, which changes its own process and then becomes Tidemark.
    pub fn start_under(self, wrapper: &[&str]) -> App {
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]).arg(&self.binary).args(&self.flags);
        command.envs(self.env_vars.clone()).current_dir(self.folder.path());
        self.start_command(command)
    }

    fn start_command(self, mut command: Command) -> App {
        let log = File::options().create(true).append(true).open(self.path("log")).expect("the log can be written");
        let mut process = Process::start(command.stdout(Stdio::piped()).stderr(log)).expect("the binary starts");
        let first_line = process.first_line().unwrap_or_default();
        let url = first_line
            .strip_prefix("Tidemark is at ")
            .unwrap_or_else(|| panic!("Tidemark did not start: {}", self.log()));
        App { url: url.trim_end_matches('/').replace("0.0.0.0", "127.0.0.1"), process, builder: self }
    }

    /// Runs SQL directly on Tidemark's SQLite file, for example to damage it.
    pub fn modify_database(&self, statements: &str) {
        self.run_sql("tidemark.db", statements);
    }

    pub fn run_sql(&self, file: &str, statements: &str) {
        Database::in_file(self.path(file)).run(statements);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap_or_default()
    }
}

/// A running Tidemark server. It is killed when dropped.
pub struct App {
    /// Includes the base path, and has no trailing slash.
    pub url: String,
    pub process: Process,
    pub builder: AppBuilder,
}

#[derive(Debug)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub text: String,
}

impl HttpResponse {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl App {
    /// Kills the process with SIGKILL. Starting the returned builder opens the same database.
    pub fn kill(self) -> AppBuilder {
        self.builder
    }

    pub fn get(&self, path: &str, query: &[(&str, &str)]) -> HttpResponse {
        self.read_response(http_agent().get(format!("{}{path}", self.url)).query_pairs(query.iter().copied()).call())
    }

    /// Posts to a route under `/api/v1`.
    pub fn post(&self, route: &str, body: &Value) -> HttpResponse {
        self.request("POST", &format!("/api/v1/{route}"), &[], &body.to_string())
    }

    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> HttpResponse {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.read_response(http_agent().run(request.body(body).expect("the request is well formed")))
    }

    fn read_response(&self, response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> HttpResponse {
        let mut response = response.unwrap_or_else(|error| panic!("{error}\n{}", self.builder.log()));
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string().expect("the body is text");
        HttpResponse { status: response.status().as_u16(), headers: response.headers().clone(), text }
    }

    pub fn modify_database(&self, statements: &str) {
        self.builder.modify_database(statements);
    }

    /// Sends the request and does not wait for the response.
    pub fn post_without_waiting(&self, route: &str, body: &Value) -> TcpStream {
        let host = self.url.trim_start_matches("http://");
        let body = body.to_string();
        let mut connection = TcpStream::connect(host).expect("Tidemark listens");
        write!(
            connection,
            "POST /api/v1/{route} HTTP/1.1\r\nhost: {host}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .expect("the request is sent");
        connection
    }

    /// Returns the body as soon as the response headers arrive.
    pub fn open_stream(&self, path: &str, headers: &[(&str, &str)]) -> impl Read + use<> {
        let request = headers.iter().fold(http_agent().get(format!("{}{path}", self.url)), |request, (name, value)| {
            request.header(*name, *value)
        });
        let response = request.call().expect("Tidemark responds");
        assert_eq!(response.status(), 200);
        response.into_body().into_reader()
    }

    /// Waits until a route's response has the expected fields, and returns the whole response.
    #[track_caller]
    pub fn await_api(&self, route: &str, query: &[(&str, &str)], expected: &Value) -> Value {
        eventually(|| self.api(route, query), |body| includes(body, expected))
    }

    /// Returns the JSON body of a route under `/api/v1`, whatever the HTTP status.
    pub fn api(&self, route: &str, query: &[(&str, &str)]) -> Value {
        self.get(&format!("/api/v1/{route}"), query).json()
    }

    pub fn group(&self, name: &str) -> Value {
        self.api("group", &[("name", name)])
    }

    /// Waits until the group has the expected fields, and returns the whole group.
    #[track_caller]
    pub fn await_group(&self, name: &str, expected: &Value) -> Value {
        self.await_api("group", &[("name", name)], expected)
    }

    /// Waits for an event with the expected fields, and returns the newest such event.
    #[track_caller]
    pub fn await_event(&self, query: &[(&str, &str)], expected: &Value) -> Value {
        let find =
            |events: &Value| events["events"].as_array()?.iter().find(|event| includes(event, expected)).cloned();
        find(&eventually(|| self.api("events", query), |events| find(events).is_some())).unwrap_or_default()
    }

    pub fn cluster(&self) -> Value {
        self.api("clusters", &[])["clusters"][0].take()
    }

    /// Calls `check` after each new poll, at least once. Stops when it has seen `polls` polls and the last one finished
    /// at or after `until` (milliseconds, by the server's clock).
    pub fn watch_polls(&self, polls: usize, until: i64, mut check: impl FnMut()) {
        let finished_at = || self.cluster()["last_poll"]["finished_at"].as_i64();
        let mut last_finished_at = finished_at();
        for polls_seen in 1.. {
            last_finished_at = eventually(finished_at, |latest| *latest > last_finished_at);
            check();
            if polls_seen >= polls && last_finished_at >= Some(until) {
                break;
            }
        }
    }
}

pub(crate) fn http_agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
    config.timeout_global(Some(DEADLINE)).build().into()
}

/// Whether `actual` has every field of `expected`, at any depth. Arrays must match item by item.
pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|found| includes(found, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(actual, expected)| includes(actual, expected))
        }
        _ => actual == expected,
    }
}
