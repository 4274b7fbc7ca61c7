use quick_xml::{Reader, XmlVersion, escape::unescape, events::Event};

use super::{outcome::Outcome, sink::Sink};

/// What an element means for the text around it.
#[derive(PartialEq, Eq)]
pub(super) enum Element {
    /// Words run on through it.
    Inline,
    Space,
    Block,
    /// A block whose attributes are text too.
    Record,
    /// Nothing inside it is text.
    Hidden,
}

/// XML that is not well formed is still text.
pub(super) fn read_file(xml: &str, sink: &mut Sink<'_>) -> Outcome {
    sink.line(text_of(xml, |_| Element::Record).as_deref().unwrap_or(xml))
}

pub(super) fn text_of(
    xml: &str,
    element: impl Fn(&str) -> Element,
) -> Result<String, quick_xml::Error> {
    let mut reader = Reader::from_str(xml);
    let mut text = String::new();
    loop {
        let event = reader.read_event()?;
        let kind = match &event {
            Event::Start(tag) | Event::Empty(tag) => element(tag.local_name().as_ref()),
            Event::End(tag) => element(tag.local_name().as_ref()),
            _ => Element::Inline,
        };
        match kind {
            Element::Inline | Element::Hidden => {}
            Element::Space => text.push(' '),
            Element::Block | Element::Record => {
                if !text.ends_with('\n') {
                    text.push('\n');
                }
            }
        }
        match event {
            Event::Start(tag) if kind == Element::Hidden => {
                reader.read_to_end(tag.name())?;
            }
            Event::Start(tag) | Event::Empty(tag) if kind == Element::Record => {
                for attribute in tag
                    .attributes()
                    .flatten()
                    .filter(|attribute| attribute.key.as_namespace_binding().is_none())
                {
                    text.extend([&attribute.normalized_value(XmlVersion::Implicit1_0)?, "\n"]);
                }
            }
            Event::Text(part) => text.push_str(&part.xml10_content()),
            Event::CData(part) => text.push_str(&part.xml10_content()),
            Event::GeneralRef(name) => {
                let entity = format!("&{};", name.xml10_content());
                text.push_str(&unescape(&entity).unwrap_or(" ".into()));
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}
