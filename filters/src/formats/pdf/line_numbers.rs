//! The numbers in the margin of a pleading or a transcript, which would break each phrase that wraps.

/// Fewer lines in a row that count upwards are a list.
const LEAST_NUMBERED_LINES: usize = 5;

fn split_number(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.split_once(' ').unwrap_or((line, ""));
    Some((number.parse().ok()?, rest))
}

/// The page's text, with its line numbers last.
pub(super) fn set_aside(page: &str) -> String {
    let lines: Vec<_> = page
        .lines()
        .map(|line| (line, split_number(line)))
        .collect();
    let mut text = String::with_capacity(page.len());
    let mut numbers = String::new();
    let runs = lines.chunk_by(|(_, this), (_, next)| {
        this.zip(*next)
            .is_some_and(|((this, _), (next, _))| next.checked_sub(this) == Some(1))
    });
    for run in runs {
        for (line, numbered) in run {
            match numbered {
                Some((number, rest)) if run.len() >= LEAST_NUMBERED_LINES => {
                    numbers += &format!("{number} ");
                    text.extend([rest, "\n"]);
                }
                _ => text.extend([line, "\n"]),
            }
        }
    }
    text + &numbers
}
