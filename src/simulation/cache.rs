//! A map of bounded size that threads can share.

use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Keeps at least the `SIZE` entries that were used last, and at most twice as many.
pub(super) struct Cache<K, V, const SIZE: usize>(Mutex<Generations<K, V>>);

/// When `recent` is full it replaces `older`, whose entries are dropped unless they have been used again.
struct Generations<K, V> {
    recent: FxHashMap<K, V>,
    older: FxHashMap<K, V>,
}

impl<K, V, const SIZE: usize> Default for Cache<K, V, SIZE> {
    fn default() -> Self {
        Self(Mutex::new(Generations { recent: FxHashMap::default(), older: FxHashMap::default() }))
    }
}

impl<K: Hash + Eq, V: Clone, const SIZE: usize> Cache<K, V, SIZE> {
    /// The value for `key`, which is made if there is none. Other threads do not wait while it is made.
    pub fn get_or_make<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let older = {
            let mut entries = self.lock();
            if let Some(value) = entries.recent.get(&key) {
                return Ok(value.clone());
            }
            entries.older.remove(&key)
        };
        let value = older.map_or_else(make, Ok)?;
        let mut entries = self.lock();
        if entries.recent.len() >= SIZE {
            entries.older = std::mem::take(&mut entries.recent);
        }
        Ok(entries.recent.entry(key).or_insert(value).clone())
    }

    fn lock(&self) -> MutexGuard<'_, Generations<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
