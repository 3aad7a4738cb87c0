//! The library as a program calls it.

mod operations;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

use basketry::arrow::array::{Array, RecordBatch};
use basketry::arrow::util::display::array_value_to_string;
use basketry::{
    CancellationToken, Context, Database, DescribeOptions, Destination, Error, Format, ItemsetOptions, PairOptions,
    Recipients, RecommendOptions, Result, ResultTable, RuleFilters, RuleOptions, SelectOptions, SequenceOptions, Shard,
    Support,
};
use operations::{Inputs, TABLE_OPERATIONS, generate_sales, list_operations};

fn create_inputs() -> Inputs {
    Inputs::new(2000, 60, 20)
}

/// Returns a row of column names and types, then the values.
fn format_rows(batches: &[RecordBatch]) -> Vec<Vec<String>> {
    let header = batches[0].schema_ref().fields().iter().map(|field| format!("{} {}", field.name(), field.data_type()));
    let format_row = |batch: &RecordBatch, row| {
        let format_cell = |column: &dyn Array| array_value_to_string(column, row).unwrap();
        Vec::from_iter(batch.columns().iter().map(|column| format_cell(column)))
    };
    let rows = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| format_row(batch, row)));
    [header.collect()].into_iter().chain(rows).collect()
}

fn read_rows(table: Result<ResultTable>) -> Vec<Vec<String>> {
    format_rows(&table.unwrap().to_record_batches(&Context::default()).unwrap())
}

fn is_empty_directory(path: &Path) -> bool {
    path.read_dir().unwrap().next().is_none()
}

#[test]
fn stages_in_memory_give_the_schemas_and_rows_of_stages_on_disk() {
    let (context, in_memory, directory) = (Context::default(), create_inputs(), tempfile::tempdir().unwrap());
    let database_path = directory.path().join("sales.dmdb");
    in_memory.database.write(&context, &database_path).unwrap();
    let get_path = |name: &str| directory.path().join(name).with_extension("parquet");
    let on_disk = Inputs {
        database: Database::from_path(database_path),
        itemsets: ResultTable::from_path(get_path("itemsets")),
        rules: ResultTable::from_path(get_path("rules")),
        ..create_inputs()
    };
    for (name, run_operation) in TABLE_OPERATIONS {
        let expected = read_rows(run_operation(&context, &on_disk, Destination::File(get_path(name))));
        assert!(expected.len() > 5, "{name} has {} rows", expected.len());
        assert!(read_rows(run_operation(&context, &in_memory, Destination::Memory)) == expected, "{name}");
    }
    for read_batches in [Database::to_item_batches, Database::to_transaction_batches] {
        let [actual, expected] =
            [&in_memory, &on_disk].map(|inputs| format_rows(&read_batches(&inputs.database, &context).unwrap()));
        assert!(expected.len() > 50 && actual == expected);
    }
}

#[test]
fn a_writer_receives_the_bytes_of_the_file() {
    let (context, inputs, directory) = (Context::default(), create_inputs(), tempfile::tempdir().unwrap());
    for (name, run_operation) in TABLE_OPERATIONS {
        let (path, bytes) = (directory.path().join(name).with_extension("csv"), Arc::new(Mutex::new(Vec::new())));
        run_operation(&context, &inputs, Destination::File(path.clone())).unwrap();
        run_operation(&context, &inputs, Destination::Writer(Format::Csv, bytes.clone())).unwrap();
        assert!(*bytes.lock().unwrap() == std::fs::read(path).unwrap(), "{name}");
    }
}

#[test]
fn two_calls_run_at_once_on_one_context_and_one_input() {
    let inputs = create_inputs();
    for (name, run_operation) in TABLE_OPERATIONS {
        // With one thread each, a call waits in its first event until the other reports one. Calls in turn would hang.
        let (barrier, event_count) = (Barrier::new(2), AtomicUsize::new(0));
        let builder = Context::builder().thread_count(1).progress_observer(move |_| {
            if event_count.fetch_add(1, Relaxed) < 2 {
                barrier.wait();
            }
        });
        let context = builder.build().unwrap();
        let expected = read_rows(run_operation(&Context::default(), &inputs, Destination::Memory));
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    assert!(read_rows(run_operation(&context, &inputs, Destination::Memory)) == expected, "{name}");
                });
            }
        });
    }
}

