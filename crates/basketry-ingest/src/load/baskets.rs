//! The baskets layout: each row lists a transaction's items, across its cells or in one list column.

use basketry_core::{JaggedArray, Result};

use crate::cell_batch::{CellBatch, Row};
use crate::dictionary::{Dictionary, MISSING};
use crate::header::{Header, find_name};
use crate::options::Layout;
use crate::request::ReadRequest;

pub struct ListedItems {
    pub columns: Vec<usize>,
    /// The index from which the cells beyond the header are also items.
    overflow_start: usize,
    /// True if each cell is a list serialized as text.
    pub is_text: bool,
}

impl ListedItems {
    /// Takes the items from the named list column, or else from all list columns, or else from `unused_columns`.
    pub fn new(header: &Header, unused_columns: Vec<usize>, request: &ReadRequest) -> Self {
        let named_column = request.list_column.as_ref().and_then(|list| find_name(&header.names, list));
        let lists = named_column.map_or_else(|| header.list_columns.clone(), |column| vec![column]);
        let is_text = named_column.is_some_and(|column| !header.list_columns.contains(&column));
        match lists.is_empty() {
            true => Self { columns: unused_columns, overflow_start: header.names.len(), is_text },
            false => Self { columns: lists, overflow_start: usize::MAX, is_text },
        }
    }

    pub fn load_items(&self, batch: &CellBatch, dictionary: &Dictionary) -> Result<JaggedArray> {
        let (mut spans, mut offsets) = (Vec::with_capacity(batch.cells.len()), vec![0]);
        for &row in &batch.rows {
            self.columns.iter().for_each(|&column| batch.append_elements(batch.get_span(row, column), &mut spans));
            let rest = batch.get_spans(row).get(self.overflow_start..).unwrap_or_default();
            spans.extend(rest.iter().filter(|span| span.start != span.end));
            offsets.push(spans.len());
        }
        let get_line = |index| Some(batch.rows[offsets.partition_point(|&start| start <= index) - 1].line);
        let ids = dictionary.intern(&batch.bytes, spans.len(), |index| spans[index], get_line)?;
        let lists = JaggedArray::from_parts(offsets, ids);
        // Short rows are often padded with NA, which is not a missing item.
        match lists.values().contains(&MISSING) {
            true => Ok(lists.iter().map(|list| list.iter().copied().filter(|&id| id != MISSING)).collect()),
            false => Ok(lists),
        }
    }
}

/// Returns true if the cells are consecutive column numbers, such as `1, 2, 3` or `Item 1, Item 2`.
pub fn are_column_numbers(cells: &[impl AsRef<str>]) -> bool {
    fn split_number(cell: &str) -> (&str, Option<usize>) {
        let prefix = cell.trim_end_matches(|c: char| c.is_ascii_digit());
        (prefix, cell[prefix.len()..].parse().ok())
    }
    let Some((prefix, Some(first @ (0 | 1)))) = cells.first().map(|cell| split_number(cell.as_ref())) else {
        return false;
    };
    cells.len() > 1
        && cells.iter().zip(first..).all(|(cell, number)| split_number(cell.as_ref()) == (prefix, Some(number)))
}

/// Returns true if `cells` is one cell made of the words that name a list of items, as `items` or `ProductList` is.
pub fn is_list_heading(cells: &[impl AsRef<str>]) -> bool {
    const WORDS: &str = "item product basket transaction order purchase cart article goods groceries sku \
        artikel produkte produkt warenkorb produit panier producto produto artículo prodotti товары 商品 상품 \
        set list name description purchased bought data id of s";
    let [cell] = cells else { return false };
    let text = cell.as_ref().to_lowercase().replace([' ', '_', '-', '(', ')', ':'], "");
    let strip_word = |rest| WORDS.split(' ').filter_map(|word| str::strip_prefix(rest, word)).min_by_key(|it| it.len());
    text.len() > 2 && std::iter::successors(Some(&*text), |&rest| strip_word(rest)).last() == Some("")
}

/// Counts the leading titles in `rows`: comments, or short prose that a blank line or column numbers follow.
pub fn count_title_rows(sample: &CellBatch, rows: &[Row]) -> usize {
    let text = |row: Row| sample.get_cell(row, 0).to_text();
    let is_prose = |row: Row| sample.get_width(row) <= 2 && text(row).contains([' ', ':', '#']);
    let is_comment = |row: Row| text(row).starts_with("# ") || text(row) == "#" || text(row).ends_with(':');
    let title_rows = rows.windows(2).take(10).take_while(|pair| is_prose(pair[0]) || is_comment(pair[0]));
    let ends_titles = |pair: &[Row]| {
        is_comment(pair[0]) || pair[1].line > pair[0].line + 1 || are_column_numbers(&sample.get_texts(pair[1]))
    };
    title_rows.zip(1..).filter(|(pair, _)| ends_titles(pair)).last().map_or(0, |(_, count)| count)
}

/// The possible non-data rows at the start of a file without a header. They are data if their cells recur.
#[derive(Default)]
pub struct LeadingRows {
    /// The number of rows that look like titles, column numbers or a list heading.
    pub row_count: usize,
    /// True if the first row could be some other header.
    pub could_be_header: bool,
}

impl LeadingRows {
    pub fn new(header: &Header, layout: Layout) -> Self {
        let (sample, rows) = (&header.sample, &header.sample.rows);
        if layout != Layout::Baskets || !header.names.is_empty() || rows.is_empty() {
            return Self::default();
        }
        let title_rows = count_title_rows(sample, rows);
        let first_cells = sample.get_texts(rows[title_rows]);
        Self {
            row_count: title_rows + usize::from(are_column_numbers(&first_cells) || is_list_heading(&first_cells)),
            could_be_header: rows.len() > 2,
        }
    }
}
