//! Skips the titles and headings at the start of a baskets file.

use basketry_core::JaggedArray;
use rayon::prelude::*;

use crate::column::iterate_chunks;
use crate::raw_table::RawTable;
use crate::warning::{EncodeWarning, SkippedKind};

/// Returns the number of leading non-data rows in each chunk. Item IDs must be below `id_count`.
pub fn count_skipped_rows(raw_table: &mut RawTable, id_count: usize) -> Vec<usize> {
    let items = &raw_table.items;
    let iterate_candidates =
        || raw_table.leading_rows.iter().filter(|(_, leading)| leading.row_count > 0 || leading.could_be_header);
    // The end offset of the candidate rows in each chunk. Every file may start with the same header.
    let mut ends = vec![0; items.len()];
    for &(chunk, ref leading) in iterate_candidates() {
        ends[chunk] = items[chunk].offsets()[leading.row_count.max(1).min(items[chunk].len())];
    }

    let mut skipped_counts = vec![0; items.len()];
    for &(chunk, ref leading) in iterate_candidates() {
        let mut is_candidate = vec![false; id_count];
        items[chunk].values()[..ends[chunk]].iter().for_each(|&id| is_candidate[id as usize] = true);
        let recurs =
            |(items, &end): (&JaggedArray, &usize)| items.values()[end..].iter().any(|&id| is_candidate[id as usize]);
        if iterate_chunks(items).zip(&ends).any(recurs) {
            continue;
        }
        let file = raw_table.table.source_map.get_source_name(chunk).to_owned();
        skipped_counts[chunk] = leading.row_count.min(items[chunk].len());
        raw_table.warnings.push(match leading.row_count {
            0 => EncodeWarning::PossibleHeader { file },
            count => EncodeWarning::Skipped { file, kind: SkippedKind::Titles, count },
        });
    }
    skipped_counts
}
