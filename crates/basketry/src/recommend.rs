//! Recommends items for one cart, or for every transaction of a database.

use std::path::Path;

use arrow::array::StringArray;
use basketry_core::{Context, ProgressCounter, ProgressEvent, Result, report_progress};
use basketry_rules::Measure;
use basketry_storage::{
    Command, FileKind, Footer, RecommendationColumns, RecommendationRows, Step, TransactionDatabase,
};
use rayon::prelude::*;

use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::filters::RuleFilters;
use crate::item_matching::MatchedDatabase;
use crate::list_builder::{Cart, ListScratch, Reason};
use crate::loaded_recommender::{Content, LoadedRecommender, MatchedRecipients, Recommender};
use crate::outcome::{FilterStatistics, Outcome, Warning};
use crate::output::Output;
use crate::result_table::ResultTable;
use crate::rule_writer::summarize_removals;

const BATCH_ROW_COUNT: usize = 1 << 16;

/// Whom [`recommend_items`] makes lists for.
#[derive(Clone, Copy, Debug)]
pub enum Recipients<'a> {
    /// One cart with these item codes or names. Each segment of the rules gives a list.
    Cart(&'a [String]),
    /// Every transaction of a database.
    Transactions(&'a Database),
}

impl<'a> Recipients<'a> {
    pub(crate) fn cart(self) -> &'a [String] {
        if let Self::Cart(names) = self { names } else { &[] }
    }

    pub(crate) fn database(self) -> Option<&'a Database> {
        if let Self::Transactions(database) = self { Some(database) } else { None }
    }
}

/// Options of [`recommend_items`].
#[derive(Clone, Default)]
pub struct RecommendOptions {
    /// Complete short lists with the most frequent products.
    pub fills_with_popular_items: bool,
    /// Leave out what the user has bought before.
    pub is_new_only: bool,
    /// Users' earlier transactions. By default, those from which the recipients were held out. The recipients' own
    /// earlier transactions always count.
    pub history: Option<Database>,
    /// Whose the cart is. It needs `history`.
    pub user: Option<String>,
    /// The order scores each item by its best rule, and `top` is the length of each list. See [`Self::default_filters`].
    pub filters: RuleFilters,
    /// Where the recommendations go.
    pub output: Destination,
}

impl RecommendOptions {
    pub(crate) fn list_history_paths(&self) -> impl Iterator<Item = &Path> {
        self.history.iter().flat_map(Database::paths).map(AsRef::as_ref)
    }

    pub(crate) fn record_settings(&self, step: Step) -> Step {
        step.with_setting("fill", self.fills_with_popular_items).with_setting("new-only", self.is_new_only)
    }

    /// Returns what applies where `filters` has `None`: ten items by confidence.
    pub fn default_filters() -> RuleFilters {
        RuleFilters { top: Some(10), ..RuleFilters::sorted_by(Measure::CONF) }
    }
}

/// What [`recommend_items`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct RecommendStatistics {
    /// Whether the rules are findings, whose pairs apply in both directions.
    pub are_findings: bool,
    /// Whether the input is a model.
    pub is_model: bool,
    /// If users' purchases were used, the number of transactions that came from the history.
    pub history_count: Option<usize>,
    /// The number of rules or weights in the input.
    pub input_rule_count: u64,
    /// The rules that could apply, and what the filters removed.
    pub filters: FilterStatistics,
    /// The number of lists.
    pub list_count: usize,
    /// The number of lists that have more than popular items.
    pub served_list_count: usize,
    /// The number of recommended items.
    pub row_count: usize,
    /// The number of those that are popular items, not from a rule.
    pub filled_row_count: usize,
    /// The number of the database's items that no rule knows.
    pub unknown_item_count: usize,
    /// The number of transactions in segments that have no rules.
    pub unmatched_transaction_count: usize,
}

/// One list to make.
#[derive(Clone, Copy)]
struct Request {
    transaction: usize,
    /// The index of the builder that applies.
    builder: usize,
    /// The segment to write.
    segment: u32,
}

