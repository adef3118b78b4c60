//! Dividing a sweep's points into shares.

use std::str::FromStr;

use crate::diagnostic::{Code, Diagnostic};

/// One of several equal shares of a sweep's points. It is parsed from `I/N`, with I from 1 to N.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 0.
    number: usize,
    shards: usize,
}

impl Shard {
    /// The shard of a point, from 0. Points are dealt like cards, and each round starts one shard further on, or else
    /// a shard could get the slowest value of the last axis every time.
    pub(super) fn of(point: usize, shards: usize) -> usize {
        (point + point / shards) % shards
    }

    pub(super) fn holds(self, point: usize) -> bool {
        Shard::of(point, self.shards) == self.number
    }
}

impl FromStr for Shard {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(number, shards)| (number.parse::<usize>(), shards.parse())) {
            Some((Ok(number), Ok(shards))) if (1..=shards).contains(&number) => {
                Ok(Shard { number: number - 1, shards })
            }
            _ => Err(Code::InvalidValue.error("write I/N, such as 3/8, with I from 1 to N")),
        }
    }
}

#[test]
fn each_shard_gets_each_value_of_an_axis_as_long_as_the_shards() {
    let dealt: std::collections::HashSet<_> = (0..16).map(|point| (Shard::of(point, 4), point % 4)).collect();
    assert_eq!(dealt.len(), 16);
}
