//! Dictionary-encodes the cell batches of one file. Every format goes through this module.

pub mod baskets;
pub mod chunk;
mod onehot;
mod total_rows;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use basketry_core::{Error, ProgressCounter, Result, bail, check_cancelled, ensure, fold_case};
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::cell::Cell;
use crate::cell_batch::{CellBatch, CellSpan};
use crate::dictionary::{Dictionary, MissingMarkers};
use crate::header::{Header, find_name, format_column_name};
use crate::limits;
use crate::options::Layout;
use crate::request::{Parameter, ReadRequest};
use crate::sample::Sampler;
use crate::source::InputSource;
use crate::source::expansion::ExpansionGuard;
use baskets::{LeadingRows, ListedItems};
use chunk::{Chunk, LoadedColumn, LoadedFile, TotalCandidates};
use onehot::OnehotItems;

/// The state that the files of one table share while they are read.
pub struct Dictionaries {
    /// By column key.
    pub columns: Mutex<HashMap<String, Arc<Dictionary>>>,
    /// The items of the baskets and one-hot layouts.
    pub items: Dictionary,
    pub row_count: AtomicUsize,
    pub expansion: ExpansionGuard,
}

impl Dictionaries {
    pub fn new(missing: MissingMarkers) -> Self {
        let items = Dictionary::new(missing);
        Self { columns: Mutex::default(), items, row_count: 0.into(), expansion: ExpansionGuard::default() }
    }
}

pub struct FileLoader<'a> {
    pub request: &'a ReadRequest,
    pub source: &'a InputSource,
    pub dictionaries: &'a Dictionaries,
    /// Counts bytes of the files.
    pub progress: &'a ProgressCounter,
    /// If set, it receives the first rows of every column, and nothing is encoded.
    pub sampler: Option<&'a Sampler>,
}

enum ColumnOrigin {
    Column(usize),
    Partition(u32),
}

enum ItemSource {
    InColumns,
    Baskets(ListedItems),
    Onehot(OnehotItems),
    /// The readable columns.
    Sample(Vec<usize>),
}

/// Maps the columns of a file's batches to dictionaries.
pub struct LoadPlan<'a> {
    loader: &'a FileLoader<'a>,
    bindings: Vec<(ColumnOrigin, Arc<Dictionary>)>,
    items: ItemSource,
    file: LoadedFile,
}

