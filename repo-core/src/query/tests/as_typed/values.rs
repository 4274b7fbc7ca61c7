//! Amounts and dates.

use super::*;

#[test]
fn amounts_and_fields_are_understood_as_people_write_them() {
    check(
        &english(),
        &document(r#"{"amount":1250.5,"type":"invoice","insured":"May","year":2024}"#),
        &[
            "amount:>1,000",
            "amount:>$1000",
            "amount:>1000€",
            "amount:>1 000",
            "amount:<=1.250,50",
            "amount:1,250.50",
            "amount:1250,5",
            "amount > 1000",
            "amount>1000",
            "amount: >= 1000 EUR",
            "amount:1,000..2,000",
            "amount:1000 .. 2000",
            "amount:[1000 TO *]",
            "amount:>١٠٠٠",
            "amount = 1250.5",
            "amount != 5",
            "type: invoice",
            "type : invoice",
            "type=invoice",
            "type: (memo OR invoice)",
            "-type: memo",
            "insured:May 2024",
            "year:2024",
            "size:> 10 KB",
            "amount:>100 - roof",
            "@kind:pdf",
            "folder:repairs/",
            "folder:repairs/roof/",
            "case:>100",
            "amount:>100 <2000",
            "amount:1000 to 2000",
            "amount:$1,000 - $2,000",
            "amount:1 250,50",
            "amount:<1.5 million",
            "amount:>1000 euros",
            "amount:>1250,-",
            "amount:>1.125",
            "amount:=1250.5",
        ],
        &[
            "amount:>2,000",
            "amount:>$2000",
            "amount > 2000",
            "amount:<1 000",
            "type: memo",
            "type != invoice",
            "folder:repairs",
            "folder:rep/",
            "amount:>100 AND <1000",
            "amount:>1 Mio",
            "type:=invoice",
        ],
    );
}

#[test]
fn dates_are_understood_as_people_write_them() {
    check(
        &english(),
        &document(r#"{"loss_date":"2024-03-26","Date Paid":"2024-04-02"}"#),
        &[
            "loss_date:>03/25/2024",
            "loss_date:26.03.2024",
            "loss_date:2024",
            "loss_date:2023..2024",
            "loss_date:2024-3",
            "loss_date:03/2024",
            "loss_date:2024-Q1",
            "loss_date:March 2024",
            "loss_date:26 March 2024 roof",
            "loss_date:\"Mar 26, 2024\"",
            "loss_date >= 26 Mar 2024",
            "loss_date:today",
            "\"Loss date\":2024-03",
            "\"date paid\":2024-04",
            "created_at:2024-3-1..2024-3-31",
            "created_at:1 March 2024..31 March 2024",
            "created_at:2024/03/11 09:30",
            "loss_date:03/03/2024..2025",
        ],
        &[
            "loss_date:>03/26/2024",
            "loss_date:2023",
            "loss_date:>2024",
            "loss_date:yesterday",
            "loss_date:2024-Q2",
            "\"Loss date\":2024-04",
        ],
    );
}

#[test]
fn days_are_the_askers_but_a_written_date_stays_as_it_was_written() {
    let attributes =
        r#"{"at":"2024-06-01T03:00:00Z","day":"2024-06-01","sent":"2024-05-31T18:30:00-07:00"}"#;
    let document = document(attributes);
    check(
        &dialect("America/Los_Angeles", &[]),
        &document,
        &[
            "at:2024-05",
            "day:2024-06",
            "day:>=2024-06-01",
            "sent:2024-05-31",
            "created_at:2024-03-11T02:30:00",
            "created_at:2024-03-11T09:30:00Z",
        ],
        &["at:2024-06", "day:2024-05", "sent:2024-06-01"],
    );
    check(
        &dialect("Pacific/Honolulu", &[]),
        &document,
        &["created_at:2024-03-10", "created_at:<2024-03-11"],
        &["created_at:2024-03-11"],
    );
    check(
        &english(),
        &document,
        &["at:2024-06-01", "sent:2024-05-31", "sent:2024-06-01"],
        &["at:2024-05-31"],
    );
}
