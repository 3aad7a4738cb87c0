//! Runs the steps from an input to its transaction database.

use basketry_core::wording::format_quantity;
use basketry_core::{Error, ProgressEvent, Result, ensure, report_progress};
use basketry_storage::TransactionDatabase;

use crate::database::{apply_size_limits, build_database};
use crate::holdout::{format_holdout_flags, split_holdout};
use crate::input::Input;
use crate::long_table::read_long_table;
use crate::options::{EncodeOptions, Layout};
use crate::selected_rows::SelectedRows;
use crate::settings::Settings;
use crate::statistics::RowStatistics;
use crate::warning::EncodeWarning;

/// The result of [`encode_input`].
pub struct EncodedInput {
    /// The transactions, other than the holdout set.
    pub database: TransactionDatabase,
    /// The holdout set, if the options ask for one.
    pub holdout: Option<TransactionDatabase>,
    /// The outcome of every input row.
    pub statistics: RowStatistics,
    /// What the caller should check.
    pub warnings: Vec<EncodeWarning>,
}

/// Encodes the input on the current thread pool, and writes it to [`EncodeOptions::output`] if that is set.
pub fn encode_input(input: &Input, options: &EncodeOptions) -> Result<EncodedInput> {
    let settings = Settings::new(input, options)?;
    let (layout, source_count) = (settings.layout, settings.request.sources.len());
    let (mut statistics, mut warnings) = (RowStatistics { layout, source_count, ..Default::default() }, Vec::new());
    report_progress(ProgressEvent::Phase("Reading"));
    let (table, bins) = read_long_table(&settings, &mut statistics, &mut warnings)?;
    let mut rows = SelectedRows::new(table, &settings, &mut statistics, &mut warnings)?;
    report_progress(ProgressEvent::InputRead { row_count: rows.row_keys.iter().map(Vec::len).sum() });

    report_progress(ProgressEvent::Phase("Making baskets"));
    if options.min_basket > Some(1) || options.max_basket.is_some() {
        rows = apply_size_limits(rows, options, &mut statistics)?;
    }
    let (rows, holdout_rows) = split_holdout(rows, options)?;
    let holdout = holdout_rows.map(|rows| build_database(rows, options, &mut statistics, &mut Vec::new()));
    let mut holdout = holdout.transpose()?;
    let mut database = build_database(rows, options, &mut statistics, &mut warnings)?;
    database.step = settings.to_step().with_setting("bins", bins);
    if let Some(holdout) = &mut holdout {
        holdout.step = database.step.clone().with_setting("held-out", true);
        let (training_count, holdout_count) = (database.transactions.len(), holdout.transactions.len());
        ensure!(
            (training_count == 0) == (holdout_count == 0),
            "{} gives {training_count} training and {holdout_count} holdout baskets; both must be at least 1",
            format_holdout_flags(options)
        );
    }
    if database.transactions.is_empty() {
        return Err(describe_empty_result(&statistics, &warnings).in_source(settings.request.sources[0].name()));
    }
    warnings.extend(check_database(&database, layout));

    if let Some((output, holdout_output)) = options.output.as_deref().zip(options.derive_holdout_path()) {
        let holdout_entry = holdout.as_ref().map(|holdout| (holdout, holdout_output.as_path()));
        TransactionDatabase::write_all(&Vec::from_iter([(&database, output)].into_iter().chain(holdout_entry)))?;
        let is_stale = holdout.is_none() && holdout_output.exists();
        warnings.extend(is_stale.then_some(EncodeWarning::StaleHoldout { path: holdout_output }));
    }
    Ok(EncodedInput { database, holdout, statistics, warnings })
}

fn describe_empty_result(statistics: &RowStatistics, warnings: &[EncodeWarning]) -> Error {
    let create_error = |message| Error::EmptyInput { location: Default::default(), message };
    if statistics.record_count == 0 {
        return create_error("it has no rows of data".into());
    }
    let outcomes = statistics.count_row_outcomes().into_iter();
    let causes = outcomes.map(|(row_count, outcome)| format!("{} {outcome}", format_quantity(row_count, "row")));
    let causes = Vec::from_iter(causes.chain(warnings.iter().map(ToString::to_string)));
    create_error(format!("no basket is left: {}", causes.join("; ")))
}

/// Returns a warning if the result suggests that the layout or the key is wrong.
fn check_database(database: &TransactionDatabase, layout: Layout) -> Option<EncodeWarning> {
    let transaction_count = database.transactions.len();
    if layout == Layout::Onehot && transaction_count >= 10 {
        let items = database.catalog.items.iter().filter(|it| it.level == 0 && it.count as usize == transaction_count);
        let codes = Vec::from_iter(items.map(|item| item.code.clone()).take(10));
        if !codes.is_empty() {
            return Some(EncodeWarning::UniversalItems { codes });
        }
    }
    (database.transactions.items.values().len() == transaction_count).then_some(EncodeWarning::NoPairs { layout })
}
