//! Other forms of a word, grouped numbers and addresses.

use super::*;

#[test]
fn a_word_finds_its_other_forms_unless_it_is_in_quotes() {
    check(
        &english(),
        &with_text("Two invoices for the damaged window", &[]),
        &[
            "invoice",
            "invoicing",
            "windows",
            "damage",
            "\"invoices\"",
            "estimates",
            "*dow",
            "*voi*",
        ],
        &[
            "\"invoice\"",
            "\"windows\"",
            "-invoice",
            "wind",
            "*voi",
            "\"damage window\"",
        ],
    );
    let houses = with_text("Die Häuser, les fenêtres réparées", &[]);
    check(
        &dialect("UTC", &["de", "fr"]),
        &houses,
        &["Haus", "Haeuser", "réparer", "fenetre"],
        &["Maus"],
    );
    check(
        &dialect("UTC", &[]),
        &houses,
        &["hauser"],
        &["Haus", "fenetre"],
    );
}

#[test]
fn ue_stands_for_an_umlaut_and_for_nothing_else() {
    check(
        &english(),
        &with_text("Schlüter, Büro Koehler, Søren, a pot", &[]),
        &["Schlueter", "schluter", "buero", "Köhler", "Soeren"],
        &["poet", "Kohler", "\"Schlueter\""],
    );
}

#[test]
fn a_number_is_found_however_either_side_groups_it() {
    let kinds: [&[&str]; 7] = [
        &[
            "12480.50",
            "12,480.50",
            "12.480,50",
            "12 480,50",
            "12'480.5",
            "$12480,5",
            "١٢٬٤٨٠٫٥٠",
        ],
        &[
            "1234567",
            "1,234,567",
            "1.234.567",
            "12,34,567",
            "1 234 567",
        ],
        &[
            "DE00123456789012345678",
            "DE00 1234 5678 9012 3456 78",
            "de00-1234-5678-9012-3456-78",
        ],
        &["GB29NWBK60161331926819", "GB29 NWBK 6016 1331 9268 19"],
        &[
            "5559876543",
            "(555) 987-6543",
            "555.987.6543",
            "555 987 6543",
            "555/9876543",
        ],
        &["0123456789", "01.23.45.67.89", "01 23 45 67 89"],
        &["CLM20240009", "CLM-2024-0009"],
    ];
    for (number, spellings) in kinds.iter().enumerate() {
        let others = kinds
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != number);
        let others: Vec<_> = others
            .flat_map(|(_, spellings)| spellings.iter().copied())
            .collect();
        for written in *spellings {
            let document = with_text(&format!("Of 3, pay {written}, by 5 May."), &[]);
            check(&english(), &document, spellings, &others);
            let quoted: Vec<_> = spellings.iter().map(|it| format!("\"{it}\"")).collect();
            check(
                &english(),
                &document,
                &Vec::from_iter(quoted.iter().map(String::as_str)),
                &[],
            );
        }
    }
}

#[test]
fn numbers_that_only_share_their_digits_stay_apart() {
    check(
        &english(),
        &with_text(
            "Pages 10-15, 1234.56 and 7,250.00 9,100.25; section 3.10, POL-2024-0007 in CLM. +1 555 987 6543",
            &[],
        ),
        &[
            "7250",
            "7250.00",
            "9100.25",
            "1,234.56",
            "555-987-6543",
            "15559876543",
        ],
        &[
            "1015",
            "123456",
            "725000",
            "72.50",
            "7250.50",
            "3.1",
            "CLM-2024-0007",
            "9100.00",
        ],
    );
}

#[test]
fn a_number_is_found_with_or_without_what_people_leave_out() {
    let pairs: [(&str, &[&str], &[&str]); 7] = [
        (
            "1.500,- EUR and 2500, not 3500.75 or 4,500.75",
            &["1500.00", "2,500.00"],
            &["3500.00", "4500.00"],
        ),
        (
            "(555) 987-6543",
            &["+1 555 987 6543", "+15559876543", "1-555-987-6543"],
            &["+1 555 987 6544"],
        ),
        ("+49 (0)30 9876543", &["+49309876543", "030 9876543"], &[]),
        ("+44 161 496 0000", &["0161 496 0000"], &[]),
        (
            "0171 2345678 / 0221 998877",
            &["01712345678", "0221998877", "+49 221 998877"],
            &[],
        ),
        (
            "FR14 2004 1010 0505 0001 3M02 606",
            &["FR1420041010050500013M02606"],
            &[],
        ),
        ("4111 1111 1111 1111 12/26", &["4111111111111111"], &[]),
    ];
    for (text, found_by, missed_by) in pairs {
        check(&english(), &with_text(text, &[]), found_by, missed_by);
    }
}

#[test]
fn mail_matches_by_word_and_by_domain_but_attributes_compare_whole() {
    let fields = [
        ("subject", "RE: Broken windows at the depot"),
        ("from", "Jörg Müller"),
        ("from", "ann.lee@mail.survey.example"),
    ];
    check(
        &english(),
        &with_text("", &fields),
        &[
            "@subject:depot",
            "@subject:window",
            "@subject:\"broken windows\"",
            "@subject:dep*",
            "@from:mueller",
            "@from:lee",
            "@from:ann.lee",
            "@from:*@mail.survey.example",
            "@from:@mail.survey.example",
            "@from:survey.example",
            "@from:*.survey.example",
            "@from:Ann.Lee@mail.survey.example",
        ],
        &[
            "@subject:\"window\"",
            "@subject:lee",
            "@to:lee",
            "@from:*@survey.example",
            "@from:vey.example",
            "@from:lee.ann@mail.survey.example",
            "name:roof",
        ],
    );
}
