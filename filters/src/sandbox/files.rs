//! Landlock: which files may be opened, and which processes signalled.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, LandlockStatus, RestrictionStatus, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

/// The first that keeps signals inside the sandbox. An older kernel enforces as much as it knows.
const VERSION: ABI = ABI::V6;

/// The error says what is left open.
pub(super) fn restrict(readable: &[PathBuf], scratch: &Path) -> Result<(), String> {
    const OPEN: &str = "filters can reach the data folder and all else that the server's user can";
    match apply(readable, scratch).map(|status| status.landlock) {
        Ok(LandlockStatus::Available { effective_abi, .. }) if effective_abi >= VERSION => Ok(()),
        Ok(LandlockStatus::Available { .. }) => Err(
            "filters can signal the user's other processes, which Landlock prevents only from Linux 6.12"
                .to_owned(),
        ),
        Ok(_) => Err(format!(
            "{OPEN}, since Landlock is missing; it needs Linux 5.13 or later, with `landlock` in its `lsm=` list"
        )),
        Err(cause) => Err(format!("{OPEN}, since Landlock failed: {cause}")),
    }
}

fn apply(readable: &[PathBuf], scratch: &Path) -> Result<RestrictionStatus, RulesetError> {
    let writable = [scratch, Path::new("/dev/null")];
    Ruleset::default()
        .handle_access(AccessFs::from_all(VERSION))?
        .scope(Scope::from_all(VERSION))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(VERSION)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(VERSION)))?
        .restrict_self()
}
