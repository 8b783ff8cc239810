//! Makes the reference in `docs/settings.md` from the flags and the file's types.

use clap::{Arg, Args, Command};

use super::file::File;
use crate::cli::ServeFlags;

const TABLES: [&str; 8] =
    ["[[cluster]]", "[[group]]", "[[team]]", "[[rule]]", "[[receiver]]", "[alerts]", "[auth]", "[auth.oidc]"];

/// From serde's complaint about a key that the table does not have.
fn keys_of(table: &str) -> Vec<String> {
    let complaint = toml::from_str::<File>(&format!("{table}\nstray = 0")).unwrap_err();
    let (_, expected) = complaint.message().split_once("expected").unwrap();
    expected.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

fn row(flag: &Arg) -> String {
    let key = flag.get_id().to_string();
    let table = ["", "[auth]"].into_iter().find(|table| keys_of(table).contains(&key));
    let value = flag.get_value_names().map_or(String::new(), |names| match flag.is_require_equals_set() {
        true => format!("[={}]", names[0]),
        false => format!(" {}", names[0]),
    });
    let cells = [
        format!("`--{}{value}`", flag.get_long().unwrap()),
        table.map_or(String::new(), |table| format!("`{}`", format!("{table} {key}").trim())),
        flag.get_help().unwrap().to_string(),
    ];
    assert_eq!(flag.get_env().unwrap().to_str(), Some(&*format!("TIDEMARK_{}", key.to_uppercase())));
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

#[test]
fn the_reference_lists_every_flag_and_key() {
    let command = ServeFlags::augment_args(Command::new("tidemark"));
    let flags = || command.get_arguments().filter(|flag| !flag.is_hide_short_help_set());
    let is_listed = |key: &String| {
        flags().any(|flag| flag.get_id() == key.as_str())
            || TABLES.iter().any(|table| table.trim_matches(['[', ']']) == key)
    };
    let line = |place: &str, keys: Vec<String>| format!("| {place} | `{}` |\n", keys.join("`, `"));
    let others = line("At the top", keys_of("").into_iter().filter(|key| !is_listed(key)).collect());
    let reference = format!(
        "| Flag | In the file | Meaning |\n|---|---|---|\n{}\n| Only in the file | Keys |\n|---|---|\n{others}{}",
        String::from_iter(flags().map(row)),
        String::from_iter(TABLES.map(|table| line(&format!("`{table}`"), keys_of(table)))),
    );
    tidemark_testkit::assert_reference("settings.md", &reference);
}
