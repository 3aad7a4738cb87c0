use std::fmt;
use std::str::FromStr;

/// A fixed-point percentage from 0 to 100, so that thresholds compare exactly in integers.
///
/// ```
/// let percent: basketry_core::Percent = "28%".parse().unwrap();
/// assert_eq!(percent.mul_ceil(25), 7);
/// assert!("0.28".parse::<basketry_core::Percent>().is_err());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(u64);

const DECIMALS: usize = 16;
const ONE: u64 = 10_u64.pow(DECIMALS as u32);
const HUNDRED: u128 = 100 * ONE as u128;

impl Percent {
    pub const fn from_integer(percent: u8) -> Self {
        assert!(percent <= 100);
        Self(percent as u64 * ONE)
    }

    pub fn mul_floor(self, total: u32) -> u32 {
        (u128::from(self.0) * u128::from(total) / HUNDRED) as u32
    }

    pub fn mul_ceil(self, total: u32) -> u32 {
        (u128::from(self.0) * u128::from(total)).div_ceil(HUNDRED) as u32
    }

    /// Returns true if `part` is at least this percentage of `total`.
    #[inline]
    pub fn is_reached(self, part: u32, total: u32) -> bool {
        u128::from(part) * HUNDRED >= u128::from(self.0) * u128::from(total)
    }
}

impl serde::Serialize for Percent {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0 as f64 / ONE as f64)
    }
}

impl FromStr for Percent {
    type Err = String;

    /// Parses `75`, `75%` or `0.5%`. Rejects `0.5`, which could mean 50% or 0.5%.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let number = text.strip_suffix('%').unwrap_or(text).trim_end();
        let (integer, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{integer}{fraction}");
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("expected a percentage from 0 to 100, such as 75 or 1.5%".into());
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > DECIMALS {
            return Err(format!("a percentage has at most {DECIMALS} decimals"));
        }
        let units = format!("{integer}{fraction:0<DECIMALS$}").parse().ok().filter(|&units| units <= 100 * ONE);
        let units = units.ok_or("a percentage is at most 100")?;
        if number == text && (1..ONE).contains(&units) {
            let (scaled, literal) = (Self(units * 100), Self(units));
            return Err(format!("this could be a fraction or a percentage; write {scaled} or {literal}"));
        }
        Ok(Self(units))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let number = format!("{}.{:0DECIMALS$}", self.0 / ONE, self.0 % ONE);
        write!(formatter, "{}%", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_fraction_error_suggests_both_forms() {
        assert!("0.05".parse::<Percent>().unwrap_err().ends_with("write 5% or 0.05%"));
        for (text, expected) in [("0", "0%"), ("1", "1%"), ("100.0", "100%"), (".5 %", "0.5%"), ("010.50", "10.5%")] {
            assert_eq!(text.parse::<Percent>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn parsed_value_matches_float_and_round_trips() {
        let mut rng = fastrand::Rng::with_seed(1);
        let characters: Vec<char> = "00011259..%% -+e,é".chars().collect();
        let texts =
            (0..50_000).map(|_| (0..rng.usize(..24)).map(|_| characters[rng.usize(..characters.len())]).collect());
        let mut accepted_count = 0;
        for (text, percent) in
            texts.filter_map(|text: String| text.parse::<Percent>().ok().map(|percent| (text, percent)))
        {
            let number: f64 = text.trim().trim_end_matches('%').trim().parse().unwrap();
            assert!((percent.0 as f64 / ONE as f64 - number).abs() < 1e-12, "{text}");
            assert_eq!(percent.to_string().parse(), Ok(percent));
            accepted_count += 1;
        }
        assert!(accepted_count > 1000);
    }
}
