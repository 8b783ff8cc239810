//! `tidemark reset`, against Kafka's own tool and against what Kafka then holds.

use std::collections::BTreeSet;
use std::process::Output;

use serde_json::{Value, json};
use tidemark_testkit::{AppBuilder, NEWEST, OLDEST, PREVIOUS, shared};

use crate::scene::{BINARY, Scene, assert_has, now};

pub struct Shell<'a> {
    scene: &'a Scene,
    pub folder: AppBuilder,
}

impl<'a> Shell<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, folder: AppBuilder::bare(BINARY) }
    }

    pub fn run(&self, flags: &[&str]) -> Output {
        self.folder.subcommand(&[&["reset", "--brokers", &self.scene.kafka.address], flags].concat()).output().unwrap()
    }

    /// On the scene's group. Returns the first plan.
    #[track_caller]
    pub fn plan(&self, flags: &[&str]) -> Value {
        let output = self.run(&[&["--group", &self.scene.name, "--output", "json"], flags].concat());
        assert!(output.status.success(), "{flags:?}: {}", said(&output));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["plans"][0].take()
    }

    #[track_caller]
    pub fn refuses(&self, flags: &[&str], cause: &str) {
        let output = self.run(flags);
        assert!(!output.status.success() && said(&output).contains(cause), "{flags:?}: {}", said(&output));
    }

    /// Runs the very command that a change printed.
    pub fn undo(&self, change: &Output) {
        let command =
            said(change).lines().find(|line| line.starts_with("  tidemark reset")).map(shlex::split).unwrap().unwrap();
        let output = self.folder.subcommand(&command[1..]).output().unwrap();
        assert!(output.status.success(), "{}", said(&output));
    }
}

pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn first_columns(table: &str, group: &str) -> BTreeSet<Vec<String>> {
    let rows = table.lines().filter(|line| line.starts_with(group));
    rows.map(|line| line.split_whitespace().take(4).map(str::to_owned).collect()).collect()
}

