//! `FROM..TO`, `FROM..TO:STEP` and `FROM..TO:xFACTOR`.

use std::iter::successors;

use crate::workload::parse_bytes;

/// Numbers are held in billionths, so that steps of 0.1 meet the range's end exactly.
const DECIMALS: usize = 9;
const ONE: u128 = 10u128.pow(DECIMALS as u32);

/// The values from one end towards the other, rising or falling, with both ends included.
pub fn values(from: &str, rest: &str) -> Result<impl Iterator<Item = String> + use<>, String> {
    let (to, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let factor = step.trim().strip_prefix('x');
    let (from, to, by) = (number(from)?, number(to)?, number(factor.unwrap_or(step))?);
    let is_geometric = factor.is_some();
    if by == 0 {
        return Err("a step must be above 0".into());
    } else if is_geometric && (by == ONE || !by.is_multiple_of(ONE) || from.min(to) == 0) {
        return Err("a factor must be a whole number from 2, and the range's ends above 0".into());
    }
    let next = move |&value: &u128| match (is_geometric, from <= to) {
        (false, true) => Some(value + by),
        (false, false) => value.checked_sub(by),
        (true, true) => value.checked_mul(by / ONE),
        (true, false) => Some(value / (by / ONE)),
    };
    Ok(successors(Some(from), next).take_while(move |value| (from.min(to)..=from.max(to)).contains(value)).map(text))
}

fn number(text: &str) -> Result<u128, String> {
    let parsed = match text.trim().split_once('.') {
        None => parse_bytes(text.trim()).ok().map(|whole| u128::from(whole) * ONE),
        Some((whole, fraction)) if fraction.len() <= DECIMALS && fraction.bytes().all(|c| c.is_ascii_digit()) => {
            let fraction = format!("{fraction:0<DECIMALS$}").parse::<u128>().ok();
            whole.parse::<u64>().ok().zip(fraction).map(|(whole, fraction)| u128::from(whole) * ONE + fraction)
        }
        Some(_) => None,
    };
    parsed.ok_or_else(|| format!("`{text:.40}` is not a number such as 8, 0.5 or 64K"))
}

fn text(number: u128) -> String {
    let full = format!("{}.{:0DECIMALS$}", number / ONE, number % ONE);
    full.trim_end_matches('0').trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    fn listed(range: &str) -> Result<String, String> {
        let (from, rest) = range.split_once("..").unwrap();
        Ok(super::values(from, rest)?.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn ranges_hold_both_ends() {
        for (range, expected) in [
            ("8..11", "8 9 10 11"),
            ("0..25:10", "0 10 20"),
            ("4..0:2", "4 2 0"),
            ("0.1..0.3:0.1", "0.1 0.2 0.3"),
            ("1K..4K:x2", "1024 2048 4096"),
            ("64..3:x4", "64 16 4"),
            ("5..5", "5"),
        ] {
            assert_eq!(listed(range).unwrap(), expected);
        }
    }

    #[test]
    fn ranges_that_would_not_end_are_refused() {
        for range in ["1..4:0", "1..4:x1", "0..4:x2", "4..0:x2", "1..4:x1.5", "1..", "-1..4", "1..4:0.0000000001"] {
            assert!(listed(range).is_err(), "{range}");
        }
    }
}
