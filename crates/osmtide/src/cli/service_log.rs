//! The log of a service: each event on one line, with its time, level and fields, as text or as JSON.

use std::fmt::{self, Write};
use std::sync::OnceLock;
use std::time::SystemTime;

use osmtide_model::{Timestamp, redact};
use osmtide_service::LogFormat;
use serde_json::{Map, Value};
use tracing::Event;
use tracing::field::{Field, Visit};

/// Set by `follow` once it has read its config. Other commands log plain sentences.
pub static FORMAT: OnceLock<LogFormat> = OnceLock::new();

pub fn write(format: LogFormat, event: &Event<'_>, out: &mut impl Write) -> fmt::Result {
    let time = Timestamp::from(SystemTime::now());
    let level = event.metadata().level().as_str();
    let mut fields = Fields(Map::new());
    if format == LogFormat::Json {
        fields.0.insert("time".to_owned(), String::from(time).into());
        fields.0.insert("level".to_owned(), level.to_lowercase().into());
        event.record(&mut fields);
        return writeln!(out, "{}", Value::Object(fields.0));
    }
    event.record(&mut fields);
    let message = fields.0.shift_remove("message").unwrap_or_default();
    write!(out, "{time} {level:5} {}", message.as_str().unwrap_or_default().replace(char::is_control, " "))?;
    fields.0.iter().try_for_each(|(key, value)| write!(out, " {key}={value}"))?;
    writeln!(out)
}

/// An event's fields. Every text passes [`redact`] here, whichever library logged it.
struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), redact(value).into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}