#[test]
fn every_option_plans_what_kafkas_own_tool_plans() {
    let (scene, hour) = (Scene::new(&[0, 0, 0]), 3_600_000);
    let (kafka, name, other) = (&scene.kafka, scene.name.as_str(), scene.named("other"));
    kafka.create_topic(&other, 1, &[]);
    kafka.produce(&other, 0, 4);
    let (writer, began) = (kafka.writer(&[]), now() / hour * hour - 5 * hour);
    for (partition, hours) in [(0, 0), (0, 2), (1, 0)] {
        writer.send(name, partition, 10, Some(began + hours * hour), |number| number.to_string());
    }
    kafka.delete_records(name, 0, 5);
    scene.commit(&[(0, 12), (1, 3)]);
    kafka.commit(name, &other, &[(0, 1)]);

    let shell = Shell::new(&scene);
    let (file, wide_file) =
        (shell.folder.path("a.csv").display().to_string(), shell.folder.path("b.csv").display().to_string());
    std::fs::write(&file, format!("{name},0,2\n{name},1,7\n{other},0,99\n")).unwrap();
    std::fs::write(&wide_file, format!("{name},{name},0,8\nanother,{name},1,7\n")).unwrap();
    let between = jiff::Timestamp::from_millisecond(began + hour).unwrap();
    let (bare, zoned) = (
        between.strftime("%FT%T.000").to_string(),
        (between + jiff::SignedDuration::from_hours(2)).strftime("%FT%T.000+02:00").to_string(),
    );
    let some = format!("{name}:0,1");
    for flags in [
        &["--topic", name, "--to-earliest"][..],
        &["--all-topics", "--to-latest"],
        &["--topic", name, "--topic", &other, "--to-current"],
        &["--topic", name, "--to-offset", "8"],
        &["--topic", &some, "--to-offset", "99"],
        &["--topic", &some, "--shift-by", "-9"],
        &["--all-topics", "--shift-by", "5"],
        &["--topic", name, "--to-datetime", &bare],
        &["--topic", name, "--to-datetime", &zoned],
        &["--topic", name, "--by-duration", "PT4H30M"],
        &["--from-file", &file],
        &["--from-file", &wide_file],
    ] {
        let flags = [&["--reset-offsets", "--dry-run", "--group", name], flags].concat();
        let theirs =
            first_columns(&kafka.tool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", &flags), name);
        let ours = shell.run(&flags);
        assert!(!theirs.is_empty(), "{flags:?}");
        assert_eq!(first_columns(&String::from_utf8_lossy(&ours.stdout), name), theirs, "{flags:?}: {}", said(&ours));
        assert_eq!(said(&ours).contains("taken as UTC"), flags.contains(&&*bare), "{flags:?}");
    }
    assert_eq!(scene.commits(), [Some(12), Some(3), None]);
}

fn moves_only_what_is_chosen_and_undoes_it(version: &'static str) {
    let scene = Scene::on(shared(version), &[20, 20, 20]);
    let (shell, name) = (Shell::new(&scene), scene.name.as_str());
    scene.kafka.delete_records(name, 0, 5);
    scene.kafka.commit_with_metadata(name, name, &[(0, 12), (1, 12)], "checkpoint 7");
    let first = format!("{name}:0");
    for (aim, expected) in [
        (&["--to-earliest"][..], json!({"to": 5, "replayed": 7, "skipped": 0, "clamped_from": null})),
        (&["--to-offset", "8"], json!({"to": 8, "replayed": 4})),
        (&["--to-offset", "99"], json!({"to": 20, "skipped": 8, "clamped_from": 99})),
    ] {
        assert_has(&shell.plan(&[&["--topic", &first], aim].concat()), &json!({"moves": [expected]}));
    }

    let change = shell.run(&["--group", name, "--topic", &format!("{name}:0,2"), "--to-latest", "--execute"]);
    assert_eq!(scene.commits(), [Some(20), Some(12), Some(20)], "{}", said(&change));
    shell.undo(&change);
    assert_eq!(scene.commits(), [Some(12), Some(12), None]);

    let deletion = shell.run(&["--group", name, "--delete-group", "--execute"]);
    assert!(!scene.kafka.group_names().contains(&scene.name), "{}", said(&deletion));
    shell.undo(&deletion);
    let kept = json!({"from": 12, "from_metadata": "checkpoint 7"});
    assert_has(&shell.plan(&["--all-topics", "--to-current"]), &json!({"moves": [kept, kept]}));
}

#[test]
fn changes_and_undoes_on_the_newest_kafka() {
    moves_only_what_is_chosen_and_undoes_it(NEWEST);
}

#[test]
fn changes_and_undoes_on_kafka_3() {
    moves_only_what_is_chosen_and_undoes_it(PREVIOUS);
}

#[test]
fn changes_and_undoes_on_kafka_2() {
    moves_only_what_is_chosen_and_undoes_it(OLDEST);
}

#[test]
fn what_would_be_a_mistake_is_refused() {
    let scene = Scene::new(&[20, 20]);
    let (shell, name, typo) = (Shell::new(&scene), scene.name.as_str(), scene.named("ordres"));
    let member = scene.member_at(2, &[]);
    shell.refuses(&["--group", name, "--all-topics", "--to-earliest"], "has no commits; name a topic");
    member.commit(name, &[(0, 10)]);
    shell.refuses(
        &["--group", name, "--topic", name, "--to-earliest", "--execute"],
        "1 live member (app-1 on 127.0.0.1); stop it first",
    );
    drop(member);
    std::fs::write(shell.folder.path("taken"), "notes").unwrap();
    let closed = format!("cluster = [{{ name = 'prod', brokers = '{}', read_only = true }}]", scene.kafka.address);
    std::fs::write(shell.folder.path("closed.toml"), closed).unwrap();
    for (flags, cause) in [
        (&["--group", &typo, "--topic", name, "--to-earliest"][..], "there is no such group"),
        (&["--group", name, "--topic", &typo, "--to-earliest"], "there is no topic"),
        (&["--group", name, "--topic", &format!("{name}:2"), "--to-earliest"], "has no partition 2"),
        (&["--group", name, "--topic", name, "--shift-by", "1"], "has no commit to move from"),
        (&["--group", name, "--topic", name, "--skip-record"], "name the one partition"),
        (&["--group", name, "--to-earliest"], "give --topic or --all-topics"),
        (&["--group", name, "--all-topics", "--to-earliest", "--to-latest"], "cannot be used with"),
        (&["--group", name, "--all-topics", "--to-earliest", "--undo-file", "taken"], "nothing was changed"),
        (&["--group", name, "--topic", &format!("{name}:0,9"), "--delete-offsets"], "no offset of the group"),
        (&["--group", name, "--all-topics", "--to-earliest", "--config", "closed.toml"], "cluster `prod` is read-only"),
        (&["--undo", "taken"], "is not an undo file"),
    ] {
        shell.refuses(&[flags, &["--execute"]].concat(), cause);
    }
    assert_eq!(scene.commits(), [Some(10), None]);
    assert!(!scene.kafka.group_names().contains(&typo));
}

#[test]
fn an_export_reads_back_also_after_a_spreadsheet() {
    let scene = Scene::new(&[20, 20]);
    let (shell, name) = (Shell::new(&scene), scene.name.as_str());
    scene.commit(&[(0, 4), (1, 9)]);
    let exported =
        String::from_utf8(shell.run(&["--group", name, "--all-topics", "--to-current", "--export"]).stdout).unwrap();
    assert_eq!(exported, format!("{name},0,4\n{name},1,9\n"));
    let saved =
        format!("\u{feff}Topic;Partition;Offset\r\n{};;\r\n", exported.replace(',', ";").replace('\n', "\r\n\r\n"));
    for bytes in [saved.clone().into_bytes(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(shell.folder.path("a.csv"), bytes).unwrap();
        assert_has(&shell.plan(&["--from-file", "a.csv"]), &json!({"moves": [{"to": 4}, {"to": 9}]}));
    }
    std::fs::write(shell.folder.path("a.csv"), format!("{exported}\n{name},5,1")).unwrap();
    shell.refuses(&["--group", name, "--from-file", "a.csv"], "line 4:");
}

#[test]
fn a_skip_passes_the_record_itself_and_not_the_marker_before_it() {
    let scene = Scene::new(&[0]);
    let (shell, writer) = (Shell::new(&scene), scene.kafka.transactional_writer());
    for _ in 0..2 {
        writer.begin().produce(&scene.name, 0, 3);
        writer.commit();
    }
    tidemark_testkit::eventually(|| scene.kafka.edges(&scene.name, 0).1, |end| *end == 8);
    scene.commit(&[(0, 3)]);
    let plan = shell.plan(&["--all-topics", "--skip-record", "--execute"]);
    assert!(plan["command"].as_str().unwrap().ends_with("--partition 0 --offset 4 --max-messages 1"), "{plan}");
    assert_eq!(scene.commits(), [Some(5)]);
    scene.commit(&[(0, 7)]);
    shell.refuses(&["--group", &scene.name, "--all-topics", "--skip-record"], "has no unread record to skip");
}
