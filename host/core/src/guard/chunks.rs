//! A list that takes many inserts and removals without shifting all its items each time.

/// Shifting this many items costs about as much as passing over the chunks of the longest list.
const CHUNK: usize = 512;

pub(super) struct Chunks<T>(Vec<Vec<T>>);

impl<T> Chunks<T> {
    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// The chunk that holds `index`, and the index within it.
    fn locate(&self, mut index: usize) -> Option<(usize, usize)> {
        for (at, chunk) in self.0.iter().enumerate() {
            if index < chunk.len() {
                return Some((at, index));
            }
            index -= chunk.len();
        }
        None
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.locate(index).map(|(at, index)| &mut self.0[at][index])
    }

    pub fn remove(&mut self, index: usize) -> Option<T> {
        self.locate(index).map(|(at, index)| self.0[at].remove(index))
    }

    /// Appends if `index` is past the end.
    pub fn insert(&mut self, index: usize, item: T) {
        let Some((at, index)) = self.locate(index) else { return self.push(item) };
        self.0[at].insert(index, item);
        if self.0[at].len() > 2 * CHUNK {
            let tail = self.0[at].split_off(CHUNK);
            self.0.insert(at + 1, tail);
        }
    }

    fn push(&mut self, item: T) {
        match self.0.last_mut() {
            Some(chunk) if chunk.len() < CHUNK => chunk.push(item),
            _ => self.0.push(vec![item]),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten()
    }

    pub fn into_vec(self) -> Vec<T> {
        let mut items = Vec::with_capacity(self.len());
        items.extend(self.0.into_iter().flatten());
        items
    }
}

impl<T> FromIterator<T> for Chunks<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut chunks = Self(Vec::new());
        items.into_iter().for_each(|item| chunks.push(item));
        chunks
    }
}
