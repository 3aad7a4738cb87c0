//! Transactions in the order of their strata, with the null model and the tidsets that the tests of association read.
//!
//! Items are numbered by *rank*, the most frequent first. A pair or a larger itemset belongs to its rarest item, its
//! *anchor*, and is counted in that item's transactions, so memory does not grow with the number of pairs.

use std::ops::Range;
use std::sync::OnceLock;

use basketry_core::{JaggedArray, Transactions, check_cancelled, poll_cancelled};
use rayon::prelude::*;

use crate::item_counts::{FrequentItem, find_frequent_items};
use crate::null_model::{Margin, NullModel};
use crate::segment::Segment;
use crate::sorted_join::intersect;
use crate::stratification::{find_outlier_size, get_first_time, stratify};

/// No finding rests on fewer users, so rarer items are not tested.
pub const MIN_USER_COUNT: u32 = 3;
const MAX_BITSET_SPARSITY: usize = 1024;
const UNRANKED: u32 = u32::MAX;

pub struct StratifiedDatabase<'a> {
    segment: &'a Segment,
    /// By rank.
    pub(crate) items: Vec<FrequentItem>,
    pub(crate) levels: Vec<u32>,
    /// Each transaction's ranks, in ascending order.
    transactions: JaggedArray,
    pub(crate) tidsets: JaggedArray,
    /// The same as bitsets, for the most frequent items and on demand.
    bitsets: Vec<OnceLock<Vec<u64>>>,
    /// Each stratum's transactions, as indices in `segment`. A tid is an index in all of these.
    strata: JaggedArray,
    stratum_by_tid: Vec<u32>,
    /// The first stratum of each group, and the end.
    group_offsets: Vec<u32>,
    group_by_stratum: Vec<usize>,
    pub(crate) model: NullModel,
    /// By tid.
    users: Option<Vec<u64>>,
    /// By rank: [`Repetition::dispersion`], less 1.
    repeat_counts: Vec<f64>,
    /// The same for all transactions.
    max_repeat_count: f64,
    outlier_size: usize,
    /// By item ID.
    total_values: OnceLock<Vec<f64>>,
}

/// How the transactions of a tidset spread over users.
#[derive(Clone, Copy)]
pub struct Repetition {
    pub user_count: u32,
    /// Σk² / Σk, where k is each user's number of transactions.
    pub dispersion: f64,
}

/// Buffers that a thread reuses from anchor to anchor. `counts` is indexed by rank, and zero between anchors.
pub(crate) struct AnchorScratch {
    counts: Vec<u32>,
    partners: Vec<u32>,
}

