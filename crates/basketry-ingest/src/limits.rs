//! The limits of one operation. `docs/input.md` states the same values.

/// Bytes in one line of text, quoted line breaks included.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Bytes in one cell of a requested column.
pub const MAX_CELL_BYTES: usize = 1 << 20;
/// Bytes of distinct text in one column.
pub const MAX_COLUMN_BYTES: usize = 2 << 30;
/// Bytes of a workbook, a zip archive or a SAS file that must be held in memory.
pub const MAX_IN_MEMORY_BYTES: u64 = 2 << 30;
/// Uncompressed bytes of one sheet of a workbook, and of another part such as its shared strings.
pub const MAX_SHEET_BYTES: u64 = 4 << 30;
pub const MAX_WORKBOOK_PART_BYTES: u64 = 512 << 20;
/// Decompressed bytes, and bytes of loaded rows, that are accepted at any ratio to the input's size.
pub const MAX_UNCHECKED_BYTES: u64 = 512 << 20;
/// The same for one part of a workbook, which takes several times its size to parse.
pub const MAX_UNCHECKED_PART_BYTES: u64 = 128 << 20;
/// Decompressed bytes per stored byte. A sparse one-hot table reaches a few hundred.
pub const MAX_COMPRESSION_RATIO: u64 = 500;
/// The same for Parquet and for a part of a workbook.
pub const MAX_BINARY_COMPRESSION_RATIO: u64 = 100;
/// Bytes of loaded rows per stored byte.
pub const MAX_MEMORY_RATIO: u64 = 100;
/// Bytes of JSON Lines that are buffered until every requested column has appeared.
pub const MAX_BUFFERED_JSON_BYTES: usize = 1 << 30;
/// Columns under one header.
pub const MAX_COLUMNS: usize = 100_000;
/// Rows, and therefore transactions. In the wide layouts each item of a row counts.
pub const MAX_ROWS: usize = 1_000_000_000;
/// Distinct items.
pub const MAX_ITEMS: usize = 20_000_000;
/// Tokens in one expression.
pub const MAX_EXPRESSION_TOKENS: usize = 100_000;
/// Levels of an expression's tree. A chain of AND or OR is one level; any other operator or function adds one.
pub const MAX_EXPRESSION_DEPTH: usize = 2_000;
/// Bytes to which `lpad`, `rpad` or `replace` may grow a text.
pub const MAX_EXPRESSION_TEXT_BYTES: usize = 10_000;
/// Bytes of a pipe that are recorded in case basket-column detection needs a second pass.
pub const MAX_REPLAY_BYTES: usize = 64 << 20;
