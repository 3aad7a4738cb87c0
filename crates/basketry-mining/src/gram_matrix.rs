//! Fits item-to-item weights by ridge regression of each item on its nearest neighbors.
//!
//! With every other item as a neighbor and equal transaction weights, this is EASE (Steck, 2019).

use basketry_core::{JaggedArray, track_progress};
use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Mat, MatRef, Side};
use rayon::prelude::*;

use crate::weight_matrix::{ScoreAccumulator, WeightMatrix};

/// Up to this many items, with enough entries for each, one inversion gives every item all others as neighbors.
const MAX_DENSE_ITEM_COUNT: usize = 1_500;
const MIN_DENSE_ENTRIES_PER_ITEM: usize = 20;
const MAX_NEIGHBOR_COUNT: usize = 200;
/// Few transactions cannot support many coefficients.
const NEIGHBORS_PER_TRANSACTION: usize = 4;
/// It keeps a rare item from being a near neighbor by chance.
const SHRINKAGE: f64 = 20.0;
/// Smaller weights are most of a model, and change few lists.
const MIN_WEIGHT: f32 = 5e-4;
/// This fraction of the diagonal joins the penalty, so that single precision suffices for items that always co-occur.
pub const RELATIVE_PENALTY: f32 = 1e-3;

/// The weighted co-occurrence counts. Items are ranks, the most frequent first.
pub struct GramMatrix {
    /// The lower triangle.
    rows: Vec<Row>,
    /// For each item to predict, its neighbors by ascending rank, with their counts.
    neighbors: Vec<Vec<(u32, f32)>>,
    is_dense: bool,
}

enum Row {
    Dense(Vec<f32>),
    Sparse(Vec<(u32, f32)>),
}

impl GramMatrix {
    /// Only the first `target_count` items will be predicted.
    pub fn new(transactions: &JaggedArray, item_count: usize, target_count: usize) -> Self {
        let weights = compute_transaction_weights(transactions);
        let entries =
            transactions.iter().zip(0..).flat_map(|(items, tid)| items.iter().map(move |&it| (it as usize, tid)));
        let tidsets: JaggedArray = JaggedArray::from_entries(item_count, entries);
        let sum_weights = |tids: &[u32]| tids.iter().map(|&tid| weights[tid as usize]).sum::<f64>();
        let scales = Vec::from_iter(tidsets.iter().map(|tids| (sum_weights(tids) + SHRINKAGE).sqrt().recip() as f32));
        let compute_row = |sums: &mut ScoreAccumulator, rank: usize| {
            for &tid in &tidsets[rank] {
                transactions[tid as usize].iter().for_each(|&item| sums.add(item, weights[tid as usize]));
            }
            let mut counts = Vec::from_iter(sums.drain_sums().map(|(item, sum)| (item, sum as f32)));
            let row = Row::new(rank, counts.iter().copied().filter(|entry| entry.0 as usize <= rank).collect());
            counts.retain(|entry| entry.0 as usize != rank);
            let neighbor_count = if rank < target_count {
                MAX_NEIGHBOR_COUNT.min(NEIGHBORS_PER_TRANSACTION * tidsets[rank].len())
            } else {
                0
            };
            if counts.len() > neighbor_count {
                let get_key = |&(item, count): &(u32, f32)| (!(count * scales[item as usize]).to_bits(), item);
                counts.select_nth_unstable_by_key(neighbor_count, get_key);
                counts = counts[..neighbor_count].to_vec();
            }
            counts.sort_unstable_by_key(|entry| entry.0);
            (row, counts)
        };
        let ranks = track_progress((0..item_count).into_par_iter().with_max_len(256));
        let (rows, neighbors) = ranks.map_init(|| ScoreAccumulator::new(item_count), compute_row).unzip();
        let is_dense = item_count <= MAX_DENSE_ITEM_COUNT
            && transactions.values().len() >= MIN_DENSE_ENTRIES_PER_ITEM * item_count;
        Self { rows, neighbors, is_dense }
    }