/// Returns a context that is cancelled in its progress event of this index, and its count of events.
fn create_cancelling_context(event_index: usize) -> (Context, Arc<AtomicUsize>) {
    let (token, event_count) = (CancellationToken::default(), Arc::new(AtomicUsize::new(0)));
    let observer_count = event_count.clone();
    let builder = Context::builder().cancellation_token(token.clone()).progress_observer(move |_| {
        if observer_count.fetch_add(1, Relaxed) == event_index {
            token.cancel();
        }
    });
    (builder.build().unwrap(), event_count)
}

#[test]
fn cancelling_in_any_progress_event_is_an_error_and_writes_nothing() {
    let inputs = create_inputs();
    for (name, run_operation) in list_operations() {
        for event_index in (0..8).chain((3..).map(|exponent| 1 << exponent)) {
            let ((context, event_count), directory) =
                (create_cancelling_context(event_index), tempfile::tempdir().unwrap());
            let result = run_operation(&context, &inputs, directory.path());
            if event_count.load(Relaxed) <= event_index {
                assert!(result.is_ok() && event_index > 0, "{name} reports no progress, or fails: {result:?}");
                break;
            }
            assert!(matches!(result, Err(Error::Cancelled)), "{name}, event {event_index}: {result:?}");
            assert!(is_empty_directory(directory.path()), "{name}, event {event_index}");
            assert!(context.lock_temporary_paths().is_empty());
        }
    }
}

#[test]
fn cancelling_ends_a_search_that_would_not_finish() {
    // Two hundred customers buy half of 400 items each, so there are too many closed itemsets to list.
    let sales = generate_sales(200 * 100, 400, 0);
    let customers =
        basketry::arrow::array::UInt32Array::from_iter_values((0..sales.num_rows() as u32).map(|row| row % 200));
    let columns = vec![Arc::new(customers), sales.column(1).clone(), sales.column(2).clone()];
    let sales = RecordBatch::try_new(sales.schema(), columns).unwrap();
    let database = operations::encode_sales(&Context::default(), &sales).unwrap();
    let token = CancellationToken::default();
    let context = Context::builder().cancellation_token(token.clone()).build().unwrap();
    let options = ItemsetOptions {
        min_support: Support::Count(10),
        kind: basketry::ItemsetKind::Maximal,
        max_items: Some(32),
        max_itemset_count: usize::MAX,
        ..Default::default()
    };
    std::thread::scope(|scope| {
        let search = scope.spawn(|| basketry::mine_itemsets(&context, &database, &options));
        std::thread::sleep(std::time::Duration::from_millis(100));
        token.cancel();
        assert!(matches!(search.join().unwrap(), Err(Error::Cancelled)));
    });
}

/// A change to valid options, and the parameter and the value that the error must name.
type InvalidCase<T> = (fn(&mut T), (&'static str, &'static str));

#[track_caller]
fn assert_invalid_parameter<T>(result: Result<T>, expected: (&str, &str)) {
    match result.map(drop) {
        Err(Error::InvalidParameter { parameter, value, .. }) => assert_eq!((parameter, &*value), expected),
        other => panic!("expected InvalidParameter {expected:?}, found {other:?}"),
    }
}

