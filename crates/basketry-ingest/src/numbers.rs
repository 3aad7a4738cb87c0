//! Parses numbers in common formats, and Booleans.

use crate::cell::Cell;

/// Returns a cell's value with a decimal point and with a decimal comma.
pub fn parse_numbers(cell: Cell) -> [Option<f64>; 2] {
    match cell {
        Cell::Text(text) if let Ok(integer) = text.parse::<i64>() => [Some(integer as f64); 2],
        Cell::Text(text) => [parse_number(text, '.', ','), parse_number(text, ',', '.')],
        Cell::Int(value) => [Some(value as f64); 2],
        Cell::Float(value) => [Some(value); 2],
        // Widened through its shortest text, so that 0.1 in the file equals 0.1 in a condition.
        Cell::Float32(value) => [value.to_string().parse().ok(); 2],
        Cell::Decimal(digits) => [digits.parse().ok(); 2],
        Cell::Bool(value) => [Some(u8::from(value).into()); 2],
        Cell::Missing | Cell::Time(_) | Cell::List => [None; 2],
    }
}

fn parse_number(text: &str, decimal: char, thousands: char) -> Option<f64> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let parse_plain = || fast_float2::parse(text).ok().filter(|_| !text.contains(thousands));
    parse_plain().or_else(|| parse_formatted_number(text, decimal, thousands)).filter(|number: &f64| number.is_finite())
}

/// Parses a number with a currency sign, thousands separators, a trailing minus or accounting parentheses.
fn parse_formatted_number(text: &str, decimal: char, thousands: char) -> Option<f64> {
    const MINUS: [char; 2] = ['-', '\u{2212}'];
    let is_decoration = |c: char| c.is_whitespace() || "$€£¥₩₹".contains(c);
    let text = text.trim_matches(is_decoration);
    let negative =
        text.strip_prefix(MINUS).or(text.strip_suffix(MINUS)).or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = negative.unwrap_or(text.strip_prefix('+').unwrap_or(text)).trim_matches(is_decoration);
    let (integer, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));

    let groups: Vec<&str> = integer.split(|c: char| c == thousands || c == '\'' || c.is_whitespace()).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // The Indian system has groups of two digits above the first thousand.
        let is_regular = middle.iter().all(|group| group.len() == 3)
            || middle.iter().all(|group| group.len() == 2) && first.len() < 3;
        if !(1..=3).contains(&first.len()) || first.starts_with('0') || last.len() != 3 || !is_regular {
            return None;
        }
    }
    let digits = groups.concat();
    let number: f64 = fast_float2::parse(format!("{digits}.{fraction}"))
        .ok()
        .filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some(if negative.is_some() { -number } else { number })
}

/// Returns the value with a decimal point if it has one, and otherwise with a decimal comma.
pub fn parse_any_number(cell: Cell) -> Option<f64> {
    parse_numbers(cell).into_iter().flatten().next()
}

/// Parses a Boolean or a non-negative count. A missing cell is false.
#[inline]
pub fn parse_flag(cell: Cell) -> Option<bool> {
    let is_positive = |count: f64| (count >= 0.0).then_some(count > 0.0);
    match cell {
        Cell::Missing => Some(false),
        Cell::Bool(value) => Some(value),
        Cell::Text(text) => parse_boolean(text).or_else(|| parse_any_number(cell).and_then(is_positive)),
        _ => parse_any_number(cell).and_then(is_positive),
    }
}

/// Parses the common spellings of a Boolean, ignoring letter case.
pub fn parse_boolean(text: &str) -> Option<bool> {
    const FALSE: &str = "0 false no f n não nao non nein nee nej nie tidak hayır нет 否 falso faux falsch ложь";
    const TRUE: &str =
        "1 true yes t y x sim oui ja sí si sì tak ya evet да 是 verdadeiro verdadero vero vrai wahr истина";
    let folded = basketry_core::fold_case(Some(text).filter(|text| text.len() <= 12)?);
    [(FALSE, false), (TRUE, true)]
        .into_iter()
        .find(|(words, _)| words.split(' ').any(|word| word == folded))
        .map(|it| it.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_each_format_under_valid_conventions_only() {
        for (text, point, comma) in [
            ("12", Some(12.0), Some(12.0)),
            ("2.50", Some(2.5), None),
            ("-2,5", None, Some(-2.5)),
            ("1.5E+3", Some(1500.0), None),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0,125", None, Some(0.125)),
            ("1,234.5", Some(1234.5), None),
            ("1.234,5", None, Some(1234.5)),
            ("1\u{A0}234,5 €", None, Some(1234.5)),
            ("12,34,567", Some(1_234_567.0), None),
            ("($3.25)", Some(-3.25), None),
            ("7-", Some(-7.0), Some(-7.0)),
            ("--7", None, None),
            ("1 2", None, None),
            ("5 kg", None, None),
            ("inf", None, None),
            ("2011-06-01", None, None),
            ("13.06.2011", None, None),
        ] {
            assert_eq!(parse_numbers(Cell::Text(text)), [point, comma], "{text}");
        }
    }
}
