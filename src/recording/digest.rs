//! A few lines that stand for a buffer of any size.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::workload::{Element, MatchRule, Number};

const PARTS: usize = 4;

/// A few lines that stand for a buffer of any size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// XXH3 of the bytes.
    hash: String,
    /// Absent for a buffer that the launches left as it was.
    #[serde(flatten)]
    written: Option<Changed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Changed {
    /// A sum of hashes of the elements and their indices, with all NaNs alike.
    ordered_hash: String,
    /// The same without the indices.
    unordered_hash: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    floats: Option<Sketch>,
    kept_every: usize,
    /// Elements 0, `kept_every`, 2 × `kept_every` and so on.
    kept: String,
}

/// Sums of the finite elements under random weights of size about 1, for each quarter of the buffer. The sums of two
/// buffers differ by about the norm of their difference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sketch {
    sums: [f64; PARTS],
    norms: [f64; PARTS],
    /// As `ordered_hash`, of the infinities and NaNs.
    non_finite_hash: String,
}

/// How a buffer agrees with the one that was digested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DigestMatch {
    /// It has the same values.
    Equal,
    /// Within the buffer's tolerance.
    Close,
    /// How it differs.
    Different(String),
}

impl Digest {
    /// Keeps at most `keep` elements, evenly spread, of a buffer that the launches changed.
    pub fn new(element: Element, memory: &[u8], is_written: bool, keep: usize) -> Self {
        Digest { hash: hex(xxh3_64(memory)), written: is_written.then(|| Changed::new(element, memory, keep)) }
    }

    /// How `memory`, the buffer called `name`, agrees with the one that was digested.
    pub fn compare(&self, name: &str, element: Element, memory: &[u8], comparison: MatchRule) -> DigestMatch {
        if comparison == MatchRule::Ignored || self.hash == hex(xxh3_64(memory)) {
            return DigestMatch::Equal;
        }
        let Some(recorded) = &self.written else {
            return DigestMatch::Different(format!("{name} changed, but the GPU left it as it was"));
        };
        let found = Changed::new(element, memory, 0);
        let share = match comparison {
            _ if found.ordered_hash == recorded.ordered_hash => return DigestMatch::Equal,
            MatchRule::Unordered if found.unordered_hash == recorded.unordered_hash => return DigestMatch::Equal,
            MatchRule::Unordered => return DigestMatch::Different(format!("{name} holds other values than the GPU's")),
            MatchRule::Within(share) => share,
            MatchRule::Exact | MatchRule::Ignored => 0.0,
        };
        let error = recorded.floats.as_ref().zip(found.floats.as_ref()).and_then(|(a, b)| a.relative_error_of(b));
        let size = match error {
            Some(error) if share > 0.0 && error <= share => return DigestMatch::Close,
            Some(error) => format!(" by about {error:.1e} of its norm"),
            None => String::new(),
        };
        DigestMatch::Different(match recorded.first_difference(element, memory, share) {
            Some(difference) => format!("{name}{difference}"),
            None => format!("{name} differs from the GPU's{size}, in elements that were not kept"),
        })
    }
}

impl Changed {
    fn new(element: Element, memory: &[u8], keep: usize) -> Self {
        let elements = || memory.chunks_exact(element.bytes());
        let part_length = elements().len().div_ceil(PARTS);
        let [mut ordered, mut unordered, mut non_finite] = [0u64; 3];
        let [mut sums, mut squares] = [[0f64; PARTS]; 2];
        for (index, bytes) in elements().enumerate() {
            let (number, place) = (element.decode(bytes), mix(index as u64));
            let hash = mix(match number {
                Number::Integer(value) => value as u64,
                Number::Float(value) if value.is_nan() => u64::MAX,
                Number::Float(value) => value.to_bits(),
            });
            let placed = mix(hash ^ place.rotate_left(32));
            (ordered, unordered) = (ordered.wrapping_add(placed), unordered.wrapping_add(hash));
            match number {
                Number::Integer(_) => {}
                Number::Float(value) if value.is_finite() => {
                    let size = 0.5 + f64::from((place >> 32) as u32) / 2f64.powi(32);
                    sums[index / part_length] += value * if place & 1 == 0 { size } else { -size };
                    squares[index / part_length] += value * value;
                }
                Number::Float(_) => non_finite = non_finite.wrapping_add(placed),
            }
        }
        let has_sketch = element.is_float() && squares.iter().all(|sum| sum.is_finite());
        // An odd step comes to every lane.
        let kept_every = elements().len().div_ceil(keep.max(1)) | 1;
        let kept: Vec<String> = elements().step_by(kept_every).take(keep).map(|bytes| element.show(bytes)).collect();
        Changed {
            ordered_hash: hex(ordered),
            unordered_hash: hex(unordered),
            floats: has_sketch.then(|| Sketch {
                sums,
                norms: squares.map(f64::sqrt),
                non_finite_hash: hex(non_finite),
            }),
            kept_every,
            kept: kept.join(" "),
        }
    }

