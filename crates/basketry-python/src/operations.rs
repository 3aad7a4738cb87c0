//! Each operation: its command's flags to options, and one library call.

use std::path::PathBuf;

use basketry::{
    Comparison, Context, Destination, Input, Outcome, Recipients, Recommender, Result, ResultTable, TransactionQuery,
};
use basketry_cli::keywords::{self, parse_keywords};
use basketry_cli::process::GeneralArgs;
use basketry_cli::summary::format_warning;
use basketry_cli::{assoc, dmdb, rulegen};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use serde::Serialize;

use crate::arrow_stream::{FrameProvider, import_stream};
use crate::runner::{convert_error, run_interruptibly};
use crate::values::{Database, Model, Table};

/// What a row takes at the peak of an operation, with room to spare. An itemset also takes bytes for each item column.
const ITEMSET_BYTES: usize = 40;
const RULE_BYTES: usize = 300;

/// The value, the statistics as JSON, and the warnings.
type Reply<'py> = (Bound<'py, PyAny>, String, Vec<String>);

/// A flag's name, help and default, and whether it takes a value, is repeatable and has commas between its values.
type KeywordTuple = (String, String, Option<String>, bool, bool, bool);

#[pyfunction]
pub fn list_keywords(operation: &str) -> PyResult<Vec<KeywordTuple>> {
    let keywords = match operation {
        "infer_options" | "encode_transactions" => keywords::list_keywords::<dmdb::encode::Args>(),
        "analyze_input" => keywords::list_keywords::<dmdb::mine::Args>(),
        "describe_transactions" => keywords::list_keywords::<dmdb::describe::Args>(),
        "mine_itemsets" => keywords::list_keywords::<assoc::itemsets::Args>(),
        "mine_pairs" => keywords::list_keywords::<assoc::pairs::Args>(),
        "mine_sequences" => keywords::list_keywords::<assoc::sequences::Args>(),
        "discover_associations" => keywords::list_keywords::<assoc::discover::Args>(),
        "compare_associations" => keywords::list_keywords::<assoc::compare::Args>(),
        "fit_recommender" => keywords::list_keywords::<assoc::fit::Args>(),
        "evaluate_recommender" => keywords::list_keywords::<rulegen::evaluate::Args>(),
        "generate_rules" => keywords::list_keywords::<rulegen::generate::Args>(),
        "select_rules" => keywords::list_keywords::<rulegen::show::Args>(),
        "evaluate_rules" => keywords::list_keywords::<rulegen::check::Args>(),
        "recommend_items" => keywords::list_keywords::<rulegen::recommend::Args>(),
        "write_report" => keywords::list_keywords::<rulegen::report::Args>(),
        _ => return Err(PyKeyError::new_err(operation.to_owned())),
    };
    Ok(keywords
        .into_iter()
        .map(|it| (it.name, it.help, it.default, it.takes_value, it.is_repeatable, it.is_delimited))
        .collect())
}

struct Call<'py> {
    py: Python<'py>,
    inputs: Vec<Bound<'py, PyAny>>,
    flags: Vec<String>,
    max_bytes: usize,
    show_progress: Bound<'py, PyAny>,
}

