//! What is known of an array from its declaration.

use std::sync::Arc;

/// What messages need to know of an array.
#[derive(Clone, Debug, Default)]
pub struct Array {
    /// Empty if unknown.
    pub name: String,
    pub bytes: u32,
    /// The size of an element; 0 if unknown.
    pub element: u32,
    /// The length of each dimension, if the declaration is known.
    pub dimensions: Option<Vec<u32>>,
}

impl Array {
    /// An array of one dimension, whose length was chosen at run time.
    pub fn flat(name: &str, element: u32, bytes: u32) -> Array {
        Array {
            name: name.to_owned(),
            bytes,
            element,
            dimensions: Some(vec![0]),
        }
    }

    /// Whether its length was chosen at run time.
    pub fn is_flat(&self) -> bool {
        self.dimensions.as_deref() == Some(&[0])
    }

    /// How many subscripts lead to a part with so many bytes, if it is declared to have such rows.
    pub fn depth_of(&self, bytes: u32) -> Option<usize> {
        let lengths = self.dimensions.as_deref()?;
        let size = |depth: usize| {
            lengths[depth..]
                .iter()
                .fold(self.element, |size, &length| size.saturating_mul(length))
        };
        (1..lengths.len()).find(|&depth| size(depth) == bytes)
    }

    /// The size of an element. If it is unknown, an access of `width` bytes is the best guess.
    pub fn element_bytes(&self, width: u32) -> u32 {
        if self.element > 0 {
            self.element
        } else {
            width
        }
    }
}

/// The place that an access went to, which may lie outside its array.
#[derive(Clone, Debug)]
pub struct Element {
    pub array: Arc<Array>,
    pub offset: i64,
    /// The bytes of the access.
    pub width: u32,
}

impl Element {
    /// Its index in each of the array's dimensions, outermost first.
    pub fn subscripts(&self) -> Vec<i64> {
        let mut index = self
            .offset
            .div_euclid(self.array.element_bytes(self.width).into());
        let dimensions = self.array.dimensions.as_deref().unwrap_or_default();
        let mut subscripts = Vec::new();
        for &length in dimensions
            .iter()
            .skip(1)
            .rev()
            .filter(|&&length| length > 0)
        {
            subscripts.push(index.rem_euclid(length.into()));
            index = index.div_euclid(length.into());
        }
        subscripts.push(index);
        subscripts.reverse();
        subscripts
    }

    /// Whether it is all of a variable that is no array.
    pub fn is_whole_variable(&self) -> bool {
        let Array {
            bytes, dimensions, ..
        } = &*self.array;
        let is_single = match dimensions {
            Some(dimensions) => dimensions.is_empty(),
            None => *bytes == self.array.element_bytes(self.width),
        };
        is_single && self.subscripts() == [0]
    }
}