    /// The first kept element that is off by more than `share` of itself.
    fn first_difference(&self, element: Element, memory: &[u8], share: f64) -> Option<String> {
        let found = memory.chunks_exact(element.bytes()).enumerate().step_by(self.kept_every.max(1));
        found.zip(self.kept.split_whitespace()).find_map(|((index, bytes), kept)| {
            let (shown, expected) = (element.show(bytes), kept.parse::<f64>().ok()?);
            let distance = (element.decode(bytes).to_f64() - expected).abs();
            let is_close = share > 0.0 && distance.is_finite() && distance <= share * expected.abs();
            (shown != kept && !is_close).then(|| format!("[{index}] is {shown}, but the GPU gave {kept}"))
        })
    }
}

impl Sketch {
    /// Of the worst part. `None` where the infinities or NaNs differ.
    fn relative_error_of(&self, other: &Sketch) -> Option<f64> {
        let error = |part: usize| match (self.sums[part] - other.sums[part]).abs() {
            0.0 => 0.0,
            distance => distance / self.norms[part],
        };
        (self.non_finite_hash == other.non_finite_hash).then(|| (0..PARTS).map(error).fold(0.0, f64::max))
    }
}

/// One step of SplitMix64.
fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(recorded: &[f32], found: &[f32], comparison: MatchRule) -> DigestMatch {
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        let text = serde_json::to_string(&Digest::new(Element::F32, &bytes(recorded), true, 8)).unwrap();
        serde_json::from_str::<Digest>(&text).unwrap().compare("y", Element::F32, &bytes(found), comparison)
    }

    fn differs(text: &str) -> DigestMatch {
        DigestMatch::Different(text.into())
    }

    #[test]
    fn exact_comparison_names_the_first_difference_and_takes_nans_as_alike() {
        assert_eq!(compare(&[1.0, f32::NAN], &[1.0, -f32::NAN], MatchRule::Exact), DigestMatch::Equal);
        let swapped = compare(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0], MatchRule::Exact);
        assert_eq!(swapped, differs("y[1] is 3.0, but the GPU gave 2.0"));
    }

    #[test]
    fn unordered_comparison_counts_each_value() {
        assert_eq!(compare(&[1.0, 2.0, 2.0], &[2.0, 1.0, 2.0], MatchRule::Unordered), DigestMatch::Equal);
        assert_ne!(compare(&[1.0, 2.0, 2.0], &[2.0, 1.0, 1.0], MatchRule::Unordered), DigestMatch::Equal);
    }

    #[test]
    fn a_tolerance_covers_rounding_but_not_one_wrong_element_in_many() {
        let recorded: Vec<f32> = (0..100_000).map(|index| (index as f32).sin()).collect();
        let mut found: Vec<f32> = recorded.iter().map(|value| value.next_up()).collect();
        assert_eq!(compare(&recorded, &found, MatchRule::FOR_FLOATS), DigestMatch::Close);
        assert_ne!(compare(&recorded, &found, MatchRule::Exact), DigestMatch::Close);
        for wrong in [recorded[777] + 0.01, f32::NAN, f32::INFINITY] {
            found[777] = wrong;
            assert!(matches!(compare(&recorded, &found, MatchRule::FOR_FLOATS), DigestMatch::Different(_)));
        }
    }

    #[test]
    fn an_input_must_stay_as_it_was() {
        let input = Digest::new(Element::U8, &[1, 2], false, 8);
        assert_eq!(input.compare("x", Element::U8, &[1, 2], MatchRule::Exact), DigestMatch::Equal);
        let changed = input.compare("x", Element::U8, &[2, 1], MatchRule::Unordered);
        assert_eq!(changed, differs("x changed, but the GPU left it as it was"));
    }
}
