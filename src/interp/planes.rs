//! The planes as one thread may read them.

use super::memory::Words;

/// Every plane that a pass only reads, and this thread's own rows of those that it writes in place.
///
/// A pass writes a plane in place only if each row reads just its own word there. So the plane is taken out of
/// the list, and each thread borrows the rows that it has claimed. No thread can see words that another writes.
#[derive(Clone, Copy)]
pub struct Planes<'a> {
    /// A plane that has been taken out is empty here.
    whole: &'a [Words],
    /// The numbers of the planes that have been taken out, in order.
    taken: &'a [usize],
    /// This thread's rows of each of those.
    own: &'a [&'a mut [u32]],
    first_own_row: usize,
}

/// Consecutive words of a plane.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub first_row: usize,
    pub words: &'a [u32],
}

impl<'a> Planes<'a> {
    /// The planes while nothing writes them.
    pub fn whole(whole: &'a [Words]) -> Self {
        Self { whole, taken: &[], own: &[], first_own_row: 0 }
    }

    /// The planes during a pass. `own` starts with the rows, from `first_own_row` on, of each plane in `taken`.
    pub fn during_pass(whole: &'a [Words], taken: &'a [usize], own: &'a [&'a mut [u32]], first_own_row: usize) -> Self {
        Self { whole, taken, own, first_own_row }
    }

    /// As much of a plane as this thread may read.
    #[inline]
    pub fn window(&self, plane: usize) -> Window<'a> {
        match self.taken.binary_search(&plane) {
            Ok(place) => Window { first_row: self.first_own_row, words: self.own[place] },
            Err(_) => Window { first_row: 0, words: &self.whole[plane] },
        }
    }
}
