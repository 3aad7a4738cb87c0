//! Users' earlier purchases, in a recommender's item IDs.

use basketry_core::{JaggedArray, Result, ResultExt, Transactions, ensure_parameter};
use basketry_mining::{PurchaseHistory, Shopper};
use basketry_storage::{ResultMetadata, TransactionDatabase};
use hashbrown::HashSet;

use crate::database::Database;
use crate::item_matching::match_items;

pub const NO_USERS: &str = "it needs baskets with users; encode them with `dmdb --user COL`";

/// The transactions of an earlier database, and then those to recommend for.
pub struct UserHistory {
    pub purchases: PurchaseHistory,
    pub earlier_count: usize,
}

impl UserHistory {
    /// A transaction that is in both databases counts as the current one's.
    pub fn load(
        earlier: Option<&Database>,
        current: Option<&TransactionDatabase>,
        metadata: &ResultMetadata,
    ) -> Result<Self> {
        let mut chunks = Vec::new();
        if let Some(input) = earlier {
            let database = input.load(true)?;
            ensure_parameter!(database.transactions.users.is_some(), "history", input, "{NO_USERS}");
            let current_hashes =
                HashSet::<u64>::from_iter(current.map_or(Ok(Vec::new()), |it| it.hash_transactions(0))?);
            let hashes = database.hash_transactions(0)?;
            let indices = Vec::from_iter((0..hashes.len()).filter(|&index| !current_hashes.contains(&hashes[index])));
            chunks.push(translate_products(&database, &indices, metadata).in_source(input)?);
        }
        let earlier_count = chunks.first().map_or(0, Transactions::len);
        if let Some(database) = current {
            chunks.push(translate_products(database, &Vec::from_iter(0..database.transactions.len()), metadata)?);
        }
        // Times of different kinds cannot be compared, and the order of the rows then stands for them.
        let kinds = Vec::from_iter(chunks.iter().map(|chunk| chunk.visits.as_ref().map(|visits| visits.dated)));
        if kinds.first() != kinds.last() {
            chunks.iter_mut().for_each(|chunk| chunk.visits = None);
        }
        let Transactions { items, users, visits, .. } = Transactions::concat(chunks);
        Ok(Self { purchases: PurchaseHistory::new(items, &users.unwrap_or_default(), visits.as_ref()), earlier_count })
    }

    /// Takes an index in the current database.
    pub fn get_owner(&self, transaction: usize) -> (&PurchaseHistory, Shopper) {
        (&self.purchases, self.purchases.get_shopper(self.earlier_count + transaction))
    }
}

fn translate_products(
    database: &TransactionDatabase,
    indices: &[usize],
    metadata: &ResultMetadata,
) -> Result<Transactions> {
    let (ids, selected) = (match_items(metadata, &database.catalog)?, database.transactions.select(indices));
    let translate = |&item: &u32| ids[item as usize].filter(|_| database.catalog.items[item as usize].level == 0);
    let items = JaggedArray::from_iter(selected.items.iter().map(|items| items.iter().filter_map(translate)));
    Ok(Transactions { items, values: None, ..selected })
}
