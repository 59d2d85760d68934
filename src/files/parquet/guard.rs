//! Turns every failure of the `parquet` crate into an error. It panics on some damaged files.

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a call that reads a file. Whatever it used must be dropped if it fails.
pub fn guarded<T>(call: impl FnOnce() -> Result<T>) -> io::Result<T> {
    // A caught panic is still printed by the process's hook, so that is skipped for these calls alone.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                earlier(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    result.map_err(|_| damaged("its parts do not agree"))?.map_err(damaged)
}

pub fn damaged(cause: impl Display) -> io::Error {
    io::Error::other(format!("it is damaged or cut short, or is not a Parquet file ({cause})"))
}

/// Pages whose dictionaries have no more entries than bits. The crate allocates for a count before it checks
/// that, and a failed allocation cannot be caught.
pub struct CheckedPages(pub Box<dyn PageReader>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.0.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) if num_values as usize > 8 * buf.len() => {
                Err(ParquetError::General("a dictionary is too short for its entries".to_owned()))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.0.at_record_boundary()
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