/// Scores each item that a cart lacks by its best applicable rule, or by a model, as `rulegen recommend` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let cart = basketry::Recipients::Cart(&["gin".into(), "limes".into()]);
/// assert_eq!(basketry::recommend_items(&context, &pairs, cart, &Default::default())?.statistics.row_count, 10);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn recommend_items<'a>(
    context: &Context,
    recommender: impl Into<Recommender<'a>>,
    recipients: Recipients,
    options: &RecommendOptions,
) -> Result<Outcome<ResultTable, RecommendStatistics>> {
    let recommender = recommender.into();
    let database_paths = recipients.database().into_iter().flat_map(Database::paths).map(AsRef::as_ref);
    let paths = recommender.table().path().into_iter().chain(database_paths).chain(options.list_history_paths());
    validate_destination(&options.output, FileKind::Recommendations, paths)?;
    context.run(|| {
        report_progress(ProgressEvent::Phase("Recommending"));
        let loaded = LoadedRecommender::load(recommender, recipients, options)?;
        let LoadedRecommender {
            metadata, history, recipients: MatchedRecipients { database: matched, cart, .. }, ..
        } = &loaded;
        let (mut warnings, (columns, requests)) = (loaded.warnings.clone(), plan_requests(&loaded));
        let schema = columns.build_batch(RecommendationRows::default())?.schema();
        ensure_not_source(
            &options.output,
            &schema,
            metadata.steps.iter().chain(matched.as_ref().map(|it| &it.database.step)),
        )?;
        let output = Output::create(&options.output, schema)?;
        let mut cart_owner = None;
        if let (Some(name), Some(history)) = (&options.user, history) {
            let user = TransactionDatabase::hash_users(&StringArray::from(vec![name.trim()]))?[0];
            cart_owner = history.purchases.find_current_shopper(user).map(|shopper| (&history.purchases, shopper));
            warnings.extend(cart_owner.is_none().then(|| Warning::UnknownUser(name.clone())));
        }

        let (builders, progress) = (loaded.create_builders(options), ProgressCounter::new(requests.len()));
        let write_batch = |(index, requests): (usize, &[Request])| -> Result<[usize; 3]> {
            let (mut rows, mut scratch) =
                (RecommendationRows::default(), ListScratch::new(metadata.catalog.items.len()));
            let (mut items, mut served_count, mut filled_count) = (cart.clone(), 0, 0);
            for &Request { transaction, builder, segment } in requests {
                progress.advance(1);
                let mut owner = cart_owner;
                if let Some(matched) = matched {
                    matched
                        .translate_items(matched.database.transactions.items[transaction].iter().copied(), &mut items);
                    owner = history.as_ref().map(|history| history.get_owner(transaction));
                }
                let cart = Cart { items: &items, owner };
                let list = builders[builder].build_list(cart, &mut scratch);
                builders[builder].append_rows(cart, &list, &mut rows);
                rows.transactions.resize(rows.items.len(), transaction as u32);
                rows.segments.resize(rows.items.len(), segment);
                let scored_count = list.partition_point(|entry| !matches!(entry.1, Reason::Popularity));
                (served_count, filled_count) =
                    (served_count + scored_count.min(1), filled_count + list.len() - scored_count);
            }
            let counts = [served_count, rows.items.len(), filled_count];
            output.write(index, columns.build_batch(rows)?)?;
            Ok(counts)
        };
        let batches =
            requests.chunks(BATCH_ROW_COUNT.div_ceil(loaded.list_length())).enumerate().par_bridge().map(write_batch);
        let [served_list_count, row_count, filled_row_count] = batches
            .try_reduce(|| [0; 3], |first, second| Ok(std::array::from_fn(|index| first[index] + second[index])))?;
        drop(progress);
        let step = options
            .record_settings(loaded.filters.to_step(Command::RulegenRecommend))
            .with_setting("item", recipients.cart());
        let value = ResultTable(
            output.finish(Footer::new(FileKind::Recommendations, [&metadata.steps[..], &[step]].concat()))?,
        );

        let filters = match &loaded.content {
            Content::Rules { segments, .. } => {
                let removals =
                    Vec::from_iter(segments.iter().map(|rules| (rules.segment, rules.selected.removed.clone())));
                FilterStatistics {
                    empty_segments: Vec::new(),
                    ..summarize_removals(&loaded.selection, metadata, &removals)
                }
            }
            Content::Model(_) => FilterStatistics::default(),
        };
        let count_unknown = |it: &MatchedDatabase| {
            (0..it.database.catalog.items.len() as u32).filter(|&item| it.to_rule_item(item).is_none()).count()
        };
        let unfiltered = matched.as_ref().filter(|_| loaded.filters.segment.is_none());
        let statistics = RecommendStatistics {
            are_findings: matches!(loaded.content, Content::Rules { are_findings: true, .. }),
            is_model: matches!(loaded.content, Content::Model(_)),
            history_count: history.as_ref().map(|history| history.earlier_count),
            input_rule_count: loaded.input_count,
            filters,
            list_count: requests.len(),
            served_list_count,
            row_count,
            filled_row_count,
            unknown_item_count: matched.as_ref().map_or(0, count_unknown),
            unmatched_transaction_count: unfiltered
                .map_or(0, |matched| matched.database.transactions.len() - requests.len()),
        };
        Ok(Outcome { value, statistics, warnings })
    })
}

/// Returns the columns, and the lists to make in the order of the transactions.
fn plan_requests(
    LoadedRecommender { metadata, recipients, content, .. }: &LoadedRecommender,
) -> (RecommendationColumns, Vec<Request>) {
    let database = recipients.database.as_ref().map(|matched| &matched.database);
    let (keys, names) = match database {
        Some(it) => (&it.keys[..], it.segments.as_ref().map(|own| own.names.clone()).unwrap_or_default()),
        None => (&[][..], metadata.segments.iter().filter_map(|it| it.name.clone()).collect()),
    };
    let to_request = |builder: usize, transaction: usize| {
        let segment = database
            .map_or(recipients.segments[builder], |it| it.segments.as_ref().map_or(0, |own| own.indices[transaction]));
        Request { transaction, builder, segment }
    };
    let lists = recipients.transactions.iter().enumerate();
    let mut requests =
        Vec::from_iter(lists.flat_map(|(builder, list)| list.iter().map(move |&it| to_request(builder, it))));
    requests.sort_by_key(|request| request.transaction);
    (RecommendationColumns::new(metadata, keys, &names, matches!(content, Content::Model(_))), requests)
}
