//! The files that programs need in order to run.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{External, programs};

const SYSTEM: [&str; 27] = [
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/local/libexec",
    "/usr/local/share",
    "/nix/store",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/var/cache/fontconfig",
    "/var/lib/ghostscript",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
];

const LIBREOFFICE_SETTINGS: [&str; 3] = [
    "/etc/libreoffice",
    "/var/lib/libreoffice",
    "/var/spool/libreoffice",
];

/// What a program in some other `PREFIX/bin` needs of that prefix.
const BESIDE_A_PROGRAM: [&str; 6] = [
    "lib",
    "lib64",
    "etc/fonts",
    "share/fonts",
    "share/poppler",
    "share/tessdata",
];

/// The first argument of these is the filter itself.
const INTERPRETERS: [&str; 7] = ["sh", "bash", "dash", "python", "perl", "ruby", "node"];

pub(super) fn by_built_in_filters() -> Vec<PathBuf> {
    let mut paths = Vec::from(SYSTEM.map(PathBuf::from));
    paths.extend(std::env::var_os("TESSDATA_PREFIX").map(PathBuf::from));
    for program in programs::ALL.iter().chain(&programs::FOR_PAGES) {
        paths.extend(of_program(program.name));
    }
    paths
}

pub(super) fn by_converters() -> Vec<PathBuf> {
    let mut paths = by_built_in_filters();
    paths.extend(LIBREOFFICE_SETTINGS.map(PathBuf::from));
    // Its launcher lies in the folder `program` of its installation.
    let launcher =
        programs::find(programs::LIBREOFFICE.name).and_then(|path| path.canonicalize().ok());
    let folder = launcher
        .as_deref()
        .and_then(Path::parent)
        .filter(|folder| folder.ends_with("program"));
    paths.extend(folder.and_then(Path::parent).map(Path::to_owned));
    paths
}

pub(super) fn by_external(filter: &External) -> Vec<PathBuf> {
    let mut paths = by_built_in_filters();
    paths.extend(filter.readable.iter().cloned());
    if let Some(program) = filter.command.first() {
        paths.extend(of_program(program));
    }
    if let [program, script, ..] = filter.command.as_slice()
        && is_interpreter(program)
        && Path::new(script).is_file()
    {
        paths.push(script.into());
    }
    paths
}

fn is_interpreter(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    INTERPRETERS.contains(&name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()))
}

fn of_program(name: &str) -> Vec<PathBuf> {
    let Some(program) = programs::find(name).and_then(|path| path.canonicalize().ok()) else {
        return Vec::new();
    };
    let folder = program.parent().filter(|folder| folder.ends_with("bin"));
    let mut paths = Vec::new();
    if let Some(prefix) = folder.and_then(Path::parent) {
        paths.extend(BESIDE_A_PROGRAM.map(|part| prefix.join(part)));
    }
    paths.push(program);
    paths
}

/// Landlock can only allow, so a folder that holds something private gives way to its other entries.
pub(super) fn without(paths: Vec<PathBuf>, private: &[PathBuf]) -> Vec<PathBuf> {
    let resolve = |path: &PathBuf| path.canonicalize().ok();
    let private: Vec<_> = private.iter().filter_map(resolve).collect();
    let mut waiting: Vec<_> = paths.iter().filter_map(resolve).collect();
    let mut allowed = Vec::new();
    while let Some(path) = waiting.pop() {
        if private.contains(&path) {
            continue;
        }
        if !private.iter().any(|private| private.starts_with(&path)) {
            allowed.push(path);
            continue;
        }
        for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
            // A link's target is allowed, or not, where it lies.
            if !entry.path().is_symlink() {
                waiting.push(entry.path());
            }
        }
    }
    allowed
}
