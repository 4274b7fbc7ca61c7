//! A list of groups as people type it.

/// Lines, commas and semicolons all part names. A line in quotes is one name, and so is a directory's `cn=…,ou=…`.
pub(crate) fn parse(text: &str) -> Vec<String> {
    let mut groups = Vec::new();
    for line in text.lines().map(str::trim) {
        let quoted = line
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        match quoted.filter(|name| !name.contains("\",")) {
            Some(name) => groups.push(name),
            None if line.contains('=') => groups.push(line),
            None => groups.extend(
                line.split([',', ';'])
                    .map(|name| name.trim().trim_matches('"')),
            ),
        }
    }
    groups.retain(|name| !name.is_empty());
    groups.into_iter().map(str::to_owned).collect()
}

/// The text that [`parse`] reads as these groups.
pub(crate) fn written(groups: &[String]) -> String {
    let line = |name: &String| match parse(name) == [name.as_str()] {
        true => name.clone(),
        false => format!("\"{name}\""),
    };
    groups.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_part_groups_unless_they_belong_to_a_name() {
        for text in [
            "claims, legal",
            "claims\r\n\r\n legal ",
            "claims;legal,",
            "\"claims\", \"legal\"",
        ] {
            assert_eq!(parse(text), ["claims", "legal"], "{text:?}");
        }
        let awkward = ["cn=legal,ou=teams", "Fraud, North", "\"special\""].map(str::to_owned);
        assert_eq!(parse(&written(&awkward)), awkward);
    }
}
