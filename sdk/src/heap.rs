//! A heap for instances that live for one request.
//!
//! The host restores every page that a request writes to, so blocks are cut one after another from
//! a single frontier. Freed blocks are kept by size for reuse, so that loops do not use up memory.

use std::{alloc::Layout, ops::Range};

/// A WebAssembly page.
pub(crate) const PAGE: usize = 64 * 1024;
/// The least size and alignment of a block.
const GRAIN: usize = 16;
/// Enough classes for blocks of 2 GiB.
const CLASSES: usize = 104;
/// Room for an ordinary request, so that it does not pay the two system calls of growing.
const READY: usize = 24 * 1024;

/// Linear memory, by address.
pub(crate) trait Memory {
    /// What is free before any growth.
    fn spare(&self) -> Range<usize>;
    /// Adds pages and gives the address of the first.
    fn grow(&mut self, pages: usize) -> Option<usize>;
    fn load(&self, block: usize) -> usize;
    fn store(&mut self, block: usize, word: usize);
}

pub(crate) struct Heap<M> {
    memory: M,
    next: usize,
    end: usize,
    /// The first free block of each class, or 0. A free block starts with the address of the next.
    free: [usize; CLASSES],
}

/// The class of a size, and the size of its blocks: four classes to each doubling.
fn class(size: usize) -> (usize, usize) {
    let grains = size.saturating_sub(1) / GRAIN;
    let shift = (grains | 4).ilog2() as usize - 2;
    let steps = grains >> shift;
    (shift * 4 + steps, ((steps + 1) << shift) * GRAIN)
}

impl<M: Memory> Heap<M> {
    pub(crate) const fn new(memory: M) -> Self {
        Self { memory, next: 0, end: 0, free: [0; CLASSES] }
    }

    pub(crate) fn allocate(&mut self, layout: Layout) -> Option<usize> {
        let (class, size) = class(layout.size());
        let reused = *self.free.get(class)?;
        let misaligned = layout.align().max(GRAIN) - 1;
        if reused != 0 && reused & misaligned == 0 {
            self.free[class] = self.memory.load(reused);
            return Some(reused);
        }
        self.reserve(size.checked_add(misaligned)?)?;
        let block = (self.next + misaligned) & !misaligned;
        self.next = block + size;
        Some(block)
    }

    pub(crate) fn free(&mut self, block: usize, size: usize) {
        let (class, size) = class(size);
        if block + size == self.next {
            self.next = block;
        } else {
            self.memory.store(block, self.free[class]);
            self.free[class] = block;
        }
    }

    /// Resizes a block where it stands, if that is possible.
    pub(crate) fn resize(&mut self, block: usize, from: usize, to: usize) -> bool {
        let ((_, from), (class, to)) = (class(from), class(to));
        // Such a block must be used up first, or a loop would leave one more behind on each turn.
        if self.free.get(class) != Some(&0) {
            return from == to;
        }
        let last = |heap: &Self| block + from == heap.next;
        if last(self) && self.reserve(to.saturating_sub(from)).is_some() && last(self) {
            self.next = block + to;
            return true;
        }
        from == to
    }

    /// Prepares for the snapshot. Blocks freed so far lie scattered, and each would dirty a page.
    pub(crate) fn settle(&mut self) {
        self.free = [0; CLASSES];
        self.reserve(READY);
    }

    #[inline]
    fn reserve(&mut self, size: usize) -> Option<()> {
        if self.end - self.next >= size { Some(()) } else { self.extend(size) }
    }

