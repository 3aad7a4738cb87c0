//! A transaction database in memory or on disk.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::util::display::array_value_to_string;
use basketry_core::wording::format_list;
use basketry_core::{Context, ProgressEvent, Result, ResultExt, bail, report_progress};
use basketry_storage::{DataSet, Step, TransactionDatabase};

/// Transactions with their item catalog. Operations borrow it, so one serves many calls. Cloning it is cheap.
#[derive(Clone)]
pub struct Database {
    pub(crate) source: DatabaseSource,
    pub(crate) holdout: Option<Box<Database>>,
    /// For a holdout in memory, the other transactions.
    pub(crate) training: Option<Box<Database>>,
}

#[derive(Clone)]
pub(crate) enum DatabaseSource {
    #[cfg_attr(not(feature = "ingest"), expect(dead_code))]
    Memory(Arc<TransactionDatabase>),
    Paths(Vec<PathBuf>),
}

/// The dimensions of a [`Database`].
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct DatabaseSize {
    /// The number of transactions.
    pub transaction_count: usize,
    /// The number of items that are not categories.
    pub product_count: usize,
    /// The number of categories.
    pub category_count: usize,
    /// The number of segments, if it has any.
    pub segment_count: Option<usize>,
}

impl Database {
    /// Refers to a dmdb directory. It is read when an operation takes it.
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        Self::from_paths([path])
    }

    /// Refers to dmdb directories with different transaction keys, which the mining operations treat as one.
    pub fn from_paths(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self {
            source: DatabaseSource::Paths(paths.into_iter().map(Into::into).collect()),
            holdout: None,
            training: None,
        }
    }

    /// Returns the transactions that encoding held out, if it was asked to.
    pub fn holdout(&self) -> Option<&Self> {
        self.holdout.as_deref()
    }

    /// Writes a dmdb directory, whole or not at all. The holdout is not written.
    pub fn write(&self, context: &Context, path: impl AsRef<Path>) -> Result<()> {
        let DatabaseSource::Memory(database) = &self.source else {
            bail!("{self} is on disk already; copy its directory")
        };
        let path = path.as_ref();
        context.run(|| {
            report_progress(ProgressEvent::Phase("Writing"));
            database.write(path)
        })
    }

    /// Returns its dimensions.
    pub fn measure_size(&self, context: &Context) -> Result<DatabaseSize> {
        context.run(|| Ok(DatabaseSize::measure(&*self.load(false)?)))
    }

    /// Returns the items, with the columns of a dmdb's `catalog.parquet`.
    pub fn to_item_batches(&self, context: &Context) -> Result<Vec<RecordBatch>> {
        context.run(|| Ok(vec![self.load(false)?.to_catalog_batch()?]))
    }

    /// Returns the transactions, with the columns of a dmdb's `baskets.parquet`.
    pub fn to_transaction_batches(&self, context: &Context) -> Result<Vec<RecordBatch>> {
        context.run(|| self.load(true)?.to_transaction_batches())
    }

    /// Returns the database from which this one was held out, if it is at hand. `step` is this one's.
    pub(crate) fn find_training(&self, step: &Step) -> Option<Self> {
        let [path] = self.paths() else { return self.training.as_deref().cloned() };
        let stem = path.with_file_name(path.file_name()?.to_str()?.strip_suffix(".holdout.dmdb")?);
        let mut expected = step.clone();
        expected.settings.remove("held-out")?;
        let is_training =
            |path: &PathBuf| DataSet::open(std::slice::from_ref(path)).is_ok_and(|it| it.step == expected);
        [stem.with_added_extension("dmdb"), stem].into_iter().find(is_training).map(Self::from_path)
    }

    /// Returns each dmdb on its own.
    pub(crate) fn list_parts(&self) -> Vec<Self> {
        if self.paths().is_empty() { vec![self.clone()] } else { self.paths().iter().map(Self::from_path).collect() }
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        if let DatabaseSource::Paths(paths) = &self.source { paths } else { &[] }
    }

    pub(crate) fn load(&self, with_keys: bool) -> Result<Arc<TransactionDatabase>> {
        Ok(match (&self.source, self.paths()) {
            (DatabaseSource::Memory(database), _) => database.clone(),
            (_, [path]) if with_keys => Arc::new(TransactionDatabase::read_with_keys(path)?),
            (_, [path]) => Arc::new(TransactionDatabase::read(path)?),
            (_, paths) => bail!("this operation takes one dmdb, and {} were given", paths.len()),
        })
    }

    /// Returns the key of the first transaction of this size, such as `invoice=7`.
    pub(crate) fn find_key_by_size(&self, size: usize) -> Option<String> {
        let find_key = |database: &Self| {
            let database = database.load(true).ok()?;
            let index = database.transactions.items.iter().position(|items| items.len() == size)?;
            let key = read_key(&database, index).ok()?;
            Some(Vec::from_iter(key.iter().map(|(column, value)| format!("{column}={value}"))).join(" "))
        };
        match self.paths() {
            [] => find_key(self),
            paths => paths.iter().find_map(|path| find_key(&Self::from_path(path))),
        }
    }
}

impl fmt::Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.paths() {
            [] => formatter.write_str("the database in memory"),
            paths => formatter.write_str(&format_list(&Vec::from_iter(paths.iter().map(|path| path.display())), 2)),
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Database({self})")
    }
}

impl DatabaseSize {
    pub(crate) fn measure(database: &TransactionDatabase) -> Self {
        let product_count = database.catalog.items.iter().filter(|item| item.level == 0).count();
        Self {
            transaction_count: database.transactions.len(),
            product_count,
            category_count: database.catalog.items.len() - product_count,
            segment_count: database.segments.as_ref().map(|segments| segments.names.len()),
        }
    }
}

/// Returns each key column's name with its value in one transaction.
pub(crate) fn read_key(database: &TransactionDatabase, index: usize) -> Result<Vec<(String, String)>> {
    database
        .keys
        .iter()
        .map(|(name, keys)| Ok((name.clone(), array_value_to_string(keys, index).convert_error()?)))
        .collect()
}
