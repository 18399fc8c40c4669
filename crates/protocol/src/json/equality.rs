//! Whether two JSON values are equal. Only the order of keys and the spelling of numbers do not count.
//! The master's copy is judged more leniently: see [`compare`](super::compare).

use serde_json::{Number, Value};

pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b || plain_number(a) == plain_number(b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// As [`same`], for values that may be missing.
pub(crate) fn same_or_both_missing(a: Option<&Value>, b: Option<&Value>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => same(a, b),
        _ => a.is_none() && b.is_none(),
    }
}

/// A text that two values share exactly if they are the [`same`].
pub fn canonical(value: &Value) -> String {
    let mut text = String::new();
    write_canonical(value, &mut text);
    text
}

fn write_canonical(value: &Value, text: &mut String) {
    match value {
        Value::Number(number) => text.push_str(&plain_number(number)),
        Value::Array(items) => {
            text.push('[');
            for item in items {
                write_canonical(item, text);
                text.push(',');
            }
            text.push(']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(key, _)| *key);
            text.push('{');
            for (key, member) in members {
                text.push_str(&format!("{}:{key}", key.len()));
                write_canonical(member, text);
                text.push(',');
            }
            text.push('}');
        }
        scalar => text.push_str(&scalar.to_string()),
    }
}

/// The significant digits and their exponent, however many there are.
pub(super) fn plain_number(number: &Number) -> String {
    let text = number.as_str();
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let Ok(exponent) = exponent.parse::<i64>() else { return text.to_owned() };
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let trimmed = digits.trim_end_matches('0');
    let exponent = i128::from(exponent) + whole.len() as i128 - trimmed.len() as i128;
    match trimmed.trim_start_matches('0') {
        "" => "0".to_owned(),
        significant => format!("{sign}{significant}e{exponent}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_count_and_every_digit_does() {
        let cases = [
            ("1.10", "1.1", true),
            ("1200", "1.2E+3", true),
            ("-0.0", "0", true),
            ("0.05", "5e-2", true),
            (r#"{"a":1,"b":[2.0]}"#, r#"{"b":[2],"a":1}"#, true),
            ("9007199254740993", "9007199254740992", false),
            ("1e99999999999999999999", "1", false),
            ("10", "1", false),
            ("1", r#""1""#, false),
            ("[1,2]", "[2,1]", false),
            (r#"{"a":null}"#, "{}", false),
        ];
        for (a, b, expected) in cases {
            let (a, b) = (a.parse().unwrap(), b.parse().unwrap());
            assert_eq!(same(&a, &b), expected, "{a} {b}");
            assert_eq!(canonical(&a) == canonical(&b), expected, "{a} {b}");
        }
    }
}