impl<'a> StratifiedDatabase<'a> {
    /// `get_level` returns the level of a catalog ID; if `level` is given, only its items are tested. `groups`
    /// has the transactions of each group. No stratum spans two groups, and the null model holds the period fixed if the
    /// segment has visits.
    pub fn new(segment: &'a Segment, get_level: impl Fn(u32) -> u32, level: Option<u32>, groups: &JaggedArray) -> Self {
        let mut all_levels = Vec::from_iter(0..segment.counts.len() as u32);
        segment.convert_to_catalog_ids(&mut all_levels);
        all_levels.iter_mut().for_each(|id| *id = get_level(*id));
        let mut items = find_frequent_items(&segment.counts, MIN_USER_COUNT);
        items.retain(|item| level.is_none_or(|level| all_levels[item.id as usize] == level));
        let mut ranks = vec![UNRANKED; segment.counts.len()];
        items.iter().zip(0..).for_each(|(item, rank)| ranks[item.id as usize] = rank);
        let find_rank = |item: u32| Some(ranks[item as usize]).filter(|&rank| rank != UNRANKED);

        let (source, is_flat) = (&segment.transactions, segment.hierarchy.is_flat());
        let list_leaves =
            |tid: usize| source[tid].iter().copied().filter(|&item| is_flat || all_levels[item as usize] == 0);
        let get_size = |tid: usize| if is_flat { source[tid].len() } else { list_leaves(tid).count() };
        let get_time = segment.visits.as_ref().map(|visits| move |tid| get_first_time(visits, tid));
        let (mut strata, mut group_offsets, mut group_by_stratum) = (JaggedArray::default(), vec![0], Vec::new());
        for (group, tids) in groups.iter().enumerate() {
            strata.append(&stratify(tids.to_vec(), get_size, get_time));
            group_offsets.push(strata.len() as u32);
            group_by_stratum.resize(strata.len(), group);
        }

        let list_ranks = |leaf: u32| {
            std::iter::successors(Some(leaf), |&item| segment.hierarchy.get_parent(item)).filter_map(find_rank)
        };
        let fit_model = || NullModel::new(&strata, (ranks.len(), items.len()), list_leaves, list_ranks);
        let rank_chunk = |tids: &[u32]| {
            check_cancelled();
            let rank_items = |&tid: &u32| source[tid as usize].iter().filter_map(|&item| find_rank(item));
            let (offsets, mut ranks) = JaggedArray::from_iter(tids.iter().map(rank_items)).into_parts();
            basketry_core::sort_ranges(&mut ranks, offsets.array_windows().map(|&[start, end]| start..end));
            JaggedArray::from_parts(offsets, ranks)
        };
        let transactions = JaggedArray::concat(strata.values().par_chunks(1 << 12).map(rank_chunk).collect());
        let entries = transactions.iter().zip(0..).flat_map(|(ranks, tid)| {
            poll_cancelled(tid as usize);
            ranks.iter().map(move |&rank| (rank as usize, tid))
        });
        let (tidsets, model) = rayon::join(|| JaggedArray::from_entries(items.len(), entries), fit_model);

        let mut database = Self {
            segment,
            levels: items.iter().map(|item| all_levels[item.id as usize]).collect(),
            bitsets: tidsets
                .iter()
                .take_while(|tids| tids.len() * MAX_BITSET_SPARSITY >= transactions.len())
                .map(|_| OnceLock::new())
                .collect(),
            items,
            outlier_size: find_outlier_size(&transactions),
            transactions,
            tidsets,
            stratum_by_tid: strata
                .iter()
                .zip(0..)
                .flat_map(|(tids, stratum)| tids.iter().map(move |_| stratum))
                .collect(),
            users: segment.users.as_ref().map(|users| {
                let get_user = |&tid: &u32| {
                    Some(users[tid as usize]).filter(|&user| user != Transactions::NO_USER).unwrap_or(!u64::from(tid))
                };
                strata.values().iter().map(get_user).collect()
            }),
            strata,
            group_offsets,
            group_by_stratum,
            model,
            repeat_counts: Vec::new(),
            max_repeat_count: 0.0,
            total_values: OnceLock::new(),
        };
        let count_repeats = |tids: &[u32]| database.measure_repetition(tids).dispersion - 1.0;
        let repeat_counts =
            (0..database.items.len()).into_par_iter().map(|rank| count_repeats(&database.tidsets[rank]));
        let all_tids = Vec::from_iter(0..database.users.as_ref().map_or(0, Vec::len) as u32);
        (database.repeat_counts, database.max_repeat_count) = (repeat_counts.collect(), count_repeats(&all_tids));
        database
    }

    /// Returns the number of items that are tested.
    pub fn item_count(&self) -> usize {
        self.items.len()
    }

    /// Returns the catalog IDs of the items that are tested.
    pub fn list_items(&self) -> Vec<u32> {
        self.to_catalog_ids(&Vec::from_iter(0..self.items.len() as u32))
    }

    /// Returns the number of pairs that are tested, counting an item with its own category too.
    pub fn pair_count(&self) -> f64 {
        self.items.len() as f64 * (self.items.len() as f64 - 1.0) / 2.0
    }

    /// Returns the sum of those pairs' counts.
    pub(crate) fn count_all_cooccurrences(&self) -> f64 {
        self.transactions.iter().map(|ranks| ranks.len() as f64).map(|size| size * (size - 1.0) / 2.0).sum()
    }

    pub fn transaction_count(&self) -> u32 {
        self.transactions.len() as u32
    }

    pub fn group_count(&self) -> usize {
        self.group_offsets.len() - 1
    }

    pub(crate) fn get_group(&self, stratum: u32) -> usize {
        self.group_by_stratum[stratum as usize]
    }

