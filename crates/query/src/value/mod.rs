//! The values of evaluators. Each is text, which counts as a number wherever it reads as one, or else a geometry.

mod figure;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

pub(crate) use self::figure::{Figure, center_of};
use crate::syntax::{Operator, Pure};

const NOT_A_NUMBER: &str = "NaN";
/// The significant digits of a computed fraction.
const DIGITS: usize = 14;

#[derive(Clone)]
pub(crate) enum Value<'a> {
    Text(Cow<'a, str>),
    Figure(Rc<Figure>),
}

impl<'a> Value<'a> {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Figure(_) => "<Opaque_Geometry>",
        }
    }

    pub fn into_text(self) -> Cow<'a, str> {
        if let Self::Text(text) = self { text } else { self.text().to_owned().into() }
    }

    pub fn figure(&self) -> Option<&Rc<Figure>> {
        if let Self::Figure(figure) = self { Some(figure) } else { None }
    }

    pub fn bytes(&self) -> usize {
        self.figure().map_or(self.text().len(), |figure| figure.bytes())
    }

    pub fn is_true(&self) -> bool {
        !self.text().is_empty() && real(self.text()) != Some(0.0)
    }

    pub fn whole(number: impl itoa::Integer) -> Self {
        itoa::Buffer::new().format(number).to_owned().into()
    }

    /// As C's `%.14g` writes it.
    pub fn real(number: f64) -> Self {
        let scientific = format!("{number:.*e}", DIGITS - 1);
        let Some((digits, exponent)) = scientific.split_once('e') else { return scientific.to_lowercase().into() };
        let exponent: i32 = exponent.parse().unwrap_or_default();
        let trim = |digits: &str| match digits.contains('.') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        if (-4..DIGITS as i32).contains(&exponent) {
            trim(&format!("{number:.*}", (DIGITS as i32 - 1 - exponent) as usize)).into()
        } else {
            format!("{}e{exponent:+03}", trim(digits)).into()
        }
    }

    pub fn negative(&self) -> Self {
        self.map_number(i64::checked_neg, |number| -number)
    }

    fn map_number(&self, of_whole: fn(i64) -> Option<i64>, of_real: fn(f64) -> f64) -> Self {
        let exact = whole(self.text()).and_then(of_whole).map(Self::whole);
        exact.or_else(|| real(self.text()).map(of_real).map(Self::real)).unwrap_or(NOT_A_NUMBER.into())
    }

    pub fn combine(self, operator: Operator, other: &Self) -> Self {
        let left = self.text();
        let right = other.text();
        let arithmetic = |of_whole: fn(i64, i64) -> Option<i64>, of_real: fn(f64, f64) -> f64| {
            let exact = whole(left).zip(whole(right)).and_then(|(a, b)| of_whole(a, b)).map(Self::whole);
            exact.or_else(|| real(left).zip(real(right)).map(|(a, b)| Self::real(of_real(a, b))))
        };
        let is = |wanted: fn(Ordering) -> bool| Self::from(compare(left, right).is_some_and(wanted));
        match operator {
            Operator::Or => (self.is_true() || other.is_true()).into(),
            Operator::And => (self.is_true() && other.is_true()).into(),
            Operator::Equal => is(Ordering::is_eq),
            Operator::Unequal => (compare(left, right) != Some(Ordering::Equal)).into(),
            Operator::Less => is(Ordering::is_lt),
            Operator::LessOrEqual => is(Ordering::is_le),
            Operator::Greater => is(Ordering::is_gt),
            Operator::GreaterOrEqual => is(Ordering::is_ge),
            Operator::Plus => {
                arithmetic(i64::checked_add, |a, b| a + b).unwrap_or_else(|| [left, right].concat().into())
            }
            Operator::Minus => arithmetic(i64::checked_sub, |a, b| a - b).unwrap_or(NOT_A_NUMBER.into()),
            Operator::Times => arithmetic(i64::checked_mul, |a, b| a * b).unwrap_or(NOT_A_NUMBER.into()),
            Operator::Divide => arithmetic(|_, _| None, |a, b| a / b).unwrap_or(NOT_A_NUMBER.into()),
        }
    }

    /// The parser has checked the number of arguments.
    pub fn apply(function: Pure, arguments: &[Self]) -> Self {
        let text = |index: usize| arguments[index].text();
        let figures = || arguments.iter().filter_map(Self::figure).map(Rc::as_ref);
        let join = |items: Vec<&str>| Self::from(items.join(";"));
        match function {
            Pure::Number => match split_number(text(0)) {
                Some((number, _)) => Value::from(number.to_owned()).map_number(Some, |number| number),
                None => NOT_A_NUMBER.into(),
            },
            Pure::IsNumber => split_number(text(0)).is_some().into(),
            Pure::Suffix => split_number(text(0)).map_or("", |(_, suffix)| suffix.trim_start()).to_owned().into(),
            Pure::Abs => arguments[0].map_number(i64::checked_abs, f64::abs),
            Pure::Date => date(text(0)).map_or("NaD".into(), Self::real),
            Pure::IsDate => date(text(0)).is_some().into(),
            Pure::ListHas => list(text(1)).contains(text(0).trim()).into(),
            Pure::ListIntersection => join(list(text(0)).intersection(&list(text(1))).copied().collect()),
            Pure::ListUnion => join(list(text(0)).union(&list(text(1))).copied().collect()),
            Pure::ListMin => Extreme::of(Ordering::Less, list(text(0))),
            Pure::ListMax => Extreme::of(Ordering::Greater, list(text(0))),
            Pure::Point => Figure::point(real(text(0)), real(text(1))).into(),
            Pure::Line => Figure::Line(figures().flat_map(Figure::points).collect()).into(),
            Pure::Polygon => Figure::polygon(figures()).into(),
            Pure::Center => figures().next().map_or(Figure::NOTHING, Figure::center).into(),
            Pure::Trace => figures().next().map_or(Figure::NOTHING, Figure::trace).into(),
            Pure::Hull => figures().next().map_or(Figure::NOTHING, Figure::hull).into(),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::from(if truth { "1" } else { "0" })
    }
}

