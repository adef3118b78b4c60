//! Device `vprintf`. The driver formats with the host's C library; this follows glibc.

/// CUDA's limit on the arguments of one call.
const MAX_ARGUMENTS: i32 = 32;
/// The most bytes that one call prints, and that its format may have.
pub const MAX_BYTES: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    /// Cut at [`MAX_BYTES`].
    pub text: Vec<u8>,
    /// What the call returns: the number of arguments read, or −1 for a null format.
    pub result: i32,
}

/// Formats the string at `format` with the argument buffer at `arguments`.
///
/// `read_byte` reads generic memory, and its first error ends the call. A conversion that C does not have, `%n`, one
/// with the length `z`, `j`, `t` or `L`, which the device lacks, and any past the 32nd argument are printed as written.
pub fn format<E>(format: u64, arguments: u64, read_byte: impl FnMut(u64) -> Result<u8, E>) -> Result<Printed, E> {
    if format == 0 {
        return Ok(Printed { text: Vec::new(), result: -1 });
    }
    let mut call = Call { read_byte, next_argument: arguments, arguments_read: 0 };
    let template = call.string(format, MAX_BYTES)?;
    let (mut rest, mut text) = (template.as_slice(), Vec::new());
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..start]);
        let written = &rest[start..];
        rest = &written[1..];
        let conversion = call.conversion(&mut rest)?;
        text.extend(conversion.as_deref().unwrap_or(&written[..written.len() - rest.len()]));
    }
    text.extend(rest);
    text.truncate(MAX_BYTES);
    Ok(Printed { text, result: call.arguments_read })
}

struct Call<F> {
    read_byte: F,
    next_argument: u64,
    arguments_read: i32,
}

impl<E, F: FnMut(u64) -> Result<u8, E>> Call<F> {
    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>, E> {
        let bytes = (0..limit as u64).map(|i| (self.read_byte)(address.wrapping_add(i)));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    /// Each argument is aligned to its size.
    fn argument(&mut self, bytes: u64) -> Result<u64, E> {
        let address = self.next_argument.wrapping_add(bytes - 1) & !(bytes - 1);
        self.next_argument = address.wrapping_add(bytes);
        self.arguments_read += 1;
        (0..bytes).try_fold(0, |value, i| Ok(value | u64::from((self.read_byte)(address + i)?) << (8 * i)))
    }

    /// A width or precision: digits, or `*` for an argument.
    fn count(&mut self, rest: &mut &[u8]) -> Result<i64, E> {
        let limit = MAX_BYTES as i64;
        if self.arguments_read < MAX_ARGUMENTS && take_one(rest, b'*') {
            return Ok(i64::from(self.argument(4)? as i32).clamp(-limit, limit));
        }
        Ok(take_all(rest, b"0123456789")
            .iter()
            .fold(0, |count, digit| (count * 10 + i64::from(digit - b'0')).min(limit)))
    }

    /// Consumes what follows a `%`, and gives its text if it is a conversion.
    fn conversion(&mut self, rest: &mut &[u8]) -> Result<Option<Vec<u8>>, E> {
        let flags = take_all(rest, b"-+ #0");
        let width = self.count(rest)?;
        let precision = if take_one(rest, b'.') { usize::try_from(self.count(rest)?).ok() } else { None };
        let bits = match take_all(rest, b"hl") {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let Some(&letter) = rest.split_off_first() else { return Ok(None) };
        let spec = Spec { flags, width, precision, letter };
        Ok(Some(match letter {
            b'%' => vec![b'%'],
            _ if self.arguments_read >= MAX_ARGUMENTS => return Ok(None),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => spec.integer(self.argument(bits.max(32) / 8)?, bits as u32),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => spec.float(f64::from_bits(self.argument(8)?)),
            b'c' => spec.pad("", &[self.argument(4)? as u8], false),
            b'p' => match self.argument(8)? {
                0 => spec.pad("", b"(nil)", false),
                address => spec.pad("0x", format!("{address:x}").as_bytes(), true),
            },
            b's' => match (self.argument(8)?, precision.unwrap_or(MAX_BYTES)) {
                (0, limit) => spec.pad("", if limit < 6 { b"" } else { b"(null)" }, false),
                (address, limit) => spec.pad("", &self.string(address, limit)?, false),
            },
            _ => return Ok(None),
        }))
    }
}

fn take_one(rest: &mut &[u8], byte: u8) -> bool {
    rest.first() == Some(&byte) && rest.split_off_first().is_some()
}

fn take_all<'a>(rest: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    taken
}

struct Spec<'a> {
    flags: &'a [u8],
    /// Negative to pad on the right.
    width: i64,
    precision: Option<usize>,
    letter: u8,
}

