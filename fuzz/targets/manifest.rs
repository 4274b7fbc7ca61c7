//! Manifests: CSV, Concordance DAT, JSON Lines and XLSX.
//!
//! The bits of an input's first byte choose the import's options. If the lowest is set, the rest are a workbook's parts.

#![no_main]

use std::{env, fs, path::PathBuf, process, sync::LazyLock};

use casestore_fuzz::containers;
use casestore_transfer::{DateOrder, Decimal, Import, fuzzing};

/// In a folder of its own, which is the import's root.
static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = env::temp_dir().join(format!("casestore-fuzz-{}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("a.txt"), "roof").unwrap();
    folder.join("manifest")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((options, rest)) = input.split_first() else {
        return;
    };
    let has = |bit: u8| options >> bit & 1 == 1;
    let file = match has(0) {
        true => containers::zip(rest).unwrap_or_default(),
        false => rest.to_vec(),
    };
    fs::write(&*PATH, file).unwrap();

    let mut import = Import::new(&*PATH);
    import.cases = has(1);
    import.governance = has(2);
    import.case = has(3).then(|| "CLM-1".parse().unwrap());
    import.manifest.decimal = has(4).then_some(Decimal::Comma);
    import.manifest.date_order = has(5).then_some(DateOrder::DayFirst);
    import.text_file = has(6).then(|| "text".to_owned());
    import.strip_prefix = has(7).then(|| r"D:\Export".to_owned());
    fuzzing::manifest(import);
});
