//! Reading the values of tags. `None` is a value that cannot be parsed.

use osmtide_model::parse_duration;

const KILOMETRES_PER_MILE: f64 = 1.609_344;
const METRES_PER_FOOT: f64 = 0.3048;

/// A `maxspeed`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SpeedLimit {
    /// In km/h.
    Posted(f64),
    /// A known value that gives no number, such as `none` or a country's default. The road's class decides.
    Implied,
}

/// The km/h in a zone like `DE:zone30`, or `DE:30` as the key `zone:maxspeed` has it.
pub(super) fn zone_limit(text: &str) -> Option<f64> {
    let (country, zone) = text.split_once(':')?;
    let number = zone.strip_prefix("zone").unwrap_or(zone).trim_start_matches(':');
    let speed = number.parse::<u8>().ok().filter(|&speed| speed > 0)?;
    let factor = if matches!(country, "GB" | "UK" | "US") { KILOMETRES_PER_MILE } else { 1.0 };
    Some(f64::from(speed) * factor)
}

pub(super) fn speed_limit(text: &str) -> Option<SpeedLimit> {
    let country = text.split_once(':').map(|(country, _)| country);
    if let Some(speed) = zone_limit(text) {
        return Some(SpeedLimit::Posted(speed));
    }
    if ["none", "signals", "variable"].contains(&text)
        || country.is_some_and(|code| code.len() >= 2 && code.bytes().take(2).all(|byte| byte.is_ascii_uppercase()))
    {
        return Some(SpeedLimit::Implied);
    }
    let units = [("", 1.0), ("km/h", 1.0), ("mph", KILOMETRES_PER_MILE), ("knots", 1.852)];
    let speed = if text == "walk" { 7.0 } else { measure(text, &units)? };
    (speed >= 1.0).then_some(SpeedLimit::Posted(speed))
}

/// A limit on a length in metres, or on a weight in tonnes.
pub(super) fn size_limit(text: &str) -> Option<f64> {
    if ["none", "default", "below_default", "unsigned", "no_indications", "no_sign"].contains(&text) {
        return Some(f64::INFINITY);
    }
    if let Some((feet, inches)) = text.split_once('\'') {
        let inches = if inches.is_empty() { 0.0 } else { measure(inches.trim_start(), &[("\"", 1.0)])? };
        return Some((measure(feet, &[("", 1.0)])? + inches / 12.0) * METRES_PER_FOOT);
    }
    let lengths = [("", 1.0), ("m", 1.0), ("cm", 0.01), ("ft", METRES_PER_FOOT)];
    measure(text, &lengths)
        .or_else(|| measure(text, &[("t", 1.0), ("kg", 0.001), ("st", 0.907_185), ("lbs", 0.000_453_592)]))
}

/// Whether a `oneway` leaves the way open forward, and backward.
pub(super) fn oneway(text: &str) -> Option<[bool; 2]> {
    match text {
        "yes" | "true" | "1" => Some([true, false]),
        "-1" | "reverse" => Some([false, true]),
        "no" | "false" | "0" | "alternating" => Some([true, true]),
        "reversible" => Some([false, false]),
        _ => None,
    }
}

/// The seconds in `MM`, `HH:MM` or `HH:MM:SS`; in ISO 8601, like `PT2H25M` or `PT022500`; or in words, like `2 hours`.
pub(super) fn duration(text: &str) -> Option<f64> {
    let text = text.trim();
    let is_spelled = text.starts_with(|first: char| first.is_ascii_digit() || first.eq_ignore_ascii_case(&'P'));
    let spelled = || parse_duration(text).ok().filter(|_| is_spelled).map(|duration| duration.as_secs_f64());
    clock(text).or_else(|| date_and_time(text)).or_else(spelled).filter(|&seconds| seconds > 0.0)
}

fn clock(text: &str) -> Option<f64> {
    let parts: Vec<u16> = text.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [hours, minutes, seconds] = match parts[..] {
        [minutes] => [0, minutes, 0],
        [hours, minutes] => [hours, minutes, 0],
        [hours, minutes, seconds] => [hours, minutes, seconds],
        _ => return None,
    }
    .map(f64::from);
    Some(hours * 3600.0 + minutes * 60.0 + seconds)
}

/// ISO 8601's other form, `PYYYY-MM-DDTHH:MM:SS`, in which either half and the separators may be left out.
fn date_and_time(text: &str) -> Option<f64> {
    let rest = text.strip_prefix('P')?;
    let (date, time) = rest.split_once('T').unwrap_or((rest, ""));
    let half = |digits: String, length: usize, units: [u32; 3]| {
        if digits.is_empty() {
            return Some(0.0);
        }
        let number: u32 = digits.parse().ok().filter(|_| digits.len() == length)?;
        let fields = [number / 10_000, number / 100 % 100, number % 100];
        Some(fields.into_iter().zip(units).map(|(field, unit)| f64::from(field) * f64::from(unit)).sum::<f64>())
    };
    let days = half(date.replace('-', ""), 8, [365, 30, 1])?;
    Some(days * 86_400.0 + half(time.replace(':', ""), 6, [3600, 60, 1])?)
}

fn measure(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let end = text.find(|character: char| !character.is_ascii_digit() && character != '.').unwrap_or(text.len());
    let (_, factor) = units.iter().find(|(unit, _)| *unit == text[end..].trim())?;
    text[..end].parse::<f64>().ok().filter(|number| *number < 1e6).map(|number| number * factor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_converted() {
        assert_eq!(speed_limit("30 mph"), Some(SpeedLimit::Posted(48.28032)));
        assert_eq!(speed_limit("DE:urban"), Some(SpeedLimit::Implied));
        assert_eq!(["AT:zone30", "FL:zone:30"].map(speed_limit), [Some(SpeedLimit::Posted(30.0)); 2]);
        assert_eq!(size_limit("12'6\""), Some(3.81));
        assert_eq!(size_limit("3500 kg"), Some(3.5));
    }

    #[test]
    fn a_duration_is_read_in_every_spelling_of_the_wiki() {
        const DAY: f64 = 86_400.0;
        for (spellings, seconds) in [
            ("20|0:20|00:20|00:20:00|PT20M|PT002000|PT00:20:00|20 min|20 minutes| 20 ", 1200.0),
            ("01:30|90|PT1H30M|PT1.5H|PT90M|1h30m|1 hour 30 minutes|1.5 hours", 5400.0),
            ("2:25:06|PT2H25M6S|PT022506|P0000-00-00T02:25:06", 8706.0),
            ("PT21.2S|PT21,2S", 21.2),
            ("168:00|P7D|P1W|P6DT24H|P00000007|7 days", 7.0 * DAY),
            ("P1Y6M5D|P00010605", 550.0 * DAY),
        ] {
            spellings.split('|').for_each(|text| assert_eq!(duration(text), Some(seconds), "{text}"));
        }
        for text in ["P", "PT", "PT20", "-PT20M", "PT0S", "daily", "20-30 min", "1:2:3:4"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }

    #[test]
    fn what_is_no_number_is_not_guessed() {
        for text in ["", "fast", "50;30", "3,5", "-5", "1e3", "NaN", "inf", "é", "5 furlongs", "99999999"] {
            assert_eq!((speed_limit(text), size_limit(text), duration(text)), (None, None, None), "{text}");
        }
        assert_eq!((speed_limit("0"), duration("0:00")), (None, None));
    }
}
