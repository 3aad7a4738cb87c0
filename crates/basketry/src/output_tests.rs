//! A table in memory must be equivalent to the same table in a file.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, LargeStringArray, RecordBatch};
use basketry_core::{CancellationToken, Catalog, Context, Error, Item, JaggedArray, RuleCounts};
use basketry_storage::columns::build_batch;
use basketry_storage::*;

use crate::destination::{Destination, Format};
use crate::output::Output;
use crate::rule_batches::RuleBatchWriter;

const COUNTS: RuleCounts = RuleCounts { support_count: 2, antecedent: 4, consequent: 5, total: 10 };

fn create_metadata() -> ResultMetadata {
    let make_item = |name: &str| Item { name: name.into(), code: name.to_uppercase(), ..Item::default() };
    ResultMetadata {
        catalog: Catalog { items: ["7", "ham", "jam", "tea"].map(make_item).into(), ..Catalog::default() },
        segments: ["1", "west"]
            .map(|name| SegmentMetadata { name: Some(name.into()), ..SegmentMetadata::default() })
            .into(),
        steps: vec![Step::new(Command::Dmdb)],
        coverage: Coverage { max_items: 3, ..Coverage::default() },
    }
}

fn to_lists(lists: &[&[u32]]) -> JaggedArray {
    lists.iter().map(|list| list.iter().copied()).collect()
}

/// Writes the table to memory and to Parquet, and checks that these and CSV convert to equal batches.
/// Returns the two that have a footer.
fn write_copies(directory: &tempfile::TempDir, write: impl Fn(&Destination) -> TableSource) -> [TableSource; 2] {
    let [parquet, csv] = ["a.parquet", "a.csv"].map(|name| write(&Destination::File(directory.path().join(name))));
    let memory = write(&Destination::Memory);
    let (schema, batches) = parquet.to_record_batches().unwrap();
    assert_eq!(memory.to_record_batches().unwrap(), (schema.clone(), batches.clone()));
    let all_rows = arrow::compute::concat_batches(&schema, &batches).unwrap();
    assert_eq!(csv.to_record_batches().unwrap(), (schema, vec![all_rows]));
    [memory, parquet]
}

fn write_batches(destination: &Destination, batches: &[RecordBatch], footer: Footer) -> TableSource {
    let output = Output::create(destination, batches[0].schema()).unwrap();
    batches.iter().enumerate().rev().for_each(|(index, batch)| output.write(index, batch.clone()).unwrap());
    output.finish(footer).unwrap().unwrap()
}

fn build_itemset_batch(segment: u32, itemsets: &[&[u32]]) -> RecordBatch {
    let mut chunk: SegmentItemsets = (segment, ItemsetRows::default());
    itemsets.iter().for_each(|itemset| chunk.1.itemsets.push(itemset));
    chunk.1.counts.extend(itemsets.iter().map(|itemset| 9 - itemset.len() as u32));
    let (columns, chunks) = (ItemsetBatchBuilder::new(&create_metadata()), [chunk]);
    let schema = columns.schema().unwrap();
    build_batch(
        schema.fields().iter().map(|field| field.name().as_str()).zip((0..).map(columns.make_column_builder(&chunks))),
    )
    .unwrap()
}

#[test]
fn itemsets_in_memory_equal_itemsets_in_a_file() {
    let batches =
        [build_itemset_batch(0, &[&[], &[2], &[2, 3]]), build_itemset_batch(0, &[]), build_itemset_batch(1, &[&[3]])];
    // `assoc` removes unused items from the footer after it has built the batches, which changes the IDs.
    let mut metadata = create_metadata();
    metadata.retain_items(&[false, false, true, true]);
    let (directory, footer) =
        (tempfile::tempdir().unwrap(), metadata.build_footer(FileKind::Itemsets, Step::new(Command::Assoc)));
    for source in write_copies(&directory, |destination| write_batches(destination, &batches, footer.clone())) {
        let file = ItemsetsFile::read(&source).unwrap();
        let actual = Vec::from_iter(file.segments.into_iter().map(|rows| (rows.itemsets, rows.counts)));
        assert_eq!(actual, [(to_lists(&[&[], &[0], &[0, 1]]), vec![9, 8, 7]), (to_lists(&[&[1]]), vec![8])]);
        assert_eq!(file.metadata.catalog, metadata.catalog);
        let histograms = ItemsetsFile::read_histogram(&source, 4).unwrap().unwrap().1;
        assert_eq!(histograms, [vec![(0, 9, 1), (1, 8, 1), (2, 7, 1)], vec![(1, 8, 1)]]);
        assert!(RulesFile::open(&source).is_err_and(|error| error.to_string().contains("holds itemsets")));
    }
}

#[test]
fn directory_of_parts_converts_to_batches_in_part_order() {
    let batches = [build_itemset_batch(0, &[&[], &[2]]), build_itemset_batch(1, &[&[1, 3]])];
    let (directory, footer) =
        (tempfile::tempdir().unwrap(), create_metadata().build_footer(FileKind::Itemsets, Step::new(Command::Assoc)));
    for (name, number) in [("b.parquet", 1), ("a.parquet", 2)] {
        let destination = Destination::File(directory.path().join(name));
        write_batches(
            &destination,
            &batches[number - 1..number],
            ShardMetadata::attach_to_footer(footer.clone(), number, 2, 0),
        );
    }
    let expected = write_batches(&Destination::Memory, &batches, footer).to_record_batches().unwrap();
    assert_eq!(TableSource::Path(directory.path().into()).to_record_batches().unwrap(), expected);
}

