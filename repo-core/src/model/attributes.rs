//! The values of a document's attributes.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _, ser::Error as _};
use serde_json::value::RawValue;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ArrayBuilder, ObjectBuilder, OneOfBuilder, RefOr, Schema, Type},
};

/// A document's attributes, by name.
pub type Attributes = BTreeMap<String, AttributeValue>;

/// Text, a number or a boolean. A number keeps the digits that it was sent with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    kind: Kind,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Text,
    Number,
    Boolean,
}

impl Scalar {
    /// A text value, even if it looks like a number or a boolean.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            kind: Kind::Text,
            text: text.into(),
        }
    }

    /// Reads what a person typed: a plain JSON number or boolean is one, and the rest is text.
    /// An exponent is not plain, since `12E4` is far more often a reference than a number.
    pub fn typed(text: &str) -> Self {
        match Self::literal(text) {
            Some(scalar) if !(scalar.is_number() && text.contains(['e', 'E'])) => scalar,
            _ => Self::text(text),
        }
    }

    /// A JSON number or boolean, if `text` is exactly one.
    pub(crate) fn literal(text: &str) -> Option<Self> {
        let kind = match text.as_bytes() {
            b"true" | b"false" => Kind::Boolean,
            [b'-' | b'0'..=b'9', ..]
                if serde_json::from_str::<&RawValue>(text).is_ok_and(|raw| raw.get() == text) =>
            {
                Kind::Number
            }
            _ => return None,
        };
        Some(Self {
            kind,
            text: text.to_owned(),
        })
    }

    /// The value as written, without quotes.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it is a JSON number. Text made of digits is not.
    pub fn is_number(&self) -> bool {
        self.kind == Kind::Number
    }

    /// Whether it is text, and so neither a number nor a boolean.
    pub fn is_text(&self) -> bool {
        self.kind == Kind::Text
    }

    /// It keeps the JSON's own allocation where it can, since every record that is read comes through here.
    fn from_json(json: Box<RawValue>) -> serde_json::Result<Self> {
        let mut text = String::from(Box::<str>::from(json));
        let kind = match text.as_bytes().first() {
            Some(b'"') if text.contains('\\') => {
                return serde_json::from_str::<String>(&text).map(Self::text);
            }
            Some(b'"') => {
                text.pop();
                text.remove(0);
                Kind::Text
            }
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'-' | b'0'..=b'9') => Kind::Number,
            _ => {
                return Err(serde::de::Error::custom(
                    "an attribute must be text, a number, a boolean, or a list of those",
                ));
            }
        };
        Ok(Self { kind, text })
    }
}

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.kind {
            Kind::Text => serializer.serialize_str(&self.text),
            Kind::Number | Kind::Boolean => serde_json::from_str::<&RawValue>(&self.text)
                .map_err(S::Error::custom)?
                .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(Box::<RawValue>::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl PartialSchema for Scalar {
    fn schema() -> RefOr<Schema> {
        let types = [Type::String, Type::Number, Type::Boolean];
        ObjectBuilder::new()
            .schema_type(utoipa::openapi::schema::SchemaType::from_iter(types))
            .into()
    }
}

impl ToSchema for Scalar {}

/// One value or a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AttributeValue {
    /// A single value.
    One(Scalar),
    /// A list of values, which may be empty or of mixed types.
    List(Vec<Scalar>),
}

impl AttributeValue {
    /// The values as a slice, whether there is one or a list.
    pub fn scalars(&self) -> &[Scalar] {
        match self {
            Self::One(scalar) => std::slice::from_ref(scalar),
            Self::List(scalars) => scalars,
        }
    }
}

impl From<Scalar> for AttributeValue {
    fn from(scalar: Scalar) -> Self {
        Self::One(scalar)
    }
}

impl<'de> Deserialize<'de> for AttributeValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let json = raw.get();
        let value = if json.starts_with('[') {
            serde_json::from_str(json).map(Self::List)
        } else {
            Scalar::from_json(raw).map(Self::One)
        };
        value.map_err(D::Error::custom)
    }
}

impl fmt::Display for AttributeValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<&str> = self.scalars().iter().map(Scalar::as_str).collect();
        f.write_str(&texts.join(", "))
    }
}

impl PartialSchema for AttributeValue {
    fn schema() -> RefOr<Schema> {
        OneOfBuilder::new()
            .item(Scalar::schema())
            .item(ArrayBuilder::new().items(Scalar::schema()))
            .into()
    }
}

impl ToSchema for AttributeValue {
    fn name() -> Cow<'static, str> {
        "AttributeValue".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_exactly_as_sent() {
        let json =
            r#"{"a":-9999999999999999999,"b":10.00,"c":"000123","d":[1e400,"x",true],"e":[]}"#;
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Attributes>(json).unwrap()).unwrap(),
            json
        );
    }

    #[test]
    fn nested_values_are_refused() {
        for json in [
            r#"{"a":{}}"#,
            r#"{"a":[[1]]}"#,
            r#"{"a":[null]}"#,
            r#"{"a":null}"#,
        ] {
            assert!(
                serde_json::from_str::<Attributes>(json)
                    .unwrap_err()
                    .to_string()
                    .contains("must be text")
            );
        }
    }

    #[test]
    fn only_plain_numbers_and_booleans_are_typed() {
        assert!(
            ["0", "-12.50", "1234567890123456789"]
                .iter()
                .all(|text| Scalar::typed(text).is_number())
        );
        assert!(
            [
                "000123", "1,234", "12E4", "+1", "1 ", "1.", "True", "null", ""
            ]
            .iter()
            .all(|text| Scalar::typed(text).is_text())
        );
        assert_eq!(Scalar::typed("false").kind, Kind::Boolean);
    }
}
