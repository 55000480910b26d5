//! A table with an entry for each array that a launch has touched.

use super::ArrayId;

/// What a listener keeps for each array that it has heard of.
pub struct PerArray<T>(Vec<Option<Box<T>>>);

impl<T> Default for PerArray<T> {
    fn default() -> PerArray<T> {
        PerArray(Vec::new())
    }
}

impl<T> PerArray<T> {
    #[inline(always)]
    pub fn get_or_insert_with(&mut self, id: ArrayId, make: impl FnOnce() -> T) -> &mut T {
        if self.get(id).is_none() {
            self.insert(id, make);
        }
        self.get_mut(id).expect("it has just been made")
    }

    #[cold]
    #[inline(never)]
    fn insert(&mut self, id: ArrayId, make: impl FnOnce() -> T) {
        self.0.resize_with(self.0.len().max(id.0 + 1), || None);
        self.0[id.0] = Some(Box::new(make()));
    }

    pub fn get(&self, id: ArrayId) -> Option<&T> {
        self.0.get(id.0)?.as_deref()
    }

    pub fn entries(&self) -> impl Iterator<Item = (ArrayId, &T)> {
        let entries = self.0.iter().enumerate();
        entries.filter_map(|(id, entry)| Some((ArrayId(id), entry.as_deref()?)))
    }

    pub fn get_mut(&mut self, id: ArrayId) -> Option<&mut T> {
        self.0.get_mut(id.0)?.as_deref_mut()
    }

    pub fn into_entries(self) -> impl Iterator<Item = (ArrayId, T)> {
        let entries = self.0.into_iter().enumerate();
        entries.filter_map(|(id, entry)| Some((ArrayId(id), *entry?)))
    }

    pub fn remove(&mut self, id: ArrayId) -> Option<T> {
        self.0.get_mut(id.0)?.take().map(|entry| *entry)
    }
}
