//! A message's headers, which are both text and the fields `@from`, `@to`, `@subject` and `@date`.

use crate::formats::{outcome::Outcome, sink::Sink};

pub(super) fn subject(subject: &str, sink: &mut Sink<'_>) -> Outcome {
    sink.field("subject", subject)?;
    sink.line(subject)
}

/// A name and an address are each a value of the field, so that either finds the message.
pub(super) fn correspondent(
    field: &str,
    name: &str,
    address: &str,
    sink: &mut Sink<'_>,
) -> Outcome {
    sink.field(field, name)?;
    sink.field(field, address)?;
    sink.line(&format!("{name} {address}"))
}
