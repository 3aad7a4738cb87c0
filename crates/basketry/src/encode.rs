//! Encodes rows as transactions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use basketry_core::{Context, Interpretation, Result};
use basketry_ingest::{EncodeOptions, EncodedInput, Inference, InferenceScope, Input, RowStatistics, encode_input};

use crate::database::{Database, DatabaseSize, DatabaseSource};
use crate::destination_checks::ensure_not_input;
use crate::outcome::{Outcome, Warning};

/// What [`encode_transactions`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct EncodeStatistics {
    /// The flags that were inferred, if any.
    pub interpretation: Interpretation,
    /// The outcome of every input row.
    pub rows: RowStatistics,
    /// The size of the database, without the holdout set.
    pub size: DatabaseSize,
    /// The size of the holdout set, if there is one.
    pub holdout_size: Option<DatabaseSize>,
}

/// Works out the layout, the header, the key and the item column from a sample, unless the options suffice.
///
/// A pipe or a stream is not consumed: the same input can then be encoded.
///
/// # Errors
///
/// [`Ambiguous`](crate::Error::Ambiguous), with the candidates, if no reading is well ahead of the others.
///
/// # Examples
///
/// ```
/// let directory = tempfile::tempdir()?;
/// std::fs::write(directory.path().join("sales.csv"), "receipt,article\n1,tea\n1,jam\n2,tea\n")?;
/// let input = basketry::Input::path(directory.path().join("sales.csv"));
/// let inference = basketry::infer_options(&Default::default(), &input, &Default::default())?;
/// assert_eq!(inference.options.target.as_deref(), Some("article"));
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn infer_options(context: &Context, input: &Input, options: &EncodeOptions) -> Result<Inference> {
    context.run(|| basketry_ingest::infer_options(input, options, InferenceScope::Transactions))
}

/// Returns the name of an input with another extension, as `sales.dmdb` for `data/sales.csv.gz`. A pipe has none.
pub fn derive_output_name(input: &Path, extension: &str) -> Option<PathBuf> {
    let name = Path::new(input.file_name().filter(|&name| name != "-")?);
    let is_compressed = name
        .extension()
        .is_some_and(|it| ["gz", "zst", "zstd", "zip"].iter().any(|other| it.eq_ignore_ascii_case(other)));
    Some(if is_compressed { name.with_extension("") } else { name.to_owned() }.with_extension(extension))
}

/// Groups rows into transactions of item IDs, as `dmdb` does.
///
/// What the options lack is inferred, as by [`infer_options`]. The database is returned in memory, and is also written if [`EncodeOptions::output`] is set.
///
/// # Errors
///
/// [`InvalidParameter`](crate::Error::InvalidParameter) if the options are inconsistent, and
/// [`InvalidInput`](crate::Error::InvalidInput) if a column is absent, a row is malformed or no transaction remains.
///
/// # Examples
///
/// ```
/// use std::sync::Arc;
///
/// use basketry::arrow::array::{ArrayRef, Int64Array, RecordBatch, RecordBatchIterator, StringArray};
/// use basketry::{Context, EncodeOptions, Input, encode_transactions};
///
/// let batch = RecordBatch::try_from_iter([
///     ("invoice", Arc::new(Int64Array::from(vec![1, 1, 2])) as ArrayRef),
///     ("sku", Arc::new(StringArray::from(vec!["tea", "jam", "tea"]))),
/// ])?;
/// let input = Input::arrow(RecordBatchIterator::new([Ok(batch.clone())], batch.schema()));
/// let outcome = encode_transactions(&Context::default(), input, &EncodeOptions::new("invoice", "sku"))?;
/// assert_eq!(outcome.statistics.size.transaction_count, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn encode_transactions(
    context: &Context,
    input: Input,
    options: &EncodeOptions,
) -> Result<Outcome<Database, EncodeStatistics>> {
    for output in options.output.iter().chain(&options.holdout_output()) {
        ensure_not_input(output, input.as_paths().iter().chain(&options.lookup))?;
    }
    context.run(|| encode_inferred(&input, infer_options(context, &input, options)?))
}

pub(crate) fn encode_inferred(
    input: &Input,
    Inference { options, interpretation }: Inference,
) -> Result<Outcome<Database, EncodeStatistics>> {
    let name_flags = |mut error: basketry_core::Error| {
        if let Some((_, message)) = error.parts_mut().filter(|_| !interpretation.flags.is_empty()) {
            *message += &format!("\nInferred: {interpretation}");
        }
        error
    };
    let EncodedInput { database, holdout, statistics: rows, warnings } =
        encode_input(input, &options).map_err(name_flags)?;
    let (size, holdout_size) = (DatabaseSize::measure(&database), holdout.as_ref().map(DatabaseSize::measure));
    let to_database =
        |database, training| Database { source: DatabaseSource::Memory(Arc::new(database)), holdout: None, training };
    let mut value = to_database(database, None);
    value.holdout = holdout.map(|holdout| to_database(holdout, Some(value.clone().into())).into());
    let warnings = warnings.into_iter().map(Warning::Encoding).collect();
    Ok(Outcome { value, statistics: EncodeStatistics { interpretation, rows, size, holdout_size }, warnings })
}