fn create_rules(segment: u32, antecedents: &[&[u32]], consequents: &[&[u32]]) -> RuleRows {
    let (segments, counts) = (vec![segment; antecedents.len()], vec![COUNTS; antecedents.len()]);
    let stored = vec![vec![3.0; antecedents.len()]];
    RuleRows {
        segments,
        antecedents: to_lists(antecedents),
        consequents: to_lists(consequents),
        counts,
        stored_measures: stored,
    }
}

#[test]
fn rules_in_memory_equal_rules_in_a_file() {
    // _LHAND is a dictionary in the first batch and plain strings in the second.
    let batches = [create_rules(0, &[&[0], &[3]], &[&[1], &[2]]), create_rules(1, &[&[1, 2], &[0]], &[&[3], &[2, 3]])];
    let (directory, metadata) = (tempfile::tempdir().unwrap(), create_metadata());
    let column_names = [RuleColumns::new(&metadata).list_standard_columns(), vec!["CHECK_COUNT".into()]].concat();
    let writer = RuleBatchWriter::new(RuleColumns::new(&metadata), column_names);
    let sources = write_copies(&directory, |destination| {
        let output = Output::create(destination, writer.schema().unwrap()).unwrap();
        batches.iter().enumerate().for_each(|(index, rows)| writer.write(index, rows, &output).unwrap());
        output.finish(metadata.build_footer(FileKind::Rules, Step::new(Command::Rulegen))).unwrap().unwrap()
    });
    fn read_rules(file: &RulesFile, selector: impl RowSelector) -> RuleRows {
        let mut rows = file.read_segments(selector).unwrap();
        file.read_measures(selector, &["CHECK_COUNT"], &mut rows).unwrap();
        file.read_itemsets(selector, [true; 2], &mut rows).unwrap();
        rows
    }
    for file in sources.map(|source| RulesFile::open(&source).unwrap()) {
        assert_eq!([read_rules(&file, 0), read_rules(&file, 1)], batches);
        assert_eq!(read_rules(&file, (1, &[1][..])), create_rules(1, &[&[0]], &[&[2, 3]]));
        assert_eq!((file.row_count(), &file.metadata().catalog), (4, &metadata.catalog));
    }
}

#[test]
fn sequences_in_memory_equal_sequences_in_a_file() {
    let expected = [
        SequenceRows { items: to_lists(&[&[3, 3]]), element_starts: vec![0b11], counts: vec![COUNTS] },
        SequenceRows {
            items: to_lists(&[&[0, 2, 1], &[1, 0, 1]]),
            element_starts: vec![0b101, 0b111],
            counts: vec![COUNTS; 2],
        },
    ];
    let (directory, metadata) = (tempfile::tempdir().unwrap(), create_metadata());
    let (columns, footer) = (
        SequenceColumns::new(&metadata),
        metadata.build_footer(FileKind::Sequences, Step::new(Command::AssocSequences)),
    );
    let batches =
        [0, 1].map(|index| columns.build_batch(index, &expected[index as usize], |_| [20.0, 50.0, 1.0]).unwrap());
    for source in write_copies(&directory, |destination| write_batches(destination, &batches, footer.clone())) {
        assert!(SequencesFile::is_sequence_table(&source));
        assert_eq!(SequencesFile::read(&source).unwrap().segments, expected);
    }
}

#[test]
fn recommendations_in_memory_have_the_schema_of_a_file() {
    let keys = [("customer".to_owned(), Arc::new(LargeStringArray::from(vec!["ann"])) as ArrayRef)];
    let (ids, nan) = (vec![0], vec![f64::NAN]);
    let mut rows = RecommendationRows { confidences: nan.clone(), lifts: nan, ..RecommendationRows::default() };
    (rows.transactions, rows.ranks, rows.items) = (ids.clone(), vec![1], ids);
    let batches = [RecommendationColumns::new(&create_metadata(), &keys, &[], false).build_batch(rows).unwrap()];
    let footer = Footer::new(FileKind::Recommendations, Vec::new());
    write_copies(&tempfile::tempdir().unwrap(), |destination| write_batches(destination, &batches, footer.clone()));
}

fn write_itemsets_to(format: Format, sink: impl Write + Send + 'static) -> Result<(), Error> {
    let batch = build_itemset_batch(0, &[&[2]]);
    let output = Output::create(&Destination::Writer(format, Arc::new(Mutex::new(sink))), batch.schema())?;
    output.write(0, batch)?;
    output.finish(Footer::new(FileKind::Itemsets, Vec::new())).map(drop)
}

#[test]
fn closed_pipe_is_a_broken_pipe_error_in_every_format() {
    for format in [Format::Parquet, Format::Csv, Format::JsonLines, Format::Xlsx, Format::Table] {
        let (_, pipe) = io::pipe().unwrap();
        let result = write_itemsets_to(format, pipe);
        assert!(matches!(result, Err(Error::Io { kind: io::ErrorKind::BrokenPipe, .. })), "{format:?}: {result:?}");
    }
}

#[test]
fn itemsets_as_pmml_are_an_invalid_parameter() {
    let result = write_itemsets_to(Format::Pmml, io::sink());
    assert!(matches!(result, Err(Error::InvalidParameter { parameter: "format", .. })), "{result:?}");
}

#[test]
fn cancellation_interrupts_xlsx_compression() {
    let token = CancellationToken::default();
    let context = Context::builder().cancellation_token(token.clone()).build().unwrap();
    // Without rows, the only check is in the zip writer's sink.
    let result = context.run(|| {
        token.cancel();
        basketry_export::xlsx::write_table(&build_itemset_batch(0, &[]).schema(), &[], &mut io::sink())
    });
    assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
}