    pub(crate) fn get_group_tids(&self, group: usize) -> Range<u32> {
        let get_offset = |group: usize| self.strata.offsets()[self.group_offsets[group] as usize] as u32;
        get_offset(group)..get_offset(group + 1)
    }

    fn get_transaction(&self, tid: u32) -> &[u32] {
        &self.transactions[tid as usize]
    }

    pub(crate) fn are_related(&self, first: u32, second: u32) -> bool {
        self.segment.hierarchy.are_related(self.items[first as usize].id, self.items[second as usize].id)
    }

    /// Returns the catalog IDs of these ranks, in ascending order.
    pub(crate) fn to_catalog_ids(&self, ranks: &[u32]) -> Vec<u32> {
        let mut items = Vec::from_iter(ranks.iter().map(|&rank| self.items[rank as usize].id));
        self.segment.convert_to_catalog_ids(&mut items);
        items.sort_unstable();
        items
    }

    pub(crate) fn create_scratch(&self) -> AnchorScratch {
        AnchorScratch { counts: vec![0; self.items.len()], partners: Vec::new() }
    }

    /// Calls `visit` with the index and the ranks of each transaction of an anchor.
    #[inline]
    fn for_each_transaction(&self, anchor: u32, mut visit: impl FnMut(u32, &[u32])) {
        let mut index = 0;
        for (batch_index, tids) in self.tidsets[anchor as usize].chunks(64).enumerate() {
            poll_cancelled(batch_index);
            // Prefetching the batch lets the cache misses overlap.
            std::hint::black_box(tids.iter().fold(0, |checksum, &tid| checksum ^ self.get_transaction(tid)[0]));
            for &tid in tids {
                visit(index, self.get_transaction(tid));
                index += 1;
            }
        }
    }

    /// Calls `read` with the more frequent items that occur with an anchor three times, and with all counts by rank. The
    /// counts omit a few outlying transactions, whose pairs would take quadratic time and say next to nothing.
    pub(crate) fn count_cooccurrences<T>(
        &self,
        anchor: u32,
        AnchorScratch { counts, partners }: &mut AnchorScratch,
        read: impl FnOnce(&[u32], &[u32]) -> T,
    ) -> T {
        partners.clear();
        let (counts, max_size) = (&mut counts[..], self.outlier_size);
        self.for_each_transaction(anchor, |_, ranks| {
            for &rank in ranks.iter().take_while(|&&rank| rank < anchor && ranks.len() <= max_size) {
                counts[rank as usize] += 1;
                if counts[rank as usize] == MIN_USER_COUNT {
                    partners.push(rank);
                }
            }
        });
        let result = read(partners, counts);
        if self.items[anchor as usize].count >= anchor / 512 {
            counts[..anchor as usize].fill(0);
        } else {
            self.for_each_transaction(anchor, |_, ranks| {
                ranks.iter().take_while(|_| ranks.len() <= max_size).for_each(|&rank| counts[rank as usize] = 0);
            });
        }
        result
    }

    /// Returns, for each of `partners`, the indices in the anchor's tidset of the transactions that contain it.
    pub(crate) fn locate_partners(&self, anchor: u32, partners: &[u32], scratch: &mut AnchorScratch) -> JaggedArray {
        let Some(&last_partner) = partners.iter().max() else { return JaggedArray::default() };
        let (slots, mut entries) = (&mut scratch.counts, Vec::new());
        partners.iter().zip(1..).for_each(|(&rank, slot)| slots[rank as usize] = slot);
        self.for_each_transaction(anchor, |index, ranks| {
            if ranks.len() > 64 * partners.len() {
                let found = (0..).zip(partners).filter(|(_, rank)| ranks.binary_search(rank).is_ok());
                return entries.extend(found.map(|(slot, _)| (slot, index)));
            }
            let found = ranks.iter().take_while(|&&rank| rank <= last_partner).map(|&rank| slots[rank as usize]);
            entries.extend(found.filter(|&slot| slot > 0).map(|slot| (slot - 1, index)));
        });
        partners.iter().for_each(|&rank| slots[rank as usize] = 0);
        JaggedArray::from_entries(partners.len(), entries.iter().map(|&(slot, index)| (slot as usize, index)))
    }

