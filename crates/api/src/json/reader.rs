//! Gives serde a parsed request, with each value in the one form that its type has in JSON.
//!
//! serde_json would also take a struct as an array and a field by its number. Nobody sends those, and the code to read
//! them would be a twentieth of the npm module.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error as _, Expected, IntoDeserializer, Visitor};
use serde_json::{Error, Map, Value};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a Value);

/// A field's name.
struct Key<'a>(&'a str);

impl Reader<'_> {
    fn mismatch(self, expected: &dyn Expected) -> Error {
        let found = match self.0 {
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
            plain => &plain.to_string(),
        };
        Error::custom(format_args!("expected {expected}, and found {found}"))
    }
}

fn fields(
    map: &Map<String, Value>,
) -> MapDeserializer<'_, impl Iterator<Item = (Key<'_>, Reader<'_>)>, Error> {
    MapDeserializer::new(map.iter().map(|(key, value)| (Key(key), Reader(value))))
}

macro_rules! only {
    ($($get:ident => $visit:ident: $($method:ident)+;)*) => {$($(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.0.$get() {
                Some(value) => visitor.$visit(value),
                None => Err(self.mismatch(&visitor)),
            }
        }
    )+)*};
}

impl<'a> Deserializer<'a> for Reader<'a> {
    type Error = Error;

    only! {
        as_bool => visit_bool: deserialize_bool;
        as_u64 => visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        as_str => visit_str: deserialize_str deserialize_string deserialize_identifier;
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = self
            .0
            .as_array()
            .ok_or_else(|| self.mismatch(&"an array"))?;
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(Reader)))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(fields(
            self.0
                .as_object()
                .ok_or_else(|| self.mismatch(&"an object"))?,
        ))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Object(map) if map.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(fields(map)))
            }
            _ => Err(self.mismatch(&"a string, or an object with one field")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! { <W: Visitor<'a>> i8 i16 i32 i64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct }
}

impl<'a> Deserializer<'a> for Key<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>> bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, Error> for Reader<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'a> IntoDeserializer<'a, Error> for Key<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