/// Without `--out` the result stays in memory, and its limits are lowered so that it fits in `max_bytes`.
#[pyfunction]
pub fn run_operation<'py>(
    operation: &str,
    inputs: Vec<Bound<'py, PyAny>>,
    flags: Vec<String>,
    max_bytes: usize,
    show_progress: Bound<'py, PyAny>,
) -> PyResult<Reply<'py>> {
    let call = Call { py: show_progress.py(), inputs, flags, max_bytes, show_progress };
    // Parses the flags of a command whose options have an `output`.
    macro_rules! parse {
        ($args:ty) => {{
            let args: $args = parse_keywords(&call.flags).map_err(|error| convert_error(call.py, error))?;
            let mut options = args.to_options();
            if !call.has_output() {
                options.output = Default::default();
            }
            (args, options)
        }};
    }
    match operation {
        "infer_options" => {
            let ((args, options), input) = (parse!(dmdb::encode::Args), call.get_input()?);
            let infer = |context: &Context| basketry::infer_options(context, &input, &options);
            call.run(
                &args.general,
                |context| Ok(Outcome { value: (), statistics: infer(context)?.interpretation, warnings: Vec::new() }),
                |()| (),
            )
        }
        "encode_transactions" => {
            let ((args, options), input) = (parse!(dmdb::encode::Args), call.get_input()?);
            call.run(&args.general, |context| basketry::encode_transactions(context, input, &options), Database)
        }
        "analyze_input" => {
            let ((args, mut options), input) = (parse!(dmdb::mine::Args), call.get_input()?);
            call.limit_itemsets(&mut options.itemsets);
            call.limit_rows(&mut options.rules.max_rule_count, RULE_BYTES);
            let wrap = |it: basketry::Analysis| {
                (Database(it.database), Table(it.findings), Table(it.itemsets), Table(it.rules), it.report)
            };
            call.run(&args.general, |context| basketry::analyze_input(context, input, &options), wrap)
        }
        "describe_transactions" => {
            let args: dmdb::describe::Args =
                parse_keywords(&call.flags).map_err(|error| convert_error(call.py, error))?;
            let (database, options) = (call.get_database(0)?, args.to_options());
            let describe = |context: &Context| basketry::describe_transactions(context, &database, &options);
            call.run(
                &args.general,
                |context| Ok(Outcome { value: (), statistics: describe(context)?, warnings: Vec::new() }),
                |()| (),
            )
        }
        "mine_itemsets" => {
            let ((args, mut options), database) = (parse!(assoc::itemsets::Args), call.get_database(0)?);
            call.limit_itemsets(&mut options);
            call.run(&args.general, |context| basketry::mine_itemsets(context, &database, &options), Table)
        }
        "mine_pairs" => {
            let ((args, mut options), database) = (parse!(assoc::pairs::Args), call.get_database(0)?);
            call.limit_rows(&mut options.max_pair_count, RULE_BYTES);
            call.run(&args.rule_args.general, |context| basketry::mine_pairs(context, &database, &options), Table)
        }
        "mine_sequences" => {
            let ((args, mut options), database) = (parse!(assoc::sequences::Args), call.get_database(0)?);
            call.limit_rows(&mut options.max_pattern_count, RULE_BYTES);
            call.run(&args.rule_args.general, |context| basketry::mine_sequences(context, &database, &options), Table)
        }
        "discover_associations" => {
            let ((args, mut options), database) = (parse!(assoc::discover::Args), call.get_database(0)?);
            call.limit_rows(&mut options.test.max_result_count, RULE_BYTES);
            call.run(
                &args.rule_args.general,
                |context| basketry::discover_associations(context, &database, &options),
                Table,
            )
        }
        "compare_associations" => {
            let ((args, options), first) = (parse!(assoc::compare::Args), call.get_database(0)?);
            let second = call.find_database(1)?;
            let comparison =
                second.as_ref().map_or(Comparison::Segments(&first), |second| Comparison::Databases(&first, second));
            call.run(&args.general, |context| basketry::compare_associations(context, comparison, &options), Table)
        }
        "generate_rules" => {
            let ((args, mut options), itemsets) = (parse!(rulegen::generate::Args), call.get_table(0)?);
            if options.filters.top.is_none() {
                call.limit_rows(&mut options.max_rule_count, RULE_BYTES);
            }
            call.run(&args.rule_args.general, |context| basketry::generate_rules(context, &itemsets, &options), Table)
        }
        "select_rules" => {
            let ((args, options), rules) = (parse!(rulegen::show::Args), call.get_table(0)?);
            call.run(&args.rule_args.general, |context| basketry::select_rules(context, &rules, &options), Table)
        }
        "evaluate_rules" => {
            let ((args, mut options), rules, database) =
                (parse!(rulegen::check::Args), call.get_table(0)?, call.get_database(1)?);
            options.summarizes = true;
            call.run(
                &args.rule_args.general,
                |context| basketry::evaluate_rules(context, &rules, &database, &options),
                Table,
            )
        }
        "fit_recommender" => {
            let ((args, options), database) = (parse!(assoc::fit::Args), call.get_database(0)?);
            call.run(&args.general, |context| basketry::fit_recommender(context, &database, &options), Table)
        }
        "recommend_items" => {
            let ((args, mut options), recommender) =
                (parse!(rulegen::recommend::Args), borrow_recommender(&call.inputs[2])?);
            let database = call.find_database(0)?;
            options.history = call.find_database(1)?;
            let recipients = database.as_ref().map_or(Recipients::Cart(&args.item), Recipients::Transactions);
            call.run(
                &args.general,
                |context| basketry::recommend_items(context, recommender, recipients, &options),
                Table,
            )
        }
        "evaluate_recommender" => {
            let args: rulegen::evaluate::Args =
                parse_keywords(&call.flags).map_err(|error| convert_error(call.py, error))?;
            let (database, mut options) = (call.get_database(0)?, args.to_options());
            options.serving.history = call.find_database(1)?;
            options.serving.output = if call.has_output() { options.serving.output } else { Destination::Memory };
            let recommenders = call.inputs[2..].iter().map(borrow_recommender).collect::<PyResult<Vec<_>>>()?;
            call.run(
                &args.general,
                |context| basketry::evaluate_recommender(context, &recommenders, &database, &options),
                Table,
            )
        }
        "write_report" => {
            let ((args, mut options), table) = (parse!(rulegen::report::Args), call.get_table(0)?);
            options.findings = (call.inputs.len() > 1).then(|| call.get_table(1)).transpose()?;
            call.run(&args.general, |context| basketry::write_report(context, &table, &options), |html| html)
        }
        _ => {
            let (database, (antecedent, consequent, misses_consequent, segment)) =
                (call.get_database(0)?, call.inputs[1].extract()?);
            let query = TransactionQuery { antecedent, consequent, misses_consequent, segment };
            let table = run_interruptibly(call.py, None, None, |context| {
                basketry::find_transactions(context, &database, &query)
            })?;
            Ok((Table(table).into_bound_py_any(call.py)?, "{}".into(), Vec::new()))
        }
    }
}