impl FileLoader<'_> {
    pub fn create_plan(&self, header: &Header) -> Result<LoadPlan<'_>> {
        let (request, width) = (self.request, header.names.len());
        let limit = limits::MAX_COLUMNS;
        ensure!(width <= limit, "it has {width} columns, and the limit is {limit}");
        if let Some(sampler) = self.sampler {
            let columns = Vec::from_iter((0..width).filter(|column| !header.nested_columns.contains(column)));
            sampler.start_table(header, &columns);
            let items = ItemSource::Sample(columns);
            return Ok(LoadPlan { loader: self, bindings: Vec::new(), items, file: LoadedFile::default() });
        }
        let partitions = self.source.partitions.iter().map(|(name, _)| name);
        let names: Vec<&str> = header.names.iter().chain(partitions).map(String::as_str).collect();
        let (loaded_columns, unused_columns) = self.resolve_columns(&names, header)?;
        let bindings =
            loaded_columns.iter().map(|(column, loaded_column)| self.bind_column(*column, width, &loaded_column.key));
        let bindings = bindings.collect::<Result<_, _>>()?;

        let mut unused_columns: Vec<usize> = unused_columns.into_iter().filter(|&column| column < width).collect();
        let total_column_count =
            usize::from(request.layout == Layout::Onehot && onehot::has_total_column(header, &unused_columns));
        unused_columns.truncate(unused_columns.len() - total_column_count);
        let items = match request.layout {
            Layout::Long | Layout::Table => ItemSource::InColumns,
            Layout::Baskets => ItemSource::Baskets(ListedItems::new(header, unused_columns, request)),
            Layout::Onehot => ItemSource::Onehot(OnehotItems::new(
                header,
                unused_columns,
                &self.dictionaries.items,
                request.missing.clone(),
            )?),
        };
        let file = LoadedFile {
            columns: loaded_columns.into_iter().map(|(_, loaded_column)| loaded_column).collect(),
            column_names: names.into_iter().map(str::to_owned).collect(),
            title_count: header.title_count,
            total_column_count,
            has_text_lists: matches!(&items, ItemSource::Baskets(items) if items.is_text),
            leading_rows: LeadingRows::new(header, request.layout),
            ..LoadedFile::default()
        };
        Ok(LoadPlan { loader: self, bindings, items, file })
    }

    /// Returns the columns to load with their indices, and the indices of the unused columns, which may hold items.
    #[expect(clippy::type_complexity)]
    fn resolve_columns(&self, names: &[&str], header: &Header) -> Result<(Vec<(usize, LoadedColumn)>, Vec<usize>)> {
        let request = self.request;
        let is_table = request.layout == Layout::Table;
        let list = request.list_column.as_ref().and_then(|list| find_name(&header.names, list));
        let mut loaded_columns: Vec<(usize, LoadedColumn)> = Vec::new();
        let mut ignored_columns = Vec::new();
        let get_name =
            |column: usize| if names[column].is_empty() { format_column_name(column) } else { names[column].into() };
        for requested in &request.columns {
            let is_new = loaded_columns.iter().all(|(_, other)| other.key != requested.name);
            let index = request.locate_column(requested, names, header)?;
            if requested.parameter == Parameter::Ignore {
                ignored_columns.extend(index);
            } else if let Some(column) = index.filter(|_| is_new && index != list) {
                let makes_items = is_table && matches!(requested.parameter, Parameter::Where | Parameter::On);
                let makes_items = makes_items && loaded_columns.iter().all(|(other, _)| *other != column);
                let (key, name) = (requested.name.clone(), get_name(column));
                loaded_columns.push((column, LoadedColumn { key, name, makes_items }));
            }
        }
        if let Some(target) = request.list_column.as_ref().filter(|_| request.list_ignores_items && list.is_none()) {
            let hint = "name the list column with --target, and write the expression on `product`, \
                        as in --label \"upper(product)\"";
            return Err(Error::invalid_parameter(
                "target",
                target,
                format!("an expression cannot split a list; {hint}"),
            ));
        }
        let is_unused = |&column: &usize| {
            !is_index_column(column, names[column])
                && !ignored_columns.contains(&column)
                && loaded_columns.iter().all(|(other, _)| *other != column)
        };
        let unused_columns: Vec<usize> = (0..names.len()).filter(is_unused).collect();
        if is_table {
            let mut keys = hashbrown::HashSet::new();
            for &column in &unused_columns {
                let name = get_name(column);
                let key = format!("={}", fold_case(&name));
                if !keys.insert(key.clone()) {
                    bail!("more than one column is named '{name}'; rename all but one");
                }
                loaded_columns.push((column, LoadedColumn { key, name, makes_items: true }));
            }
        }
        Ok((loaded_columns, unused_columns))
    }

    fn bind_column(&self, column: usize, width: usize, key: &str) -> Result<(ColumnOrigin, Arc<Dictionary>)> {
        let create = || Arc::new(Dictionary::new(self.request.missing.clone()));
        let columns = &self.dictionaries.columns;
        let dictionary = columns.lock().expect("no thread panicked").entry_ref(key).or_insert_with(create).clone();
        let Some(partition) = column.checked_sub(width) else { return Ok((ColumnOrigin::Column(column), dictionary)) };
        let cell = parse_partition_value(&self.source.partitions[partition].1);
        let id = dictionary.intern_cells([cell])?[0];
        Ok((ColumnOrigin::Partition(id), dictionary))
    }
}

/// Partition values have a decimal point, whatever the files' own convention.
fn parse_partition_value(text: &str) -> Cell<'_> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match (text.parse::<i64>(), text.strip_prefix('-').unwrap_or(text).split_once('.')) {
        (Ok(integer), _) if integer.to_string() == text => Cell::Int(integer),
        (_, Some((integer, fraction))) if is_digits(integer) && is_digits(fraction) => Cell::Decimal(text),
        _ => Cell::Text(text),
    }
}

/// Returns true for the row index that pandas or R saves.
pub fn is_index_column(column: usize, name: &str) -> bool {
    column == 0 && matches!(name, "" | "Unnamed: 0") || name == "__index_level_0__"
}

