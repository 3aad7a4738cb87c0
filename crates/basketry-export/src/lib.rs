//! Writes record batches as CSV, JSON Lines, xlsx, PMML, GraphML or a terminal table, and rules as an HTML report.

mod cell;
pub mod graphml;
pub mod pmml;
mod report;
pub mod terminal;
pub mod text;
pub mod xlsx;
mod xml;

pub use report::{Report, is_report};