    #[cold]
    fn extend(&mut self, size: usize) -> Option<()> {
        if self.end == 0 {
            Range { start: self.next, end: self.end } = self.memory.spare();
        }
        while self.end - self.next < size {
            let pages = (size - (self.end - self.next)).div_ceil(PAGE);
            let start = self.memory.grow(pages)?;
            if start != self.end {
                // The plugin grew the memory too, and what lies between is not ours.
                self.next = start;
            }
            self.end = start + pages * PAGE;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::{collection::vec, prelude::*};

    use super::*;

    #[derive(Default)]
    struct Fake {
        grown: usize,
        words: HashMap<usize, usize>,
    }

    impl Memory for Fake {
        fn spare(&self) -> Range<usize> {
            PAGE - 1000..PAGE
        }

        fn grow(&mut self, pages: usize) -> Option<usize> {
            (self.grown + pages <= 1024).then(|| {
                self.grown += pages;
                (1 + self.grown - pages) * PAGE
            })
        }

        fn load(&self, block: usize) -> usize {
            self.words[&block]
        }

        fn store(&mut self, block: usize, word: usize) {
            self.words.insert(block, word);
        }
    }

    fn bytes(size: usize) -> Layout {
        Layout::from_size_align(size, 1).unwrap()
    }

    proptest! {
        #[test]
        fn live_blocks_are_aligned_and_never_overlap(steps in vec((0..4, 1..70_000usize, 0..9u32), 1..80)) {
            let mut heap = Heap::new(Fake::default());
            let mut live: Vec<(usize, usize)> = Vec::new();
            for (step, number, power) in steps {
                let (size, chosen) = (1 + (number >> power), number % live.len().max(1));
                match (step, live.get(chosen).copied()) {
                    (0, Some((block, was))) => {
                        heap.free(block, was);
                        live.remove(chosen);
                    }
                    (1, Some((block, was))) if heap.resize(block, was, size) => live[chosen].1 = size,
                    _ => {
                        let block = heap.allocate(Layout::from_size_align(size, 1 << power).unwrap()).unwrap();
                        prop_assert_eq!(block % (1 << power), 0);
                        live.push((block, size));
                    }
                }
                live.sort_unstable();
                prop_assert!(live.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0));
                prop_assert!(live.iter().all(|(block, size)| block + size <= heap.end));
            }
        }
    }

    #[test]
    fn copying_an_ever_longer_string_reuses_memory() {
        let mut heap = Heap::new(Fake::default());
        let mut held = (heap.allocate(bytes(1)).unwrap(), 1);
        for size in (100..1_000_000).step_by(100) {
            let longer = heap.allocate(bytes(size)).unwrap();
            heap.free(held.0, held.1);
            held = (longer, size);
        }
        assert!(heap.memory.grown * PAGE < 16_000_000, "for 5 GB allocated in all");
    }

    #[test]
    fn a_loop_that_grows_a_buffer_reuses_memory() {
        let mut heap = Heap::new(Fake::default());
        for _ in 0..10_000 {
            let mut buffer = heap.allocate(bytes(16)).unwrap();
            if !heap.resize(buffer, 16, 4096) {
                let small = std::mem::replace(&mut buffer, heap.allocate(bytes(4096)).unwrap());
                heap.free(small, 16);
            }
            let result = heap.allocate(bytes(32)).unwrap();
            heap.free(buffer, 4096);
            heap.free(result, 32);
        }
        assert_eq!(heap.memory.grown, 1);
    }

    #[test]
    fn a_settled_heap_serves_a_request_side_by_side_without_growing() {
        let mut heap = Heap::new(Fake::default());
        let early = heap.allocate(bytes(64)).unwrap();
        heap.allocate(bytes(64));
        heap.free(early, 64);
        heap.settle();
        let grown = heap.memory.grown;
        let blocks: Vec<_> = (0..300).map(|_| heap.allocate(bytes(64)).unwrap()).collect();
        assert!(blocks.windows(2).all(|pair| pair[1] == pair[0] + 64));
        assert_eq!(heap.memory.grown, grown);
    }

    #[test]
    fn exhaustion_is_refused_and_leaves_the_heap_usable() {
        let mut heap = Heap::new(Fake::default());
        assert_eq!(heap.allocate(bytes(i32::MAX as usize)), None);
        assert!(heap.allocate(bytes(100)).is_some());
    }
}