    /// Returns those of `tids` that contain an item.
    pub(crate) fn filter_tids(&self, tids: &[u32], rank: u32) -> Vec<u32> {
        let item_tids = &self.tidsets[rank as usize];
        let Some(bitset) = self.bitsets.get(rank as usize) else { return intersect(tids, item_tids) };
        let bitset = bitset.get_or_init(|| {
            let mut bitset = vec![0; self.transactions.len().div_ceil(64)];
            item_tids.iter().for_each(|&tid| bitset[tid as usize / 64] |= 1 << (tid % 64));
            bitset
        });
        // Membership is unpredictable, so there is no branch on it.
        let (mut retained, mut count) = (vec![0; tids.len()], 0);
        for &tid in tids {
            retained[count] = tid;
            count += (bitset[tid as usize / 64] >> (tid % 64) & 1) as usize;
        }
        retained.truncate(count);
        retained
    }

    /// Converts indices in an anchor's tidset.
    pub(crate) fn to_tids(&self, anchor: u32, indices: &[u32]) -> Vec<u32> {
        let tids = &self.tidsets[anchor as usize];
        indices.iter().map(|&index| tids[index as usize]).collect()
    }

    pub(crate) fn compute_margins(&self, ranks: &[u32], mut tids: &[u32]) -> Vec<Margin> {
        let take_stratum = || {
            let stratum = self.stratum_by_tid[*tids.first()? as usize];
            let end = self.strata.range(stratum as usize).end as u32;
            let count =
                if tids.get(1).is_some_and(|&tid| tid < end) { tids.partition_point(|&tid| tid < end) } else { 1 };
            tids = &tids[count..];
            Some((stratum, count as u32))
        };
        self.model.compute_margins(ranks, std::iter::from_fn(take_stratum))
    }

    pub(crate) fn measure_repetition(&self, tids: &[u32]) -> Repetition {
        let Some(users) = self.users.as_ref().filter(|_| !tids.is_empty()) else {
            return Repetition { user_count: tids.len() as u32, dispersion: 1.0 };
        };
        let mut users = Vec::from_iter(tids.iter().map(|&tid| users[tid as usize]));
        users.sort_unstable();
        let runs = users.chunk_by(u64::eq).map(|run| (run.len() as f64).powi(2));
        Repetition { user_count: runs.clone().count() as u32, dispersion: runs.sum::<f64>() / tids.len() as f64 }
    }

    /// Returns the dispersion of a pair's count if users' preferences for its two items are independent. A low count
    /// cannot show its own.
    pub(crate) fn expected_dispersion(&self, first: u32, second: u32) -> f64 {
        let [first, second] = [first, second].map(|rank| self.repeat_counts[rank as usize]);
        1.0 + first * second / self.max_repeat_count.max(1.0)
    }

    pub(crate) fn get_mean_value(&self, rank: u32) -> f64 {
        let FrequentItem { id, count } = self.items[rank as usize];
        let sum_by_item = || {
            let mut totals = vec![0.0; self.segment.counts.len()];
            let entries = self.segment.transactions.values().iter().zip(self.segment.values.iter().flatten());
            entries.for_each(|(&item, value)| totals[item as usize] += value);
            totals
        };
        self.total_values.get_or_init(sum_by_item)[id as usize] / f64::from(count)
    }

    /// Returns the total value of these items in these transactions, which must contain them.
    pub(crate) fn sum_values(&self, ranks: &[u32], tids: &[u32]) -> Option<f64> {
        let (source, values) = (&self.segment.transactions, self.segment.values.as_ref()?);
        let items = Vec::from_iter(ranks.iter().map(|&rank| self.items[rank as usize].id));
        let entries = tids.iter().flat_map(|&tid| {
            let index = self.strata.values()[tid as usize] as usize;
            // Most entries are in large transactions, and the test of a whole block is vectorized.
            let find_index = move |item: &u32| {
                let block = source[index]
                    .chunks(16)
                    .position(|block| block.iter().fold(false, |any, it| any | (it == item)))?;
                source[index][16 * block..].iter().position(|it| it == item).map(|offset| 16 * block + offset)
            };
            items.iter().filter_map(find_index).map(move |entry| values[source.range(index).start + entry])
        });
        Some(entries.fold(0.0, |sum, value| sum + value))
    }
}
