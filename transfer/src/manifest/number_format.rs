//! The number formats by which a workbook shows a whole number as an ID: `000000`, or `"CLM-"0000\-00`.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// A digit, or a zero if the number has run out of them.
    Padded,
    /// A digit, or nothing.
    Optional,
    Literal(char),
}

pub(super) struct IdFormat(Vec<Part>);

impl IdFormat {
    /// `None` for a format of amounts, dates or anything else.
    pub fn parse(code: &str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut characters = code.chars();
        while let Some(character) = characters.next() {
            match character {
                '0' => parts.push(Part::Padded),
                '#' => parts.push(Part::Optional),
                '"' => parts.extend(
                    characters
                        .by_ref()
                        .take_while(|c| *c != '"')
                        .map(Part::Literal),
                ),
                '\\' => parts.push(Part::Literal(characters.next()?)),
                '-' | ' ' | '(' | ')' => parts.push(Part::Literal(character)),
                // What follows is for negative numbers.
                ';' => break,
                _ => return None,
            }
        }
        // One zero is any whole number, such as a weight with its unit.
        let padded = parts.iter().filter(|part| **part == Part::Padded).count();
        (padded > 1).then_some(Self(parts))
    }

    /// `digits` is a whole number with no sign. The first place takes those that the others leave.
    pub fn show(&self, digits: &str) -> String {
        let first_place = self
            .0
            .iter()
            .position(|part| !matches!(part, Part::Literal(_)));
        let mut digits = digits.chars().rev();
        let mut reversed = Vec::new();
        for (position, part) in self.0.iter().enumerate().rev() {
            match part {
                Part::Padded => reversed.push(digits.next().unwrap_or('0')),
                Part::Optional => reversed.extend(digits.next()),
                Part::Literal(character) => reversed.push(*character),
            }
            if Some(position) == first_place {
                reversed.extend(digits.by_ref());
            }
        }
        reversed.into_iter().rev().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_shown_as_its_format_pads_and_divides_it() {
        let show = |code, digits| IdFormat::parse(code).map(|format| format.show(digits));
        assert_eq!(show("000000", "4217").unwrap(), "004217");
        assert_eq!(show("000", "4217").unwrap(), "4217");
        assert_eq!(show(r#""CLM-"0000\-00"#, "17").unwrap(), "CLM-0000-17");
        assert_eq!(show(r#""A"00-00;@"#, "123456").unwrap(), "A1234-56");
        for amount in [
            "General",
            "0",
            r#"0" kg""#,
            "0.00",
            "#,##0",
            "00%",
            "yyyy-mm-dd",
            "0.00E+00",
        ] {
            assert_eq!(show(amount, "4217"), None, "{amount}");
        }
    }
}
