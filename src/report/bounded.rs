//! Collections that stay small however long a run is. The event log keeps the rest.

use serde::{Deserialize, Serialize};

/// The first `LIMIT` items, and a count of those after them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capped<T, const LIMIT: usize> {
    pub items: Vec<T>,
    pub omitted: usize,
}

impl<T, const LIMIT: usize> Default for Capped<T, LIMIT> {
    fn default() -> Self {
        Self { items: Vec::new(), omitted: 0 }
    }
}

impl<T, const LIMIT: usize> Capped<T, LIMIT> {
    pub fn push(&mut self, item: T) {
        self.push_ranked(item, |_| false);
    }

    pub fn push_if_new(&mut self, item: T)
    where
        T: PartialEq,
    {
        if !self.items.contains(&item) {
            self.push(item);
        }
    }

    /// Once the list is full, an item that matters takes the place of one that does not.
    pub fn push_ranked(&mut self, item: T, matters: impl Fn(&T) -> bool) {
        if self.items.len() >= LIMIT {
            self.omitted += 1;
            let spare = matters(&item).then(|| self.items.iter().rposition(|kept| !matters(kept)));
            let Some(spare) = spare.flatten() else { return };
            self.items.remove(spare);
        }
        self.items.push(item);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_list_still_takes_what_matters() {
        let mut list = Capped::<i32, 3>::default();
        for item in [1, -2, 3, 4, -5, -6, -7] {
            list.push_ranked(item, |item| *item < 0);
        }
        assert_eq!((list.items, list.omitted), (vec![-2, -5, -6], 4));
    }
}