#[test]
fn an_invalid_mining_parameter_is_an_error_with_its_name_and_value() {
    let (context, Inputs { database, itemsets, .. }) = (Context::default(), create_inputs());
    let cases: [InvalidCase<ItemsetOptions>; 9] = [
        (|options| options.min_support = Support::Count(0), ("support", "0")),
        (|options| options.max_items = Some(0), ("items", "0")),
        (|options| options.max_items = Some(33), ("items", "33")),
        (|options| options.top = Some(0), ("top", "0")),
        (|options| options.max_itemset_count = 0, ("max-sets", "0")),
        (|options| options.segment = Some("north".into()), ("segment", "north")),
        (|options| options.required_items = vec!["absent".into()], ("with", "absent")),
        (|options| options.output = Destination::File("out.docx".into()), ("out", "out.docx")),
        (|options| options.shard = Some(Shard { index: 0, count: 0 }), ("shard", "1/0")),
    ];
    for (modify_options, expected) in cases {
        let mut options = ItemsetOptions::default();
        modify_options(&mut options);
        assert_invalid_parameter(basketry::mine_itemsets(&context, &database, &options), expected);
    }
    let options = SequenceOptions { max_items: 1, ..Default::default() };
    assert_invalid_parameter(basketry::mine_sequences(&context, &database, &options), ("items", "1"));
    let options = DescribeOptions { max_items: 33, ..Default::default() };
    assert_invalid_parameter(basketry::describe_transactions(&context, &database, &options), ("items", "33"));
    let options = RuleOptions { max_rule_count: 0, ..Default::default() };
    assert_invalid_parameter(basketry::generate_rules(&context, &itemsets, &options), ("max-rules", "0"));
    assert_invalid_parameter(Context::builder().thread_count(0).build(), ("threads", "0"));
}

#[test]
fn an_invalid_filter_is_an_error_with_its_name_and_value_in_every_operation() {
    let (context, Inputs { database, itemsets, rules, .. }) = (Context::default(), create_inputs());
    let cases: [InvalidCase<RuleFilters>; 6] = [
        (|filters| filters.top = Some(0), ("top", "0")),
        (|filters| filters.per_antecedent = Some(0), ("per-item", "0")),
        (|filters| filters.max_consequent_size = Some(0), ("max-rhs", "0")),
        (|filters| filters.significance_level = Some(1.5), ("significant", "1.5")),
        (|filters| filters.min_lift = Some(f64::NAN), ("minlift", "NaN")),
        (|filters| filters.consequent_items = vec!["absent".into()], ("rhs", "absent")),
    ];
    let directory = tempfile::tempdir().unwrap();
    for (modify_filters, expected) in cases {
        let mut filters = RuleFilters::default();
        modify_filters(&mut filters);
        macro_rules! assert_rejects {
            ($operation:ident($($input:expr),*), $options:ty) => {{
                let mut options = <$options>::default();
                options.filters = filters.clone();
                assert_invalid_parameter(basketry::$operation(&context, $($input,)* &options), expected);
            }};
        }
        assert_rejects!(discover_associations(&database), basketry::DiscoveryOptions);
        assert_rejects!(mine_pairs(&database), PairOptions);
        assert_rejects!(mine_sequences(&database), SequenceOptions);
        assert_rejects!(generate_rules(&itemsets), RuleOptions);
        assert_rejects!(select_rules(&rules), SelectOptions);
        assert_rejects!(evaluate_rules(&rules, &database), basketry::EvaluationOptions);
        assert_rejects!(recommend_items(&rules, Recipients::Transactions(&database)), RecommendOptions);
        assert_rejects!(write_report(&rules), basketry::ReportOptions);
    }
    assert!(is_empty_directory(directory.path()));
}

#[test]
fn an_exceeded_limit_and_a_missing_file_have_their_own_errors() {
    let (context, inputs) = (Context::default(), create_inputs());
    let options = RuleOptions { max_rule_count: 10, ..Default::default() };
    let result = basketry::generate_rules(&context, &inputs.itemsets, &options);
    assert!(matches!(result, Err(Error::LimitExceeded { parameter: "max-rules", limit: 10, .. })), "{result:?}");
    let result = basketry::generate_rules(&context, &ResultTable::from_path("absent.parquet"), &Default::default());
    assert!(matches!(result, Err(Error::Io { kind: std::io::ErrorKind::NotFound, .. })), "{result:?}");
    let result = basketry::generate_rules(&context, &inputs.rules, &Default::default());
    assert!(matches!(result, Err(Error::InvalidInput { .. })), "{result:?}");
}