impl Spec<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.has(b'+'), self.has(b' ')) {
            (true, _, _) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], may_use_zeros: bool) -> Vec<u8> {
        let missing = (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len());
        let mut text = if self.has(b'-') || self.width < 0 {
            [prefix.as_bytes(), body, &vec![b' '; missing]].concat()
        } else if self.has(b'0') && may_use_zeros {
            [prefix.as_bytes(), &vec![b'0'; missing], body].concat()
        } else {
            [&vec![b' '; missing], prefix.as_bytes(), body].concat()
        };
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    fn integer(&self, argument: u64, bits: u32) -> Vec<u8> {
        let signed = matches!(self.letter, b'd' | b'i');
        let value = super::field(argument, bits, signed);
        let (prefix, digits) = match self.letter {
            _ if signed => (self.sign(value < 0), value.unsigned_abs().to_string()),
            b'u' => ("", (value as u64).to_string()),
            b'o' => ("", format!("{value:o}")),
            _ => (if self.has(b'#') && value != 0 { "0x" } else { "" }, format!("{value:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let zeros = self.precision.unwrap_or(1).saturating_sub(digits.len());
        let zeros = zeros.max((self.letter == b'o' && self.has(b'#')).into());
        self.pad(prefix, ("0".repeat(zeros) + digits).as_bytes(), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let (sign, value) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        // Rust's formatter takes at most a u16, and %g adds up to three.
        let precision = self.precision.unwrap_or(6).min(usize::from(u16::MAX) - 4);
        let (base, (mut digits, exponent)) = match self.letter.to_ascii_lowercase() {
            b'f' => ("", (format!("{value:.precision$}"), String::new())),
            b'e' => ("", scientific(value, precision)),
            b'g' => ("", general(value, precision.max(1), self.has(b'#'))),
            _ => ("0x", hexadecimal(value, self.precision)),
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        self.pad(&format!("{sign}{base}"), (digits + &exponent).as_bytes(), true)
    }
}

fn decimal_parts(value: f64, precision: usize) -> (String, i64) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().unwrap_or_default())
}

/// This and the next two give the digits and the exponent's text.
fn scientific(value: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal_parts(value, precision);
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let (_, power) = decimal_parts(value, significant - 1);
    let (digits, exponent) = if (-4..significant as i64).contains(&power) {
        (format!("{value:.*}", (significant as i64 - 1 - power) as usize), String::new())
    } else {
        scientific(value, significant - 1)
    };
    (if keeps_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let exact = super::format::Exact::of(value);
    let kept = precision.map_or(FRACTION_DIGITS, |digits| digits.min(FRACTION_DIGITS));
    let rounded = (exact.significand as f64 / (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1) + &"0".repeat(precision.map_or(0, |digits| digits - kept));
    if digits.len() > 1 {
        digits.insert(1, '.');
    }
    let exponent = if value == 0.0 { 0 } else { exact.exponent + 52 };
    (if precision.is_some() { digits } else { without_trailing_zeros(&digits) }, format!("p{exponent:+}"))
}

fn without_trailing_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
}
