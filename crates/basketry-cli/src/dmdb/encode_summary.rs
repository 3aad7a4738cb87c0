//! Formats the summary of `dmdb FILE`.

use crate::summary::{format_count, format_database_size, format_quantity};
use basketry::{EncodeOptions, EncodeStatistics, EncodeWarning, Layout, RowStatistics, Warning};

/// Returns the row outcomes, the warnings about the input, the outputs, and then the warnings about those.
pub fn format_summary(statistics: &EncodeStatistics, warnings: &[Warning], options: &EncodeOptions) -> Vec<String> {
    use EncodeWarning::{NoPairs, StaleHoldout, UniversalItems};
    let is_about_output =
        |it: &&EncodeWarning| matches!(it, NoPairs { .. } | StaleHoldout { .. } | UniversalItems { .. });
    let warnings =
        warnings.iter().filter_map(|it| if let Warning::Encoding(warning) = it { Some(warning) } else { None });
    let mut lines = format_row_outcomes(&statistics.rows);
    lines.extend(warnings.clone().filter(|it| !is_about_output(it)).map(ToString::to_string));
    let outputs =
        [options.output.clone().zip(Some(statistics.size)), options.holdout_output().zip(statistics.holdout_size)];
    for (path, size) in outputs.into_iter().flatten() {
        lines.push(format!("Wrote {}: {}", path.display(), format_database_size(size)));
    }
    lines.extend(warnings.filter(is_about_output).map(ToString::to_string));
    lines
}

fn format_row_outcomes(statistics: &RowStatistics) -> Vec<String> {
    let outcomes = statistics.count_row_outcomes();
    let total_count: usize = outcomes.iter().map(|(row_count, _)| row_count).sum();
    let mut heading = format!("Read {}", format_quantity(statistics.record_count, "row"));
    if statistics.source_count > 1 {
        heading += &format!(" from {}", format_quantity(statistics.source_count, "file"));
    }
    if statistics.layout != Layout::Long {
        heading += &format!(", which make {} of one item each", format_quantity(total_count, "row"));
    }
    let width = format_count(total_count).len();
    let lines =
        outcomes.into_iter().map(|(row_count, outcome)| format!("  {:>width$} {outcome}", format_count(row_count)));
    [heading].into_iter().chain(lines).collect()
}
