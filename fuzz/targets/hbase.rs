//! HBase's replies, and the rows and decisions that are stored there.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    casestore_storage::fuzzing::reply(input);
    casestore_storage::rows::fuzzing::row(input);
});