impl From<Figure> for Value<'_> {
    fn from(figure: Figure) -> Self {
        Self::Figure(Rc::new(figure))
    }
}

/// The least or greatest of some texts: as numbers if all are numbers. Empty ones do not count.
pub(crate) struct Extreme {
    wanted: Ordering,
    as_text: Option<String>,
    as_number: Option<String>,
    are_all_numbers: bool,
}

impl Extreme {
    pub fn new(wanted: Ordering) -> Self {
        Self { wanted, as_text: None, as_number: None, are_all_numbers: true }
    }

    fn of<'a>(wanted: Ordering, texts: BTreeSet<&str>) -> Value<'a> {
        let mut extreme = Self::new(wanted);
        texts.into_iter().for_each(|text| extreme.add(text));
        extreme.finish()
    }

    pub fn add(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.as_text.as_deref().is_none_or(|best| text.cmp(best) == self.wanted) {
            self.as_text = Some(text.to_owned());
        }
        self.are_all_numbers &= real(text).is_some();
        if self.are_all_numbers && self.as_number.as_deref().is_none_or(|best| compare(text, best) == Some(self.wanted))
        {
            self.as_number = Some(text.to_owned());
        }
    }

    pub fn finish<'a>(self) -> Value<'a> {
        match self.as_number.filter(|_| self.are_all_numbers) {
            Some(number) => Value::from(number).map_number(Some, |number| number),
            None => self.as_text.unwrap_or_default().into(),
        }
    }
}

/// A sum that is exact while all of its terms are whole. Empty texts do not count.
#[derive(Default)]
pub(crate) struct Sum {
    whole: i128,
    real: Option<f64>,
    has_other_text: bool,
}

impl Sum {
    pub fn add(&mut self, text: &str) {
        match (whole(text), real(text)) {
            (Some(number), _) => self.whole += i128::from(number),
            (_, Some(number)) => *self.real.get_or_insert(0.0) += number,
            _ => self.has_other_text |= !text.is_empty(),
        }
    }

    pub fn finish<'a>(self) -> Value<'a> {
        match self.real {
            _ if self.has_other_text => NOT_A_NUMBER.into(),
            Some(real) => Value::real(real + self.whole as f64),
            None => Value::whole(self.whole),
        }
    }
}

pub(crate) fn whole(text: &str) -> Option<i64> {
    text.trim_start().parse().ok()
}

pub(crate) fn real(text: &str) -> Option<f64> {
    text.trim_start().parse().ok()
}

fn compare(left: &str, right: &str) -> Option<Ordering> {
    if let (Some(left), Some(right)) = (whole(left), whole(right)) {
        return Some(left.cmp(&right));
    }
    real(left).zip(real(right)).map_or_else(|| Some(left.cmp(right)), |(left, right)| left.partial_cmp(&right))
}

/// The length of the decimal number that the text starts with.
pub(crate) fn number_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let after_sign = |at: usize| at + usize::from(matches!(bytes.get(at), Some(b'-' | b'+')));
    let after_digits = |at: usize| at + bytes.iter().skip(at).take_while(|byte| byte.is_ascii_digit()).count();
    let start = after_sign(0);
    let mut end = after_digits(start);
    if bytes.get(end) == Some(&b'.') {
        end = after_digits(end + 1);
    }
    if !bytes[start..end].iter().any(u8::is_ascii_digit) {
        return None;
    }
    let exponent = after_sign(end + 1);
    if matches!(bytes.get(end), Some(b'e' | b'E')) && after_digits(exponent) > exponent {
        end = after_digits(exponent);
    }
    Some(end)
}

fn split_number(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    number_length(text).map(|length| text.split_at(length))
}

/// A number that sorts as the date does: the year, with each later field in the next bits of the fraction.
fn date(text: &str) -> Option<f64> {
    let mut fields = text.split(|next: char| !next.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let mut date = f64::from(fields.next()?.parse::<u32>().ok().filter(|&year| year >= 1000)?);
    let mut unit = 1.0;
    for (digits, (most, room)) in fields.zip([(12, 16.0), (31, 32.0), (24, 32.0), (60, 64.0), (60, 64.0)]) {
        unit /= room;
        date += unit * f64::from(digits.parse::<u32>().ok().filter(|&field| field <= most)?);
    }
    Some(date)
}

/// The entries of a list with semicolons.
fn list(text: &str) -> BTreeSet<&str> {
    text.split(';').map(str::trim).filter(|_| !text.is_empty()).collect()
}
