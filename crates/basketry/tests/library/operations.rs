//! Every operation behind one signature, so that a test can run them all.

use std::path::Path;
use std::sync::Arc;

use basketry::arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray, UInt32Array};
use basketry::{
    Comparison, ComparisonOptions, Context, Database, Destination, DiscoveryOptions, EncodeOptions, EvaluationOptions,
    Input, ItemsetOptions, PairOptions, Recipients, RecommendOptions, Result, ResultTable, RuleOptions, SelectOptions,
    SequenceOptions, Support,
};

/// What the operations read.
pub struct Inputs {
    pub sales: RecordBatch,
    pub min_support: Support,
    pub database: Database,
    /// The same sales, in which other items go together.
    pub other_database: Database,
    pub itemsets: ResultTable,
    pub rules: ResultTable,
}

pub type TableOperation = fn(&Context, &Inputs, Destination) -> Result<ResultTable>;

pub const TABLE_OPERATIONS: [(&str, TableOperation); 10] = [
    ("findings", |context, inputs, output| {
        let options = DiscoveryOptions { output, ..Default::default() };
        Ok(basketry::discover_associations(context, &inputs.database, &options)?.value)
    }),
    ("changes", |context, inputs, output| {
        let comparison = Comparison::Databases(&inputs.database, &inputs.other_database);
        Ok(basketry::compare_associations(context, comparison, &ComparisonOptions { output, ..Default::default() })?
            .value)
    }),
    ("itemsets", |context, inputs, output| {
        let options = ItemsetOptions { min_support: inputs.min_support.clone(), output, ..Default::default() };
        Ok(basketry::mine_itemsets(context, &inputs.database, &options)?.value)
    }),
    ("pairs", |context, inputs, output| {
        Ok(basketry::mine_pairs(context, &inputs.database, &PairOptions { output, ..Default::default() })?.value)
    }),
    ("sequences", |context, inputs, output| {
        let min_support = inputs.min_support.clone();
        let options = SequenceOptions { min_support, max_items: 3, output, ..Default::default() };
        Ok(basketry::mine_sequences(context, &inputs.database, &options)?.value)
    }),
    ("rules", |context, inputs, output| {
        Ok(basketry::generate_rules(context, &inputs.itemsets, &RuleOptions { output, ..Default::default() })?.value)
    }),
    ("selection", |context, inputs, output| {
        let mut options = SelectOptions { output, ..Default::default() };
        (options.filters.drops_redundant, options.filters.order) = (true, "p_value:asc".parse().ok());
        Ok(basketry::select_rules(context, &inputs.rules, &options)?.value)
    }),
    ("evaluation", |context, inputs, output| {
        let options = EvaluationOptions { output, ..Default::default() };
        Ok(basketry::evaluate_rules(context, &inputs.rules, &inputs.database, &options)?.value)
    }),
    ("model", |context, inputs, output| {
        Ok(basketry::fit_recommender(context, &inputs.database, &basketry::FitOptions { output, segment: None })?.value)
    }),
    ("recommendations", |context, inputs, output| {
        let (recipients, options) =
            (Recipients::Transactions(&inputs.database), RecommendOptions { output, ..Default::default() });
        Ok(basketry::recommend_items(context, &inputs.rules, recipients, &options)?.value)
    }),
];

/// An operation that writes into a directory, if it writes at all.
pub type Operation = Box<dyn Fn(&Context, &Inputs, &Path) -> Result<()> + Sync>;

pub fn list_operations() -> Vec<(&'static str, Operation)> {
    let others: [(&str, Operation); 4] = [
        ("encoding", Box::new(|context, inputs, _| encode_sales(context, &inputs.sales).map(drop))),
        ("writing", Box::new(|context, inputs, directory| inputs.database.write(context, directory.join("out.dmdb")))),
        (
            "description",
            Box::new(|context, inputs, _| {
                basketry::describe_transactions(context, &inputs.database, &Default::default()).map(drop)
            }),
        ),
        (
            "report",
            Box::new(|context, inputs, directory| {
                basketry::write_report(
                    context,
                    &inputs.rules,
                    &basketry::ReportOptions { output: Some(directory.join("out.html")), ..Default::default() },
                )
                .map(drop)
            }),
        ),
    ];
    let writers = TABLE_OPERATIONS.map(|(name, run_operation)| -> (_, Operation) {
        let write_file = move |context: &Context, inputs: &Inputs, directory: &Path| {
            run_operation(context, inputs, Destination::File(directory.join("out.parquet"))).map(drop)
        };
        (name, Box::new(write_file))
    });
    others.into_iter().chain(writers).collect()
}

/// Returns seeded sales of 12 rows for each customer, in which an item's frequency falls with its number.
/// `shift` decides which items go together.
pub fn generate_sales(customer_count: u32, item_count: u32, shift: u32) -> RecordBatch {
    let mut rng = fastrand::Rng::with_seed(7);
    let customers = UInt32Array::from_iter_values((0..customer_count * 12).map(|row| row / 12));
    let visits = UInt32Array::from_iter_values(customers.iter().map(|_| rng.u32(..4)));
    let mut items = Vec::from_iter(customers.iter().map(|_| f64::from(item_count).powf(rng.f64()) as u32));
    items
        .chunks_mut(12)
        .for_each(|items| (items[0], items[1]) = (items[0] % 30 + 20, (items[0] % 30 + shift) % 30 + 50));
    let items = StringArray::from_iter_values(items.iter().map(|item| format!("item{item}")));
    let columns: [(_, ArrayRef); 3] =
        [("customer", Arc::new(customers)), ("visit", Arc::new(visits)), ("item", Arc::new(items))];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn encode_sales(context: &Context, sales: &RecordBatch) -> Result<Database> {
    let mut options = EncodeOptions::new("customer", "item");
    options.visit = Some("visit".into());
    options.filter = Some("visit < 3 OR customer % 2 = 0".into());
    let input = Input::arrow(RecordBatchIterator::new([Ok(sales.clone())], sales.schema()));
    Ok(basketry::encode_transactions(context, input, &options)?.value)
}

impl Inputs {
    /// Runs the first stages in memory.
    pub fn new(customer_count: u32, item_count: u32, min_support_count: u32) -> Self {
        let [sales, other_sales] = [0, 1].map(|shift| generate_sales(customer_count, item_count, shift));
        let (context, min_support) = (Context::default(), Support::Count(min_support_count));
        let database = encode_sales(&context, &sales).unwrap();
        let options = ItemsetOptions { min_support: min_support.clone(), ..Default::default() };
        let itemsets = basketry::mine_itemsets(&context, &database, &options).unwrap().value;
        let rules = basketry::generate_rules(&context, &itemsets, &RuleOptions::default()).unwrap().value;
        let other_database = encode_sales(&context, &other_sales).unwrap();
        Self { sales, min_support, database, other_database, itemsets, rules }
    }
}
