//! The parts of a file that have yet to arrive.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug)]
pub struct Holes {
    /// The end of each hole, by its start.
    ends: BTreeMap<u32, u32>,
    bytes: u32,
}

impl Holes {
    pub fn of_file(size: u32) -> Self {
        Self { ends: (size > 0).then_some((0, size)).into_iter().collect(), bytes: size }
    }

    pub fn bytes(&self) -> u32 {
        self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u32>> {
        self.ends.iter().map(|(&start, &end)| start..end)
    }

    /// Whether any of `arrived` was missing.
    pub fn fill(&mut self, arrived: Range<u32>) -> bool {
        let before = self.bytes;
        while let Some((&start, &end)) = self.ends.range(..arrived.end).next_back()
            && end > arrived.start
            && !arrived.is_empty()
        {
            self.ends.remove(&start);
            self.bytes -= end.min(arrived.end) - start.max(arrived.start);
            let rest = [(start, arrived.start), (arrived.end, end)];
            self.ends.extend(rest.into_iter().filter(|(start, end)| start < end));
        }
        self.bytes < before
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn holes_are_the_bytes_that_never_came(
            pieces in proptest::collection::vec((0u32..120, 0u32..30), 0..20),
        ) {
            let mut holes = Holes::of_file(100);
            let mut missing = (0..100).collect::<Vec<_>>();
            for (start, length) in pieces {
                let piece = start..start + length;
                let before = missing.len();
                missing.retain(|byte| !piece.contains(byte));
                prop_assert_eq!(holes.fill(piece), missing.len() < before);
            }
            prop_assert_eq!(holes.bytes() as usize, missing.len());
            prop_assert_eq!(holes.iter().flatten().collect::<Vec<_>>(), missing);
        }
    }
}
