//! Writes a command's output: results to standard output, notices and progress to standard error.

mod table;

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::style::TemplateError;
use indicatif::{ProgressBar, ProgressStyle};

pub use self::table::{styled_table, table};

/// Prints a line to standard error, so that the line stays out of a pipe.
pub fn print_notice(text: impl Display) {
    writeln!(io::stderr(), "{text}").ok();
}

/// Prints a line to standard output. A reader that closes the pipe early, as `head` does, is not an error.
pub fn print(text: impl Display) -> io::Result<()> {
    print_if_open(text).map(drop)
}

/// Prints a line to standard output. Returns false if the reader has closed the pipe.
pub fn print_if_open(text: impl Display) -> io::Result<bool> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// The bar is drawn only when standard error is a terminal.
pub fn progress_bar(unit: &str) -> Result<ProgressBar, TemplateError> {
    let template = format!("{{wide_bar}} {{human_pos}} of {{human_len}} {unit}, {{eta}} left");
    Ok(ProgressBar::no_length().with_style(ProgressStyle::with_template(&template)?))
}