impl LoadPlan<'_> {
    /// Returns the indices of the used columns, ascending. Later batches must have exactly those columns.
    pub fn project_columns(&mut self) -> Vec<usize> {
        let mut indices: Vec<&mut usize> = match &mut self.items {
            ItemSource::InColumns => Vec::new(),
            ItemSource::Baskets(items) => items.columns.iter_mut().collect(),
            ItemSource::Onehot(items) => items.columns.iter_mut().collect(),
            ItemSource::Sample(columns) => columns.iter_mut().collect(),
        };
        indices.extend(self.bindings.iter_mut().filter_map(|(origin, _)| match origin {
            ColumnOrigin::Column(column) => Some(column),
            ColumnOrigin::Partition(_) => None,
        }));
        let mut used_columns: Vec<usize> = indices.iter().map(|index| **index).collect();
        used_columns.sort_unstable();
        used_columns.dedup();
        indices.into_iter().for_each(|index| *index = used_columns.partition_point(|column| column < index));
        used_columns
    }

    /// Returns true if a sample needs no more rows.
    pub fn is_done(&self) -> bool {
        self.loader.sampler.is_some_and(Sampler::is_full)
    }

    /// Loads the inputs on all threads. The results are in input order, and complete up to the first error.
    pub fn load_all<T: Send>(
        &self,
        mut inputs: impl Iterator<Item = Result<T>> + Send,
        load: impl Fn(usize, T) -> Result<Chunk> + Sync,
    ) -> Vec<Result<Chunk>> {
        let has_failed = AtomicBool::new(false);
        let next_input = || if has_failed.load(Relaxed) || self.is_done() { None } else { inputs.next() };
        let inputs = std::iter::from_fn(next_input).fuse().enumerate();
        let load_input = |(index, input): (usize, Result<T>)| {
            check_cancelled();
            (index, input.and_then(|input| load(index, input)).inspect_err(|_| has_failed.store(true, Relaxed)))
        };
        let mut chunks: Vec<_> = match self.loader.sampler {
            Some(_) => inputs.map(load_input).collect(),
            None => inputs.par_bridge().map(load_input).collect(),
        };
        chunks.sort_unstable_by_key(|(index, _)| *index);
        chunks.into_iter().map(|(_, chunk)| chunk).collect()
    }

    pub fn load_batch(&self, batch: &CellBatch) -> Result<Chunk> {
        if let Some(sampler) = self.loader.sampler {
            sampler.add_batch(batch);
            return Ok(Chunk::default());
        }
        let (rows, dictionaries) = (&batch.rows[..], self.loader.dictionaries);
        let (items, total_candidates) = match &self.items {
            ItemSource::InColumns | ItemSource::Sample(_) => Default::default(),
            ItemSource::Baskets(items) => (items.load_items(batch, &dictionaries.items)?, TotalCandidates::default()),
            ItemSource::Onehot(items) => items.load_items(batch)?,
        };
        let get_line = |row: usize| Some(rows[row].line);
        let columns = self.bindings.iter().map(|(origin, dictionary)| match *origin {
            ColumnOrigin::Partition(id) => Ok(vec![id; rows.len()]),
            // The label of a total must not turn a column of integer keys into text; see `finish`.
            ColumnOrigin::Column(0) if !total_candidates.labels.is_empty() => {
                let get_span = |row| {
                    if total_candidates.contains(row) { CellSpan::default() } else { batch.get_span(rows[row], 0) }
                };
                dictionary.intern(&batch.bytes, rows.len(), get_span, get_line)
            }
            ColumnOrigin::Column(column) => {
                dictionary.intern(&batch.bytes, rows.len(), |row| batch.get_span(rows[row], column), get_line)
            }
        });
        let columns = columns.collect::<Result<_, _>>()?;
        let entry_count = match self.loader.request.layout {
            Layout::Table => rows.len() * self.bindings.len(),
            _ => rows.len().max(items.values().len()),
        };
        let total_count = dictionaries.row_count.fetch_add(entry_count, Relaxed) + entry_count;
        ensure!(total_count <= limits::MAX_ROWS, "the input exceeds the limit of {} rows; split it", limits::MAX_ROWS);
        let (row_count, line_count, line_jumps) = (rows.len(), batch.line_count, find_line_jumps(batch));
        let chunk = Chunk { row_count, columns, items, line_jumps, line_count, header_count: 0, total_candidates };
        dictionaries.expansion.add_loaded_bytes(chunk.estimate_memory() as u64)?;
        Ok(chunk)
    }

    pub fn finish(self, chunks: Vec<Result<Chunk>>, unit: &'static str) -> LoadedFile {
        let bindings =
            self.bindings.iter().enumerate().filter(|(_, (origin, _))| matches!(origin, ColumnOrigin::Column(0)));
        let label_columns = Vec::from_iter(bindings.map(|(index, (_, dictionary))| (index, &**dictionary)));
        let mut file = LoadedFile { chunks, unit, ..self.file };
        if let Err(error) = total_rows::remove_totals(&mut file, &label_columns) {
            file.chunks.push(Err(error));
        }
        file
    }
}

fn find_line_jumps(batch: &CellBatch) -> Vec<(u32, u32)> {
    if batch.rows.len() == batch.line_count as usize && batch.rows.iter().zip(0..).all(|(row, line)| row.line == line) {
        return Vec::new();
    }
    let mut expected_line = 0;
    let lines = (0..).zip(batch.rows.iter().map(|row| row.line));
    lines.filter(|&(_, line)| std::mem::replace(&mut expected_line, line + 1) != line).collect()
}
