//! The small parsers of one value each. Every input goes to all of them.

#![no_main]

// The server's are compiled in from their files, since the server itself takes minutes to build.
#[allow(dead_code)]
#[path = "../../server/src/web/forms/values.rs"]
mod form_values;
#[path = "../../server/src/web/forms/groups.rs"]
mod groups;
#[allow(dead_code)]
#[path = "../../server/src/web/render/link.rs"]
mod link;
#[allow(dead_code)]
#[path = "../../server/src/web/forms/posted.rs"]
mod posted;

use std::{fmt::Display, str::FromStr, sync::LazyLock};

use casestore_core::{
    Action, CaseId, CaseIds, DocumentId, Role, Scalar, VersionLabel, cursor, fuzzing, moment,
    query::{ColumnValue, Moment, natural_key},
    written::{dates, numbers},
};
use jiff::{Timestamp, tz::TimeZone};

use self::{link::Link, posted::PostedForm};

const NOW: Timestamp = Timestamp::constant(1_711_848_600, 0);
static ZONE: LazyLock<TimeZone> = LazyLock::new(|| moment::time_zone("America/Santiago").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    date(text);
    number(text);
    ids(text);
    cursors(text);
    form(text);
    fuzzing::period(text, NOW);
    fuzzing::checkpoint(text);
    fuzzing::names(text);
    casestore_intake::fuzzing::mailbox(text);
    casestore_intake::fuzzing::subject(text);
    casestore_pages::fuzzing::ranges(text);
    casestore_transfer::fuzzing::cell(text);
});

fn date(text: &str) {
    for date in dates::readings(text).into_iter().flatten() {
        if let Some(start) = date.timestamp(&ZONE) {
            assert!(start <= date.end(&ZONE));
        }
        if let Some(iso) = date.iso(Some(&ZONE)) {
            assert!(Moment::parse(&iso).is_some(), "{iso}");
        }
    }
    if let Ok(first) = moment::first(text, NOW) {
        assert!(first <= moment::last(text, NOW).unwrap());
        assert_eq!(moment::first(&first.to_string(), NOW).unwrap(), first);
    }
    Moment::parse(text);
}

fn number(text: &str) {
    for number in numbers::readings(text).0.into_iter().flatten() {
        assert!(Scalar::typed(&number).is_number(), "{number}");
    }
    ColumnValue::parse(text);
    natural_key(text);
}

fn ids(text: &str) {
    round_trip::<CaseId>(text);
    round_trip::<DocumentId>(text);
    round_trip::<VersionLabel>(text);
    round_trip::<Role>(text);
    round_trip::<Action>(text);
    if let Ok(case) = text.parse() {
        assert!(!CaseIds::IgnoreCase.key(&case).as_str().is_empty());
    }
}

fn round_trip<T: FromStr + Display + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        let written = value.to_string();
        assert!(written.parse().ok() == Some(value), "{written:?}");
    }
}

fn cursors(text: &str) {
    let _ = cursor::decode::<String>("scope", Some(text));
    let written = cursor::encode("scope", &text).unwrap();
    let read = cursor::decode::<String>("scope", Some(&written)).unwrap();
    assert_eq!(read.as_deref(), Some(text));
    fuzzing::sealed(text);
}

fn form(text: &str) {
    let form = PostedForm::parse(text.as_bytes());
    assert_eq!(
        PostedForm::parse(form.encoded().as_bytes()).fields(),
        form.fields()
    );

    let groups = groups::parse(text);
    assert_eq!(groups::parse(&groups::written(&groups)), groups);

    let _ = form_values::area(text);
    if let Some(value) = form_values::attribute(text, None) {
        form_values::hint("amount", &value);
    }
    if let Some(link) = Link::local(text) {
        let address = link.without("q").to_string();
        assert!(Link::local(&address).is_some(), "{address}");
    }
}
