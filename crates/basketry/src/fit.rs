//! Fits the recommender's model.

use basketry_core::{Context, ProgressEvent, Result, report_progress};
use basketry_mining::{ModelTrainer, WeightMatrix};
use basketry_storage::{Command, FileKind, ModelColumns, Projection, Step, TransactionSample, Weight};
use rayon::prelude::*;

use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::mining_input::{LoadScope, MiningInput};
use crate::outcome::{Outcome, Warning};
use crate::output::Output;
use crate::result_table::ResultTable;

const BATCH_ROW_COUNT: usize = 1 << 18;

/// Options of [`fit_recommender`]. It chooses every other setting itself.
#[derive(Clone, Default)]
pub struct FitOptions {
    /// Only this segment.
    pub segment: Option<String>,
    /// Where the model goes.
    pub output: Destination,
}

/// What [`fit_recommender`] chose and counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct FitStatistics {
    /// The number of transactions.
    pub transaction_count: u64,
    /// The number of those that were too large to learn from.
    pub oversized_count: usize,
    /// The number of the model's rows.
    pub weight_count: usize,
    /// The ridge penalty, in transactions.
    pub penalty: f32,
    /// With users: what multiplies the fraction of a user's earlier transactions that hold an item.
    pub history_weight: Option<f64>,
    /// With users and dates: the age at which a transaction counts half.
    pub half_life_days: Option<f64>,
}

/// Learns sparse item-to-item weights, as `assoc fit` does. Each segment gets its own, with the largest one's settings.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let table = basketry::fit_recommender(&context, &database, &Default::default())?.value;
/// let model = basketry::Model::load(&context, &table)?;
/// assert_eq!(model.recommend(&["gin", "limes"], 3, None)?[0].item, "tonic water");
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn fit_recommender(
    context: &Context,
    database: &Database,
    options: &FitOptions,
) -> Result<Outcome<ResultTable, FitStatistics>> {
    validate_destination(&options.output, FileKind::Model, database.paths())?;
    context.run(|| {
        let scope = LoadScope::Columns(Projection { values: false, visits: true, users: true });
        let MiningInput { metadata, segments, .. } = MiningInput::load(database, options.segment.as_deref(), scope)?;
        let columns = ModelColumns::new(&metadata);
        let schema = columns.build_batch(&[])?.schema();
        ensure_not_source(&options.output, &schema, &metadata.steps)?;
        let output = Output::create(&options.output, schema)?;

        report_progress(ProgressEvent::Phase("Choosing settings"));
        let create_trainer =
            |segment| ModelTrainer::new(segment, |item| metadata.catalog.items[item as usize].level == 0);
        let trainers: Vec<_> = segments.par_iter().map(create_trainer).collect();
        let largest = (0..segments.len()).max_by_key(|&index| segments[index].size()).expect("there is a segment");
        let settings = trainers[largest].choose_settings();
        report_progress(ProgressEvent::Phase("Fitting"));
        let matrices: Vec<_> = trainers.par_iter().map(|trainer| trainer.fit_weights(settings.penalty)).collect();

        report_progress(ProgressEvent::Phase("Writing"));
        let rows = list_rows(&matrices);
        rows.chunks(BATCH_ROW_COUNT)
            .enumerate()
            .par_bridge()
            .try_for_each(|(index, rows)| output.write(index, columns.build_batch(rows)?))?;
        let mut sample = TransactionSample::default();
        database.list_parts().iter().try_for_each(|part| sample.add_database(&*part.load(true)?))?;
        let step = Step::new(Command::AssocFit).with_setting("segment", options.segment.clone());
        let footer = metadata.build_footer(FileKind::Model, step).attach("model", &settings).attach("sample", &sample);

        let (has_users, is_dated) =
            (segments[largest].users.is_some(), segments[largest].visits.as_ref().is_some_and(|it| it.dated));
        let statistics = FitStatistics {
            transaction_count: segments.iter().map(|segment| u64::from(segment.size())).sum(),
            oversized_count: trainers.iter().map(|trainer| trainer.oversized_count).sum(),
            weight_count: rows.len(),
            penalty: settings.penalty,
            history_weight: has_users.then_some(settings.history.weight),
            half_life_days: (has_users && is_dated).then_some(settings.history.half_life_days),
        };
        let warnings = Vec::from_iter(segments.iter().all(|it| it.has_no_pairs()).then_some(Warning::NoCooccurrence));
        Ok(Outcome { value: ResultTable(output.finish(footer)?), statistics, warnings })
    })
}

/// Returns the weights by segment, then by cart item, then the highest first.
fn list_rows(matrices: &[WeightMatrix]) -> Vec<(u32, Weight)> {
    let mut rows = Vec::with_capacity(matrices.iter().map(WeightMatrix::weight_count).sum());
    for (matrix, segment) in matrices.iter().zip(0..) {
        for (cart_item, row) in matrix.iterate_rows() {
            rows.extend(row.iter().map(|&(item, weight)| (segment, (cart_item, item, weight))));
        }
    }
    let by_cart_item = rows.par_chunk_by_mut(|first, second| (first.0, first.1.0) == (second.0, second.1.0));
    by_cart_item.for_each(|rows| rows.sort_by(|first, second| second.1.2.total_cmp(&first.1.2)));
    rows
}
