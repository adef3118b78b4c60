//! The dimensions with which the source declares a shared array. PTX keeps only its size in bytes.

/// Macros may name one another in a circle, and each may have several definitions.
const DEEPEST: u32 = 6;
const MOST_VALUES: usize = 16;
const MOST_TOKENS: usize = 64;
const MOST_DIMENSIONS: usize = 4;

/// Source text, in which a name may have any of the values that it is given anywhere: which `#if` holds is not known.
pub struct SourceText<'a> {
    /// The tokens of each file, with its line ends.
    files: Vec<Vec<&'a str>>,
    /// For names that nothing defines.
    template_arguments: Vec<u64>,
}

impl<'a> SourceText<'a> {
    pub fn new(texts: &'a [String], template_arguments: Vec<u64>) -> Self {
        SourceText { files: texts.iter().map(|text| tokens(text)).collect(), template_arguments }
    }

    /// For each shared array of this name, the dimensions that it may have. The one that is declared last before `line`
    /// of the first file comes first.
    pub fn dimensions(&self, name: &str, line: u32) -> Vec<Vec<Vec<u64>>> {
        let mut found = Vec::new();
        for (file, tokens) in self.files.iter().enumerate() {
            let (mut at_line, mut is_shared) = (1, false);
            for (at, &token) in tokens.iter().enumerate() {
                at_line += u32::from(token == "\n");
                is_shared = token == "__shared__" || is_shared && token != ";";
                if is_shared && token == name {
                    found.push(((file, line.wrapping_sub(at_line)), self.brackets(&tokens[at + 1..])));
                }
            }
        }
        found.sort_by_key(|(distance, _)| *distance);
        found.into_iter().map(|(_, readings)| readings).collect()
    }

    /// Each way to read the `[…][…]` at the start.
    fn brackets(&self, mut tokens: &[&str]) -> Vec<Vec<u64>> {
        let mut ways = vec![Vec::new()];
        while let ["[", rest @ ..] = tokens {
            let Some(end) = rest.iter().position(|&token| token == "]") else { break };
            let sizes = self.values(&rest[..end], 0);
            let longer = |way: &Vec<u64>| sizes.iter().map(|&size| [&way[..], &[size]].concat()).collect::<Vec<_>>();
            ways = ways.iter().filter(|way| way.len() < MOST_DIMENSIONS).flat_map(longer).collect();
            tokens = &rest[end + 1..];
        }
        ways
    }

    /// Of an integer expression. None if it has anything else.
    fn values(&self, tokens: &[&str], depth: u32) -> Vec<u64> {
        type Operator = (&'static str, fn(u64, u64) -> Option<u64>);
        /// From the loosest to the tightest.
        const OPERATORS: [&[Operator]; 3] = [
            &[("<<", |a, b| a.checked_shl(b.try_into().ok()?)), (">>", |a, b| a.checked_shr(b.try_into().ok()?))],
            &[("+", u64::checked_add), ("-", u64::checked_sub)],
            &[("*", u64::checked_mul), ("/", u64::checked_div), ("%", u64::checked_rem)],
        ];
        if tokens.len() > MOST_TOKENS {
            return Vec::new();
        }
        for operators in OPERATORS {
            let mut nesting = 0;
            for (at, &token) in tokens.iter().enumerate().rev() {
                nesting += i32::from(token == ")") - i32::from(token == "(");
                if let Some((_, apply)) = operators.iter().find(|(sign, _)| nesting == 0 && *sign == token) {
                    let (left, right) = (self.values(&tokens[..at], depth), self.values(&tokens[at + 1..], depth));
                    return first_few(left.iter().flat_map(|&a| right.iter().filter_map(move |&b| apply(a, b))));
                }
            }
        }
        match *tokens {
            ["(", ref inner @ .., ")"] => self.values(inner, depth),
            [number] if number.starts_with(|first: char| first.is_ascii_digit()) => {
                number.trim_end_matches(['u', 'U', 'l', 'L']).parse().into_iter().collect()
            }
            [name] if depth < DEEPEST => {
                let definitions = self.definitions(name).take(MOST_VALUES);
                let defined = first_few(definitions.flat_map(|definition| self.values(definition, depth + 1)));
                first_few(
                    defined.into_iter().chain(self.template_arguments.iter().copied().filter(|_| !self.is_macro(name))),
                )
            }
            _ => Vec::new(),
        }
    }

    fn is_macro(&self, name: &str) -> bool {
        self.files.iter().any(|tokens| tokens.windows(2).any(|pair| pair == ["define", name]))
    }

    /// What follows each `#define NAME` and `NAME =`.
    fn definitions(&self, name: &str) -> impl Iterator<Item = &[&'a str]> {
        self.files.iter().flat_map(move |tokens| {
            (0..tokens.len()).filter_map(move |at| match tokens[at..] {
                ["define", defined, ref rest @ ..] | [defined, "=", ref rest @ ..] if defined == name => {
                    rest.split(|token| ["\n", ";", ",", ">", "}"].contains(token)).next()
                }
                _ => None,
            })
        })
    }
}

fn first_few(values: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut few = Vec::new();
    for value in values {
        if few.len() < MOST_VALUES && !few.contains(&value) {
            few.push(value);
        }
    }
    few
}

/// Words, marks and line ends, without comments.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut all = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match text.get(..2) {
            Some("//") => text.find('\n').unwrap_or(text.len()),
            Some("/*") => text.find("*/").map_or(text.len(), |end| end + 2),
            Some("<<" | ">>") => 2,
            _ if is_in_word(first) => text.find(|c| !is_in_word(c)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        if first.is_whitespace() || first == '/' && length > 1 {
            all.extend(token.matches('\n'));
        } else {
            all.push(token);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_are_worked_out_from_macros_and_constants() {
        let text = "#define W (1 << 5) // wide\nconstexpr int H = W / 2 - 4, LOOP = LOOP;
            __global__ void a() { __shared__ float t[2][2]; }
            __global__ void b() { __shared__ /* t[1] */ float s[LOOP], t[H][2 * (W + 1u)]; t[0][0] = 1; }";
        let texts = [text.to_owned()];
        let source = SourceText::new(&texts, Vec::new());
        assert_eq!(source.dimensions("t", 4), [[[12, 66]], [[2, 2]]]);
        assert_eq!(source.dimensions("t", 3)[0], [[2, 2]]);
        assert_eq!(source.dimensions("s", 4)[0].len(), 0);
    }
}