fn borrow_recommender<'a>(input: &'a Bound<PyAny>) -> PyResult<Recommender<'a>> {
    Ok(if let Ok(model) = input.cast::<Model>() {
        (&model.get().0).into()
    } else {
        (&input.cast::<Table>()?.get().0).into()
    })
}

impl<'py> Call<'py> {
    fn has_output(&self) -> bool {
        self.flags.iter().any(|flag| flag.starts_with("--out="))
    }

    fn limit_rows(&self, max_count: &mut usize, row_bytes: usize) {
        if !self.has_output() {
            *max_count = (*max_count).min((self.max_bytes / row_bytes).max(1));
        }
    }

    fn limit_itemsets(&self, options: &mut basketry::ItemsetOptions) {
        if matches!(options.output, Destination::Memory) {
            self.limit_rows(&mut options.max_itemset_count, ITEMSET_BYTES + 5 * options.max_items.unwrap_or(8));
        }
    }

    /// The input is a list of paths, an object that converts columns on demand, or an Arrow stream.
    fn get_input(&self) -> PyResult<Input> {
        Ok(match &self.inputs[0] {
            input if let Ok(paths) = input.extract::<Vec<PathBuf>>() => Input::paths(paths),
            input if input.hasattr("describe_columns")? => Input::table(FrameProvider::new(input)?),
            input => Input::arrow(import_stream(input)?),
        })
    }

    fn get_database(&self, index: usize) -> PyResult<basketry::Database> {
        Ok(self.inputs[index].cast::<Database>()?.get().0.clone())
    }

    fn find_database(&self, index: usize) -> PyResult<Option<basketry::Database>> {
        self.inputs.get(index).filter(|it| !it.is_none()).map(|_| self.get_database(index)).transpose()
    }

    fn get_table(&self, index: usize) -> PyResult<ResultTable> {
        Ok(self.inputs[index].cast::<Table>()?.get().0.clone())
    }

    fn run<V: Send, S: Serialize + Send, W: IntoPyObject<'py>>(
        &self,
        general: &GeneralArgs,
        operation: impl FnOnce(&Context) -> Result<Outcome<V, S>> + Send,
        wrap: impl FnOnce(V) -> W,
    ) -> PyResult<Reply<'py>> {
        let outcome =
            run_interruptibly(self.py, general.threads, (!general.quiet).then_some(&self.show_progress), operation)?;
        let warnings = outcome
            .warnings
            .iter()
            .filter(|_| !general.quiet)
            .map(|it| format_warning(it, "For more, lower the support"));
        let statistics = serde_json::to_string(&outcome.statistics).expect("statistics are plain data");
        Ok((wrap(outcome.value).into_bound_py_any(self.py)?, statistics, warnings.collect()))
    }
}
