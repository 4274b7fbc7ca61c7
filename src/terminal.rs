//! Writing text that may come from users to the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
};

use casestore_core::shown;

/// Tells the user something on standard error, apart from the command's results.
pub fn note(text: impl Display) {
    let lines: Vec<_> = text.to_string().lines().map(harmless).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

/// Removes control characters, so that stored text cannot steer the terminal.
pub fn harmless(text: &str) -> String {
    shown::in_true_order(text).replace(char::is_control, " ")
}
