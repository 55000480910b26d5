//! A core's own version of an array, while other cores read the original.

use super::{Request, Store};

/// The words that are copied from the original at a time.
const PAGE: usize = 256;

/// How a core has an array.
pub enum Slot<'a> {
    Own(Store),
    /// Other cores read it too.
    Lent(&'a Store),
    Draft(Box<Draft<'a>>),
}

pub struct Draft<'a> {
    original: &'a Store,
    /// It means something only in the pages that have been fetched. The rest take no memory.
    pub copy: Store,
    is_fetched: Vec<bool>,
}

impl<'a> Slot<'a> {
    #[inline(always)]
    pub fn store(&self) -> &Store {
        match self {
            Slot::Own(store) => store,
            Slot::Lent(store) => store,
            Slot::Draft(draft) => &draft.copy,
        }
    }

    #[inline(always)]
    pub fn store_mut(&mut self) -> &mut Store {
        match self {
            Slot::Own(store) => store,
            Slot::Draft(draft) => &mut draft.copy,
            Slot::Lent(_) => unreachable!("an array is prepared before it is written"),
        }
    }

    /// Makes the store ready for a request.
    #[inline(always)]
    pub fn prepare(&mut self, request: &Request, will_write: bool) {
        if let Slot::Own(store) = self {
            return store.prepare(request);
        }
        if will_write && let Slot::Lent(original) = *self {
            *self = Slot::Draft(Draft::new(original));
        }
        if let Slot::Draft(draft) = self {
            for stretch in request.stretches() {
                for page in stretch.start / (4 * PAGE)..stretch.end.div_ceil(4 * PAGE) {
                    if !std::mem::replace(&mut draft.is_fetched[page], true) {
                        draft.copy.fetch(draft.original, page * PAGE, PAGE);
                    }
                }
            }
        }
    }
}

impl<'a> Draft<'a> {
    #[cold]
    fn new(original: &'a Store) -> Box<Draft<'a>> {
        Box::new(Draft {
            original,
            copy: original.blank_copy(),
            is_fetched: vec![false; (original.array.bytes as usize).div_ceil(4 * PAGE)],
        })
    }
}
