//! Runs the file readers, and checks what they give.

use std::{
    backtrace::Backtrace,
    panic::{self, PanicHookInfo},
    sync::LazyLock,
};

use casestore_filters::{Settings, Status, fuzzing};

const TEXT_MB: u32 = 1;

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings::default();
    settings.max_file_mb = 4;
    settings.max_text_mb = TEXT_MB;
    settings
});

/// A worker catches a panic in another project's parser, and reports the file as unreadable. So only ours end the run.
pub fn allow_foreign_panics() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if is_ours(panic) {
            abort(panic);
        }
    }));
}

fn is_ours(panic: &PanicHookInfo<'_>) -> bool {
    let file = panic.location().map_or("", |location| location.file());
    if !file.starts_with("/rustc/") {
        // Cargo gives a relative path only to the workspace's files.
        return !file.starts_with('/');
    }
    // It is in the standard library, so the first caller outside that decides.
    let backtrace = Backtrace::force_capture().to_string();
    let frames = backtrace.replace("\n             at ", " at ");
    let caller = frames
        .lines()
        .skip_while(|frame| !frame.contains("core::panicking"))
        .find(|frame| !is_standard(frame));
    // Only the workspace is compiled with line numbers, though other crates' generic code is inlined there.
    caller.is_none_or(|frame| frame.contains(" at ") && !frame.contains("/registry/"))
}

fn is_standard(frame: &str) -> bool {
    let marks = [
        " at /rustc/",
        ": std::",
        ": core::",
        ": alloc::",
        ": <core::",
        ": <alloc::",
    ];
    marks.iter().any(|mark| frame.contains(mark))
}

/// Reads a file for its text and, if it is an email, to be shown.
pub fn read(name: &str, bytes: &[u8]) {
    let extraction = fuzzing::extract(name, bytes, &SETTINGS);
    let text = &extraction.text;
    assert!(text.len() <= (TEXT_MB as usize) << 20);
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    assert!(extraction.page_ends.is_sorted());
    for end in &extraction.page_ends {
        assert!(text.is_char_boundary(*end));
    }
    for (_, value) in &extraction.fields {
        assert!(!value.is_empty() && !value.contains(char::is_control));
    }
    match &extraction.reason {
        Some(reason) => assert!(!reason.is_empty(), "{:?}", extraction.status),
        None => assert_eq!(extraction.status, Status::Done),
    }

    if let Some(message) = fuzzing::open_message(name, bytes, &SETTINGS) {
        for attachment in message.attachments {
            let is_unfit = |c: char| c.is_control() || c == '/' || c == '\\';
            assert!(!attachment.name.is_empty() && !attachment.name.contains(is_unfit));
        }
    }
}
