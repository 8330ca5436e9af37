//! The tokenizer's errors, in words that name the cause.

use osmtide_model::Error;
use quick_xml::errors::{IllFormedError, SyntaxError};
use quick_xml::escape::EscapeError;
use quick_xml::events::attributes::AttrError;

#[cold]
pub(super) fn malformed(error: impl Into<quick_xml::Error>) -> Error {
    use quick_xml::Error::{Encoding, Escape, IllFormed, InvalidAttr, Io, Syntax};
    let bare_ampersand = || Error::input("an & stands by itself").with_hint("in XML it is written &amp;");
    match error.into() {
        Io(error) if error.kind() == std::io::ErrorKind::InvalidData => undecodable(),
        Io(error) => Error::from(&*error),
        Encoding(_) => undecodable(),
        Escape(EscapeError::UnrecognizedEntity(_, name)) if name.chars().all(char::is_alphanumeric) => {
            Error::input(format_args!("XML does not know the entity &{name};"))
                .with_hint("write the character itself, or &amp; for an &")
        }
        Escape(EscapeError::InvalidCharRef(cause)) => {
            Error::input(format_args!("a character that is written with &# is not valid: {cause}"))
        }
        Escape(_) | IllFormed(IllFormedError::UnclosedReference) => bare_ampersand(),
        InvalidAttr(AttrError::UnquotedValue(_)) => {
            Error::input("an attribute's value has no straight quotes around it")
        }
        InvalidAttr(_) => Error::input("an attribute is not of the form name=\"value\"")
            .with_hint("a quote within a value is written &quot; or &apos;"),
        IllFormed(cause) => Error::input(format_args!("malformed XML: {cause}")),
        Syntax(SyntaxError::InvalidBangMarkup) => Error::input("malformed XML: <! starts no comment"),
        Syntax(cause) => Error::input(format_args!("the file is cut off, or a quote is not closed: {cause}")),
        error => Error::input(format_args!("malformed XML: {error}")),
    }
}

/// The text is decoded some kilobytes ahead, so the line is not known exactly.
fn undecodable() -> Error {
    Error::input("here or soon after, the text is not UTF-8, nor in an encoding that its first line declares")
        .with_hint("save it as UTF-8")
}