    /// Returns the weights at each penalty.
    pub fn solve_weights(&self, penalties: &[f32]) -> Vec<WeightMatrix> {
        if self.is_dense {
            return track_progress(penalties.par_iter()).map(|&penalty| self.solve_densely(penalty)).collect();
        }
        let solve_item = |columns: &mut Vec<u16>, neighbors: &Vec<(u32, f32)>| {
            let (size, mut system) = (neighbors.len(), self.gather_system(neighbors, columns));
            let solve = |&penalty: &f32| {
                let factor = factorize(&mut system, size, penalty);
                factor.solve(Mat::from_fn(size, 1, |index, _| neighbors[index].1)).col_as_slice(0).to_vec()
            };
            Vec::from_iter(penalties.iter().map(solve))
        };
        let neighbors = track_progress(self.neighbors.par_iter().with_max_len(64));
        let solutions: Vec<_> = neighbors.map_init(|| vec![0; self.rows.len()], solve_item).collect();
        let to_matrix = |index: usize| {
            let entries =
                self.neighbors.iter().zip(&solutions).zip(0..).flat_map(move |((neighbors, weights), item)| {
                    neighbors.iter().zip(&weights[index]).map(move |(neighbor, &weight)| (neighbor.0, item, weight))
                });
            WeightMatrix::from_entries(entries.filter(|entry| entry.2.abs() >= MIN_WEIGHT))
        };
        (0..penalties.len()).into_par_iter().map(to_matrix).collect()
    }

    fn solve_densely(&self, penalty: f32) -> WeightMatrix {
        let size = self.rows.len();
        let mut system =
            self.gather_system(&Vec::from_iter((0..size as u32).map(|item| (item, 0.0))), &mut vec![0; size]);
        let inverse = &factorize(&mut system, size, penalty).inverse();
        let pairs = (0..size).flat_map(|item| (0..size).filter(move |&it| it != item).map(move |it| (it, item)));
        let entries = pairs.map(|(it, item)| (it as u32, item as u32, -inverse[(it, item)] / inverse[(item, item)]));
        WeightMatrix::from_entries(entries.filter(|entry| entry.2.abs() >= MIN_WEIGHT))
    }

    /// Returns the lower triangle among `neighbors` by row, after a first column that takes the other items' counts.
    /// `columns` is zero for every item, before and after.
    fn gather_system(&self, neighbors: &[(u32, f32)], columns: &mut [u16]) -> Vec<f32> {
        let width = neighbors.len() + 1;
        let mut system = vec![0.0; neighbors.len() * width];
        neighbors.iter().zip(1..).for_each(|(neighbor, column)| columns[neighbor.0 as usize] = column);
        for (index, cells) in system.chunks_exact_mut(width).enumerate() {
            match &self.rows[neighbors[index].0 as usize] {
                Row::Dense(counts) => {
                    cells[1..].iter_mut().zip(&neighbors[..=index]).for_each(|(cell, it)| *cell = counts[it.0 as usize])
                }
                Row::Sparse(counts) => {
                    counts.iter().for_each(|&(item, count)| cells[usize::from(columns[item as usize])] = count)
                }
            }
        }
        neighbors.iter().for_each(|neighbor| columns[neighbor.0 as usize] = 0);
        system
    }
}

/// Factorizes a result of `gather_system` with the penalty on its diagonal, and leaves it as it was.
fn factorize(system: &mut [f32], size: usize, penalty: f32) -> Llt<f32> {
    let add_penalty = |cell: &mut f32| std::mem::replace(cell, *cell * (1.0 + RELATIVE_PENALTY) + penalty);
    let diagonal = Vec::from_iter(system.iter_mut().skip(1).step_by(size + 2).map(add_penalty));
    let factor = MatRef::from_row_major_slice(system, size, size + 1).subcols(1, size).llt(Side::Lower);
    system.iter_mut().skip(1).step_by(size + 2).zip(diagonal).for_each(|(cell, count)| *cell = count);
    factor.expect("the penalty makes the system positive definite")
}

impl Row {
    fn new(rank: usize, mut counts: Vec<(u32, f32)>) -> Self {
        if counts.len() * 12 < rank {
            counts.shrink_to_fit();
            return Self::Sparse(counts);
        }
        let mut dense = vec![0.0; rank + 1];
        counts.into_iter().for_each(|(item, count)| dense[item as usize] = count);
        Self::Dense(dense)
    }
}

/// A large transaction says less about each of its pairs. An entry's mean weight is 1, so a penalty is in transactions.
pub fn compute_transaction_weights(transactions: &JaggedArray) -> Vec<f64> {
    let compute_weight = |items: &[u32]| (items.len().max(1) as f64).sqrt().recip();
    let total: f64 = transactions.iter().map(|items| compute_weight(items) * items.len() as f64).sum();
    transactions.iter().map(|items| compute_weight(items) * transactions.values().len() as f64 / total).collect()
}
