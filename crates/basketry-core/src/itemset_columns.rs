/// Sorted itemsets of fewer than 256 items in columnar layout: column `i` has the ID at index `i` of every itemset.
///
/// ```
/// let mut itemsets = basketry_core::ItemsetColumns::default();
/// itemsets.push(&[5]);
/// itemsets.push_extensions(&[2, 6], &[4, 1]);
/// assert_eq!(itemsets.sizes(), [1, 3, 3]);
/// assert_eq!(itemsets.column(0), Some(&[5, 2, 1][..]));
/// assert!(itemsets.row(1).eq([2, 4, 6]));
/// itemsets.push_subsets(&[4], &[7, 2]);
/// assert_eq!(itemsets.column(1).unwrap()[3..], [0, 7, 4, 4]);
/// ```
#[derive(Default)]
pub struct ItemsetColumns {
    sizes: Vec<u8>,
    /// Each has length `capacity`, with 0 for an itemset that is too short.
    columns: Vec<Vec<u32>>,
    capacity: usize,
}

impl ItemsetColumns {
    /// The most `items` that [`Self::push_subsets`] takes.
    pub const MAX_SUBSET_ITEM_COUNT: usize = 8;

    pub fn with_capacity(capacity: usize) -> Self {
        Self { sizes: Vec::with_capacity(capacity), columns: Vec::new(), capacity }
    }

    pub fn sizes(&self) -> &[u8] {
        &self.sizes
    }

    /// Returns each itemset's ID at `index`, or 0 if it is too short. Returns `None` if all are.
    pub fn column(&self, index: usize) -> Option<&[u32]> {
        Some(&self.columns.get(index)?[..self.sizes.len()])
    }

    /// Returns every column, with 0 for an itemset that is too short.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut [u32]> {
        self.columns.iter_mut().map(|column| &mut column[..self.sizes.len()])
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = u32> {
        self.columns[..self.sizes[row].into()].iter().map(move |column| column[row])
    }

    pub fn iter(&self) -> impl Iterator<Item = impl Iterator<Item = u32>> {
        (0..self.sizes.len()).map(|row| self.row(row))
    }

    #[inline]
    pub fn push(&mut self, itemset: &[u32]) {
        let row = self.add_rows(1, itemset.len());
        self.columns.iter_mut().zip(itemset).for_each(|(column, &id)| column[row] = id);
    }

    /// Appends the sorted union of `prefix` with each one of `extensions`.
    #[inline]
    pub fn push_extensions(&mut self, prefix: &[u32], extensions: &[u32]) {
        if !extensions.is_empty() {
            let row = self.add_rows(extensions.len(), prefix.len() + 1);
            merge_extensions(prefix, extensions, &mut self.columns, row);
        }
    }

    /// Appends the sorted union of `base` with each subset of `items`. The bits of a new row's index select its subset.
    pub fn push_subsets(&mut self, base: &[u32], items: &[u32]) {
        let max_size = base.len() + items.len();
        let row = self.add_rows(1 << items.len(), max_size);
        self.sizes[row..]
            .iter_mut()
            .zip(0_u32..)
            .for_each(|(size, subset)| *size = base.len() as u8 + subset.count_ones() as u8);
        merge_subsets(base, items, &mut self.columns[..max_size], row);
    }

    /// Returns the index of the first new row.
    #[inline]
    fn add_rows(&mut self, row_count: usize, size: usize) -> usize {
        let first_row = self.sizes.len();
        self.sizes.resize(first_row + row_count, size as u8);
        if first_row + row_count > self.capacity || size > self.columns.len() {
            self.grow(size);
        }
        first_row
    }

    #[cold]
    fn grow(&mut self, size: usize) {
        if self.sizes.len() > self.capacity {
            self.capacity = 2 * self.sizes.len();
        }
        self.columns.resize(self.columns.len().max(size), Vec::new());
        self.columns.iter_mut().for_each(|column| column.resize(self.capacity, 0));
    }
}

crate::dispatch_simd! {
    /// A sorted insertion without branches: column `i` is the extension, clamped to `prefix[i - 1]..=prefix[i]`.
    fn merge_extensions(prefix: &[u32], extensions: &[u32], columns: &mut [Vec<u32>], row: usize) {
        let mut lower_bound = 0;
        for (column, &upper_bound) in columns.iter_mut().zip(prefix.iter().chain(&[u32::MAX])) {
            for (cell, &extension) in column[row..][..extensions.len()].iter_mut().zip(extensions) {
                *cell = extension.min(upper_bound).max(lower_bound);
            }
            lower_bound = upper_bound;
        }
    }
}

crate::dispatch_simd! {
    /// Each item doubles the rows, by the same insertion into all that are there. `u32::MAX` pads them meanwhile.
    fn merge_subsets(base: &[u32], items: &[u32], columns: &mut [Vec<u32>], row: usize) {
        let mut lower_bounds = [0; 1 << ItemsetColumns::MAX_SUBSET_ITEM_COUNT];
        for (index, column) in columns.iter_mut().enumerate() {
            let cells = &mut column[row..][..1 << items.len()];
            cells[0] = base.get(index).copied().unwrap_or(u32::MAX);
            for (bit, &item) in items.iter().enumerate() {
                let (upper_bounds, new_cells) = cells.split_at_mut(1 << bit);
                for ((cell, upper_bound), &lower_bound) in new_cells.iter_mut().zip(&*upper_bounds).zip(&lower_bounds) {
                    *cell = item.min(*upper_bound).max(lower_bound);
                }
            }
            for (cell, lower_bound) in cells.iter_mut().zip(&mut lower_bounds) {
                (*lower_bound, *cell) = (*cell, if *cell == u32::MAX { 0 } else { *cell });
            }
        }
    }
}
