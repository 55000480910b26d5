//! The formats of `printf`.

use crate::ptx::{Class, Type};

/// The longest string, and the largest width or precision.
const FIELD_LIMIT: usize = 1024;

/// What stands between a `%` and its letter.
struct Field<'f> {
    flags: &'f str,
    width: usize,
    precision: Option<usize>,
}

/// Gives the byte at an address, if there is one.
type Bytes<'b> = &'b mut dyn FnMut(u64) -> Option<u8>;

/// The C string at `address`.
pub fn string_at(address: u64, memory: Bytes) -> String {
    let bytes = (0..FIELD_LIMIT as u64).map_while(|index| memory(address.wrapping_add(index)));
    String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into_owned()
}

/// What `format` prints, given the address of its arguments.
pub fn format(mut format: &str, mut arguments: u64, memory: Bytes) -> String {
    let mut next = |memory: Bytes, bytes: u64| {
        arguments = arguments.wrapping_add(2 * bytes - 1) & !(bytes - 1);
        (1..=bytes).fold(0, |value, back| {
            value << 8 | u64::from(memory(arguments.wrapping_sub(back)).unwrap_or(0))
        })
    };
    let mut output = String::new();
    while let Some((plain, rest)) = format.split_once('%') {
        format = rest;
        let mut argument = |bytes: u64| next(memory, bytes);
        let mut take = |set: &str| {
            let taken;
            (taken, format) =
                format.split_at(format.find(|c| !set.contains(c)).unwrap_or(format.len()));
            taken
        };
        let mut number = |digits: &str| {
            if digits == "*" {
                argument(4) as usize
            } else {
                digits.parse().unwrap_or(0)
            }
            .min(FIELD_LIMIT)
        };
        let (flags, width) = (take("-+ #0"), number(take("0123456789*")));
        let precision = take(".0123456789*").strip_prefix('.').map(number);
        let (field, bits) = (
            Field {
                flags,
                width,
                precision,
            },
            take("hlLzjt"),
        );
        let bits = if bits.is_empty() {
            32
        } else if bits.starts_with('h') {
            16 / bits.len().min(2) as u32
        } else {
            64
        };
        let mut integer = |class| Type::new(class, bits).integer(argument(bits.max(32) as u64 / 8));

        let mut rest = format.chars();
        let letter = rest.next().unwrap_or('%');
        format = rest.as_str();
        let converted = match letter.to_ascii_lowercase() {
            'd' | 'i' => field.integer(integer(Class::Signed), 'd'),
            letter @ ('u' | 'x' | 'o') => field.integer(integer(Class::Unsigned), letter),
            letter @ ('f' | 'e' | 'g' | 'a') => field.float(f64::from_bits(argument(8)), letter),
            'p' => field.pad("0x", &format!("{:x}", argument(8)), false),
            'c' => field.pad("", &char::from(argument(4) as u8).to_string(), false),
            's' => {
                let address = argument(8);
                let text = string_at(address, memory);
                field.pad(
                    "",
                    &String::from_iter(text.chars().take(precision.unwrap_or(FIELD_LIMIT))),
                    false,
                )
            }
            _ => letter.to_string(),
        };
        output += plain;
        output += &if letter.is_ascii_uppercase() {
            converted.to_uppercase()
        } else {
            converted
        };
    }
    output + format
}

impl Field<'_> {
    fn sign(&self, negative: bool) -> &'static str {
        if negative {
            "-"
        } else {
            ["+", " "]
                .into_iter()
                .find(|sign| self.flags.contains(sign))
                .unwrap_or("")
        }
    }

    fn integer(&self, value: i128, letter: char) -> String {
        let (size, digits, has_prefix) = (
            value.unsigned_abs(),
            self.precision.unwrap_or(1),
            self.flags.contains('#') && value != 0,
        );
        let (prefix, digits) = match letter {
            'x' => (
                if has_prefix { "0x" } else { "" },
                format!("{size:0digits$x}"),
            ),
            'o' => (
                if has_prefix { "0" } else { "" },
                format!("{size:0digits$o}"),
            ),
            'u' => ("", format!("{size:0digits$}")),
            _ => (self.sign(value < 0), format!("{size:0digits$}")),
        };
        self.pad(prefix, &digits, self.precision.is_none())
    }

    fn float(&self, value: f64, letter: char) -> String {
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6));
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let trim = |digits: String| {
            if letter == 'g' && digits.contains('.') {
                digits
                    .trim_end_matches('0')
                    .trim_end_matches('.')
                    .to_owned()
            } else {
                digits
            }
        };
        let decimals = if letter == 'g' {
            precision.max(1) - 1
        } else {
            precision
        };
        let digits = match (letter, scientific(decimals)) {
            _ if !size.is_finite() => size.to_string().to_lowercase(),
            ('f', _) => format!("{size:.precision$}"),
            ('g', (_, exponent)) if (-4..=decimals as i32).contains(&exponent) => {
                trim(format!("{size:.*}", (decimals as i32 - exponent) as usize))
            }
            (_, (digits, exponent)) => format!("{}e{exponent:+03}", trim(digits)),
        };
        self.pad(
            self.sign(value.is_sign_negative()),
            &digits,
            size.is_finite(),
        )
    }

    fn pad(&self, prefix: &str, body: &str, allows_zeros: bool) -> String {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        if self.flags.contains('-') {
            format!("{prefix}{body}{}", " ".repeat(missing))
        } else if allows_zeros && self.flags.contains('0') {
            format!("{prefix}{}{body}", "0".repeat(missing))
        } else {
            format!("{}{prefix}{body}", " ".repeat(missing))
        }
    }
}
