//! Recognizes the transactions of a database by a sample of their hashes.

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use basketry_core::{Result, fold_case};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::model::TransactionDatabase;
use crate::columns::cast;

const SAMPLE_SIZE: usize = 1024;

/// The smallest hashes of a key with its products, ascending.
#[derive(Default, Serialize, Deserialize)]
pub struct TransactionSample(Vec<u64>);

impl TransactionSample {
    /// The database must have its keys.
    pub fn add_database(&mut self, database: &TransactionDatabase) -> Result<()> {
        self.0.extend(database.hash_transactions(0)?);
        self.0.sort_unstable();
        self.0.truncate(SAMPLE_SIZE);
        Ok(())
    }

    /// Keys may start anew in each file, and small transactions repeat. Keys paired with other transactions' products
    /// show how many matches that gives by chance.
    pub fn overlaps(&self, database: &TransactionDatabase) -> Result<bool> {
        let count_matches = |shift| -> Result<usize> {
            Ok(database.hash_transactions(shift)?.iter().filter(|hash| self.0.binary_search(hash).is_ok()).count())
        };
        Ok(count_matches(0)? > 2 + 2 * (count_matches(1)? + count_matches(2)?))
    }
}

impl TransactionDatabase {
    /// Hashes each key with the products of the transaction `shift` rows later.
    pub fn hash_transactions(&self, shift: usize) -> Result<Vec<u64>> {
        let items = self.catalog.items.iter();
        let item_hashes =
            Vec::from_iter(items.map(|it| if it.level == 0 { xxh3_64(fold_case(&it.code).as_bytes()) } else { 0 }));
        let hash_items =
            |items: &[u32]| items.iter().fold(0_u64, |sum, &item| sum.wrapping_add(item_hashes[item as usize]));
        let mut hashes = Vec::from_iter(self.transactions.items.iter().map(hash_items));
        hashes.rotate_left(shift.min(self.transactions.len()));
        for (_, keys) in &self.keys {
            for (hash, key) in hashes.iter_mut().zip(cast(keys, &DataType::LargeUtf8)?.as_string::<i64>()) {
                *hash = xxh3_64_with_seed(key.unwrap_or_default().as_bytes(), *hash);
            }
        }
        Ok(hashes)
    }
}
