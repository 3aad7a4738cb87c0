//! Enumerates itemsets in ordered batches.

use std::mem;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use basketry_core::{Chunk, ChunkSink, ItemsetColumns, Stopped, TaskResult};

use crate::depth_first_search::{ItemsetFamily, Reporter, Scratch};
use crate::itemset::Itemset;
use crate::{ItemsetSearch, LimitExceeded, count_subsets};

const BATCH_ROW_COUNT: usize = 1 << 16;
const CHUNK_ROW_COUNT: usize = 1 << 12;

/// Consecutive itemsets, each sorted by ID, with their support counts.
#[derive(Default)]
pub struct ItemsetChunk {
    /// The index of their search in [`ItemsetEnumerator::searches`].
    pub search_index: usize,
    pub itemsets: ItemsetColumns,
    pub counts: Vec<u32>,
}

impl ItemsetChunk {
    /// Removes the itemsets below `min_size`, other than the empty one.
    pub fn remove_smaller(&mut self, min_size: usize) {
        let mut retained = Self { search_index: self.search_index, ..Self::default() };
        for (row, (&size, &count)) in self.itemsets.sizes().iter().zip(&self.counts).enumerate() {
            if size == 0 || usize::from(size) >= min_size {
                retained.itemsets.push(&Vec::from_iter(self.itemsets.row(row)));
                retained.counts.push(count);
            }
        }
        *self = retained;
    }
}

impl ItemsetChunk {
    #[inline]
    pub fn push(&mut self, itemset: &[u32], count: u32) {
        self.itemsets.push(itemset);
        self.counts.push(count);
    }
}

impl Chunk for ItemsetChunk {
    fn row_count(&self) -> usize {
        self.counts.len()
    }
}

/// Enumerates the itemsets of each search in turn, starting each with the empty itemset.
pub struct ItemsetEnumerator<'a> {
    pub searches: &'a [ItemsetSearch<'a>],
    /// The maximum number of non-empty itemsets.
    pub limit: u64,
}

impl ItemsetEnumerator<'_> {
    /// Calls `consume` with indexed batches, on any thread. The batches do not depend on the thread count, and memory
    /// does not grow with their number.
    pub fn run<E: Send>(
        &self,
        consume: impl Fn(usize, Vec<ItemsetChunk>) -> Result<(), E> + Sync,
    ) -> Result<Result<(), LimitExceeded>, E> {
        if self.searches.iter().any(ItemsetSearch::has_oversized_itemset) {
            return Ok(Err(LimitExceeded::ItemsetSize));
        }
        if self.searches.iter().map(ItemsetSearch::min_itemset_count).fold(0, u64::saturating_add) > self.limit {
            return Ok(Err(LimitExceeded::PatternCount));
        }
        let searches = self.searches.iter().enumerate();
        let tasks: Vec<_> =
            searches.flat_map(|(index, search)| (0..=search.tasks.len()).map(move |step| (index, step))).collect();
        let (emitted_count, is_oversized) = (&AtomicU64::new(0), &AtomicBool::new(false));
        let produce = |scratch: &mut Scratch, task: usize, sink: ChunkSink<ItemsetChunk>| {
            let (search_index, step) = tasks[task];
            let chunk = ItemsetChunk { search_index, ..ItemsetChunk::default() };
            let mut writer = ChunkWriter { chunk, sink, emitted_count, is_oversized, limit: self.limit };
            if step == 0 {
                writer.chunk.push(&[], self.searches[search_index].transaction_count);
                return sink(writer.chunk);
            }
            self.searches[search_index].run(step - 1, scratch, &mut writer)?;
            writer.flush()
        };
        basketry_core::run_ordered_batches(tasks.len(), BATCH_ROW_COUNT, Scratch::default, produce, consume)?;
        Ok(match () {
            () if is_oversized.load(Ordering::Relaxed) => Err(LimitExceeded::ItemsetSize),
            () if emitted_count.load(Ordering::Relaxed) > self.limit => Err(LimitExceeded::PatternCount),
            () => Ok(()),
        })
    }
}

struct ChunkWriter<'a> {
    chunk: ItemsetChunk,
    sink: ChunkSink<'a, ItemsetChunk>,
    emitted_count: &'a AtomicU64,
    is_oversized: &'a AtomicBool,
    limit: u64,
}

impl Reporter for ChunkWriter<'_> {
    #[inline]
    fn report(&mut self, ItemsetFamily { base, perfect, added_sizes, count }: ItemsetFamily) -> TaskResult {
        if *added_sizes.end() == 0 {
            return self.push(base, count);
        }
        // One large family can exceed the limit, so it is counted before it is expanded.
        if perfect.len() > 16 && count_subsets(perfect.len(), added_sizes.clone()) > self.limit {
            self.emitted_count.fetch_max(self.limit + 1, Ordering::Relaxed);
            return Err(Stopped);
        }
        self.expand(base, perfect, added_sizes, count)
    }

    fn report_oversized(&mut self, _: u32) -> TaskResult {
        self.is_oversized.store(true, Ordering::Relaxed);
        Err(Stopped)
    }

    fn report_extensions(&mut self, base: &Itemset, items: &[u32], counts: &[u32]) -> TaskResult {
        self.chunk.itemsets.push_extensions(base, items);
        self.chunk.counts.extend_from_slice(counts);
        self.flush_if_full()
    }
}

impl ChunkWriter<'_> {
    fn expand(
        &mut self,
        base: &Itemset,
        perfect: &[u32],
        added_sizes: RangeInclusive<usize>,
        count: u32,
    ) -> TaskResult {
        let (min_size, max_size) = added_sizes.into_inner();
        if min_size == 0 && (2..=max_size.min(ItemsetColumns::MAX_SUBSET_ITEM_COUNT)).contains(&perfect.len()) {
            self.chunk.itemsets.push_subsets(base, perfect);
            self.chunk.counts.extend(std::iter::repeat_n(count, 1 << perfect.len()));
            return self.flush_if_full();
        }
        if min_size == 0 {
            self.push(base, count)?;
        }
        if max_size == 1 {
            self.chunk.itemsets.push_extensions(base, perfect);
            self.chunk.counts.extend(std::iter::repeat_n(count, perfect.len()));
            return self.flush_if_full();
        }
        if max_size > 0 {
            let next_min_size = min_size.saturating_sub(1);
            for (index, &item) in perfect.iter().enumerate().skip(next_min_size) {
                self.expand(&base.with(item), &perfect[..index], next_min_size..=max_size - 1, count)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, itemset: &[u32], count: u32) -> TaskResult {
        self.chunk.push(itemset, count);
        self.flush_if_full()
    }

    #[inline]
    fn flush_if_full(&mut self) -> TaskResult {
        if self.chunk.row_count() >= CHUNK_ROW_COUNT { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> TaskResult {
        let row_count = self.chunk.row_count() as u64;
        if self.emitted_count.fetch_add(row_count, Ordering::Relaxed) + row_count > self.limit {
            return Err(Stopped);
        }
        let capacity = if row_count >= CHUNK_ROW_COUNT as u64 { CHUNK_ROW_COUNT + CHUNK_ROW_COUNT / 16 } else { 0 };
        let (itemsets, counts) = (ItemsetColumns::with_capacity(capacity), Vec::with_capacity(capacity));
        let next = ItemsetChunk { itemsets, counts, ..self.chunk };
        (self.sink)(mem::replace(&mut self.chunk, next))
    }
}
