//! Helpers for building JSON bodies.

use serde_json::{Map, Value};

/// Returns the fields of an object. Any other value has none.
pub fn into_fields(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

pub fn without_nulls(object: Value) -> Value {
    into_fields(object).into_iter().filter(|(_, value)| !value.is_null()).collect()
}
