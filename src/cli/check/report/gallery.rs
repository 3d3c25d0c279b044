//! Keeps the pictures of the worst files within a budget, so that a report stays small for any number of them.

use std::collections::BTreeMap;
use std::sync::Mutex;

/// Holds the longest run of lowest ranks that fits the budget, in whatever order they arrive.
pub(super) struct Gallery<Rank>(Mutex<Walls<Rank>>);

struct Walls<Rank> {
    budget: usize,
    used: usize,
    markup: BTreeMap<Rank, String>,
    /// The lowest rank that was turned away.
    cutoff: Option<Rank>,
}

impl<Rank: Ord> Walls<Rank> {
    fn has_room_for(&self, rank: &Rank) -> bool {
        self.cutoff.as_ref().is_none_or(|cutoff| rank < cutoff)
    }
}

impl<Rank: Ord> Gallery<Rank> {
    pub fn new(budget: usize) -> Self {
        Self(Mutex::new(Walls { budget, used: 0, markup: BTreeMap::new(), cutoff: None }))
    }

    /// Whether it is worth drawing the pictures at all.
    pub fn has_room_for(&self, rank: &Rank) -> bool {
        self.0.lock().unwrap().has_room_for(rank)
    }

    pub fn hang(&self, rank: Rank, markup: String) {
        let walls = &mut *self.0.lock().unwrap();
        if walls.has_room_for(&rank) {
            walls.used += markup.len();
            walls.used -= walls.markup.insert(rank, markup).map_or(0, |replaced| replaced.len());
        }
        while walls.used > walls.budget
            && let Some((rank, markup)) = walls.markup.pop_last()
        {
            walls.used -= markup.len();
            walls.cutoff = Some(rank);
        }
    }

    pub fn take(&self, rank: &Rank) -> Option<String> {
        self.0.lock().unwrap().markup.remove(rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_that_fit_are_kept_in_any_order_of_arrival() {
        let sizes = [4, 3, 5, 1, 1];
        for order in [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [3, 2, 0, 4, 1]] {
            let gallery = Gallery::new(10);
            order.into_iter().for_each(|rank| gallery.hang(rank, "x".repeat(sizes[rank])));
            assert_eq!([0, 1, 2, 3, 4].map(|rank| gallery.take(&rank).is_some()), [true, true, false, false, false]);
        }
    }
}
