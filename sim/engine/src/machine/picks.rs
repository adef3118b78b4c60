//! Which of a grid's blocks a run takes, where it takes only some. A unit is a cluster, or a block if there are none.

use crate::memory::scramble;

/// One unit from each of equal stretches of the grid, at a place in it that looks random and is always the same.
#[derive(Clone, Copy, Debug)]
pub struct Picks {
    /// The units of the grid, and how many are taken.
    pub units: u64,
    pub count: u64,
    /// A stretch's length, as a fraction that is at least 1.
    pub stride: (u64, u64),
    /// So many picks fill each SM's first slot, and so many all slots. The blocks that start together on an SM then lie
    /// as far apart as they would on the whole chip, and have as much in common.
    pub first_round: u64,
    pub first_wave: u64,
}

impl Picks {
    pub fn spread(units: u64, count: u64) -> Self {
        Picks { units, count, stride: (units, count), first_round: 1, first_wave: 0 }
    }

    pub fn unit(&self, pick: u64) -> u64 {
        let start = |pick: u64| (u128::from(pick) * u128::from(self.stride.0) / u128::from(self.stride.1)) as u64;
        let (from, to) = (start(pick), start(pick + 1).min(self.units));
        let seed = if pick < self.first_wave { pick % self.first_round } else { pick };
        from + ((u128::from(scramble(scramble(seed + 1))) * u128::from(to - from)) >> u32::BITS) as u64
    }
}

/// The units that a run takes, in order.
#[derive(Clone, Copy, Debug)]
pub enum Queue {
    /// From the first on.
    All,
    Picked(Picks),
    /// The first, and this one.
    Ends(u64),
}

impl Queue {
    pub fn unit(&self, place: u64) -> u64 {
        match self {
            Queue::All => place,
            Queue::Picked(picks) => picks.unit(place),
            Queue::Ends(last) => place * last,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stretch_gives_one_unit_and_no_column_of_a_grid_is_favoured() {
        let picks = Picks::spread(64 * 4000, 4000);
        let mut columns = [0; 64];
        for pick in 0..picks.count {
            assert_eq!(picks.unit(pick) / 64, pick);
            columns[picks.unit(pick) as usize % 64] += 1;
        }
        // A column's count is binomial, with a mean of 62.5 and a deviation of 7.8.
        assert!(columns.iter().all(|count| (31..94).contains(count)), "{columns:?}");
    }

    #[test]
    fn an_sms_first_blocks_lie_a_chips_width_apart() {
        let picks = Picks { units: 1000, count: 38, stride: (132, 5), first_round: 5, first_wave: 20 };
        assert!((0..15).all(|pick| picks.unit(pick + 5) == picks.unit(pick) + 132));
        assert!((976..1000).contains(&picks.unit(37)));
    }
}
