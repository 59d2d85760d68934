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
    own: &'a [&'a [u32]],
    first_own_row: usize,
    /// If the own rows go on from the last row to the first, how many rows there are.
    period: Option<usize>,
}

/// Consecutive words of a plane.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub first_row: usize,
    pub words: &'a [u32],
    period: Option<usize>,
}

impl Window<'_> {
    /// Where a row is in `words`. It may be outside them, on either side.
    #[inline]
    pub fn place(&self, row: isize) -> isize {
        let place = row - self.first_row as isize;
        let Some(period) = self.period.map(|period| period as isize) else { return place };
        // The rows that the window lacks are counted half before it and half after.
        let before = (period - self.words.len() as isize) / 2;
        match place + before {
            ..0 => place + period,
            shifted if shifted >= period => place - period,
            _ => place,
        }
    }
}

impl<'a> Planes<'a> {
    /// The planes while nothing writes them.
    pub fn whole(whole: &'a [Words]) -> Self {
        Self { whole, taken: &[], own: &[], first_own_row: 0, period: None }
    }

    /// The planes during a pass. `own` starts with the rows, from `first_own_row` on, of each plane in `taken`.
    pub fn during_pass(whole: &'a [Words], taken: &'a [usize], own: &'a [&'a [u32]], first_own_row: usize) -> Self {
        Self { whole, taken, own, first_own_row, period: None }
    }

    /// As [`Planes::during_pass`], where `own` may go on from the last of `rows` rows to the first.
    pub fn in_band(
        whole: &'a [Words],
        taken: &'a [usize],
        own: &'a [&'a [u32]],
        first_own_row: usize,
        rows: usize,
    ) -> Self {
        Self { whole, taken, own, first_own_row, period: Some(rows) }
    }

    /// As much of a plane as this thread may read.
    #[inline]
    pub fn window(&self, plane: usize) -> Window<'a> {
        match self.taken.binary_search(&plane) {
            Ok(place) => Window { first_row: self.first_own_row, words: self.own[place], period: self.period },
            Err(_) => Window { first_row: 0, words: &self.whole[plane], period: None },
        }
    }
}
