//! Rules or a model, with the filters applied and matched to the carts that they will serve.

use std::sync::Arc;

use basketry_core::{Catalog, JaggedArray, Result, ensure_parameter};
use basketry_rules::Selection;
use basketry_storage::{Command, ModelFile, ResultMetadata, RulesFile};
use rayon::prelude::*;

use crate::database::Database;
use crate::filters::RuleFilters;
use crate::item_matching::{MatchedDatabase, list_popular_items};
use crate::list_builder::{ListBuilder, ModelScorer, Scorer};
use crate::model::Model;
use crate::outcome::Warning;
use crate::recommend::{Recipients, RecommendOptions};
use crate::result_table::ResultTable;
use crate::rule_reader::{RuleReader, SegmentRules};
use crate::user_history::{NO_USERS, UserHistory};

/// What makes recommendations. A reference to a [`ResultTable`] or to a [`Model`] converts to it.
#[derive(Clone, Copy, Debug)]
pub enum Recommender<'a> {
    /// Rules, findings or a model, which each call reads.
    Table(&'a ResultTable),
    /// A model that is read already.
    Model(&'a Model),
}

impl<'a> From<&'a ResultTable> for Recommender<'a> {
    fn from(table: &'a ResultTable) -> Self {
        Self::Table(table)
    }
}

impl<'a> From<&'a Model> for Recommender<'a> {
    fn from(model: &'a Model) -> Self {
        Self::Model(model)
    }
}

impl<'a> Recommender<'a> {
    pub(crate) fn table(self) -> &'a ResultTable {
        match self {
            Self::Table(table) => table,
            Self::Model(model) => model.table(),
        }
    }
}

pub enum Content {
    Rules { segments: Vec<SegmentRules>, are_findings: bool },
    Model(Model),
}

pub struct LoadedRecommender {
    pub content: Content,
    pub metadata: Arc<ResultMetadata>,
    /// The number of rules or weights in the input.
    pub input_count: u64,
    /// With their defaults.
    pub filters: RuleFilters,
    pub selection: Selection,
    pub recipients: MatchedRecipients,
    pub history: Option<UserHistory>,
    pub warnings: Vec<Warning>,
}

pub struct MatchedRecipients {
    pub database: Option<MatchedDatabase>,
    /// Without a database: the cart's items and their categories, ascending.
    pub cart: Vec<u32>,
    /// The recommender's segments that apply.
    pub segments: Vec<u32>,
    /// For each of those, the database's transactions. A cart is transaction 0 of each.
    pub transactions: JaggedArray<usize>,
}

impl LoadedRecommender {
    pub fn load(recommender: Recommender, recipients: Recipients, options: &RecommendOptions) -> Result<Self> {
        let mut loaded = match recommender {
            Recommender::Model(model) => Self::from_model(model.clone(), recipients, options),
            Recommender::Table(table) if ModelFile::is_model(table.source()?) => {
                Self::from_model(Model::read(table)?, recipients, options)
            }
            Recommender::Table(table) => Self::from_rules(table, recipients, options),
        }?;
        let selects_categories = loaded.filters.selects_categories(&loaded.metadata.catalog)? == Some(true);
        let hint =
            "it adds best-selling products, which do not belong in a list of categories; leave it or --level out";
        ensure_parameter!(!options.fills_with_popular_items || !selects_categories, "fill", "", "{hint}");
        let (is_model, level) =
            (matches!(loaded.content, Content::Model(_)), loaded.filters.level.as_deref().unwrap_or_default());
        ensure_parameter!(
            !is_model || !selects_categories,
            "level",
            level,
            "a model has only products; fit one on a dmdb whose --target is that column"
        );
        ensure_parameter!(
            !options.is_new_only || !selects_categories,
            "new-only",
            "",
            "it compares products; leave it or --level out"
        );

        let current = loaded.recipients.database.as_ref().map(|matched| &*matched.database);
        let earlier = find_history(recipients, current, options)?;
        if (is_model || options.is_new_only) && current.map_or(earlier.is_some(), |it| it.transactions.users.is_some())
        {
            loaded.history = Some(UserHistory::load(earlier.as_ref(), current, &loaded.metadata)?);
        }
        Ok(loaded)
    }

    fn from_model(model: Model, recipients: Recipients, options: &RecommendOptions) -> Result<Self> {
        options.filters.validate()?;
        let (filters, mut metadata) = (options.filters.keep_item_filters(), model.0.metadata.clone());
        let defaults = RecommendOptions::default_filters();
        let [given, kept] = [&options.filters, &RuleFilters { order: defaults.order, ..filters.clone() }]
            .map(|it| it.to_step(Command::RulegenRecommend).settings);
        let ignored =
            Vec::from_iter(given.into_iter().filter(|(flag, value)| kept.get(flag) != Some(value)).map(|it| it.0));
        let mut warnings = Vec::from_iter((!ignored.is_empty()).then_some(Warning::RuleFiltersIgnored(ignored)));
        warnings.extend(metadata.steps.is_empty().then_some(Warning::MissingModelFooter));
        let filters = RuleFilters { top: filters.top.or(defaults.top), ..filters };
        let database =
            recipients.database().map(|it| MatchedDatabase::load(it, true, Arc::make_mut(&mut metadata), &filters));
        let recipients = MatchedRecipients::new(recipients, database.transpose()?, &metadata, &filters, &mut warnings)?;
        let selection = filters.to_selection(&metadata, |_| false, &mut warnings)?;
        let input_count = model.0.weights.iter().map(|it| it.weight_count() as u64).sum();
        Ok(Self {
            content: Content::Model(model),
            metadata,
            input_count,
            filters,
            selection,
            recipients,
            history: None,
            warnings,
        })
    }

    fn from_rules(table: &ResultTable, recipients: Recipients, options: &RecommendOptions) -> Result<Self> {
        let filters = options.filters.with_defaults(RecommendOptions::default_filters())?;
        let (mut file, mut warnings) = (RulesFile::open(table.source()?)?, Vec::new());
        let database = recipients.database().map(|it| MatchedDatabase::load(it, true, file.metadata_mut(), &filters));
        let metadata = file.metadata();
        let recipients = MatchedRecipients::new(recipients, database.transpose()?, metadata, &filters, &mut warnings)?;
        let reader = RuleReader { segments: recipients.segments.clone(), file: &file };
        let selection =
            Selection { top: None, ..filters.to_selection(metadata, |it| file.has_measure(it.name), &mut warnings)? };
        reader.validate_selection(&selection)?;
        let (is_cart, has_footer) = (recipients.database.is_none(), metadata.has_command(Command::Dmdb));
        warnings.extend((is_cart && !has_footer).then_some(Warning::MissingFooter));

        // Rules that can never apply are loaded only if others are judged against them, or they tell the popular items.
        let are_findings = reader.has_findings();
        let needs_all = are_findings
            || selection.compares_rules()
            || selection.distinct
            || selection.per_antecedent.is_some()
            || options.fills_with_popular_items && !has_footer;
        let may_apply = |antecedent: &[u32]| !is_cart || antecedent.iter().all(|item| recipients.cart.contains(item));
        let mut tables =
            reader.read_tables(|rule| needs_all || rule.consequent.len() == 1 && may_apply(rule.antecedent))?;
        if are_findings {
            tables = tables.par_iter().map(basketry_rules::add_converses).collect();
        }
        let (content, input_count) =
            (Content::Rules { segments: reader.apply_selection(tables, &selection), are_findings }, file.row_count());
        Ok(Self {
            content,
            metadata: file.into_metadata().into(),
            input_count,
            filters,
            selection,
            recipients,
            history: None,
            warnings,
        })
    }

    pub fn list_length(&self) -> usize {
        self.filters.top.expect("top has a default")
    }

    /// Returns a builder for each of the recipients' segments.
    pub fn create_builders(&self, options: &RecommendOptions) -> Vec<ListBuilder<'_>> {
        let create_builder = |index: usize| {
            let scorer = match &self.content {
                Content::Rules { segments, .. } => {
                    // A category is recommended only if its level is requested.
                    let is_eligible = |item: u32| {
                        self.filters.level.is_some() || self.metadata.catalog.items[item as usize].level == 0
                    };
                    let SegmentRules { table, selected, .. } = &segments[index];
                    Scorer::Rules(
                        table,
                        basketry_rules::Recommender::new(table, selected, is_eligible).with_substitutes(table),
                    )
                }
                Content::Model(Model(model)) => Scorer::Model(ModelScorer {
                    weights: &model.weights[self.recipients.segments[index] as usize],
                    blend: model.settings.history,
                    filters: &self.selection.filters,
                }),
            };
            let popular_items =
                if options.fills_with_popular_items { self.list_popular_items(index) } else { Vec::new() };
            ListBuilder { scorer, popular_items, list_length: self.list_length(), is_new_only: options.is_new_only }
        };
        (0..self.recipients.segments.len()).into_par_iter().map(create_builder).collect()
    }

    /// An item that the filters exclude as a consequent does not come back as a popular one.
    pub fn list_popular_items(&self, index: usize) -> Vec<u32> {
        let Self { metadata, filters, .. } = self;
        let mut items = match &self.content {
            Content::Rules { segments, .. } => list_popular_items(metadata, &segments[index]),
            Content::Model(_) => metadata.segments[self.recipients.segments[index] as usize].popular_items.clone(),
        };
        let find_matches =
            |patterns: &[String]| Vec::from_iter(patterns.iter().flat_map(|it| metadata.catalog.find_pattern(it)));
        let allowed = [&filters.consequent_items, &filters.allowed_consequent_items].map(|it| find_matches(it));
        let excluded = find_matches(&filters.excluded_items);
        items.retain(|item| !excluded.contains(item) && allowed.iter().all(|it| it.is_empty() || it.contains(item)));
        items
    }
}

/// Returns the database of earlier purchases: the given one, or that from which the current one was held out.
pub fn find_history(
    recipients: Recipients,
    current: Option<&basketry_storage::TransactionDatabase>,
    options: &RecommendOptions,
) -> Result<Option<Database>> {
    let (Some(database), Some(current)) = (recipients.database(), current) else {
        let user = options.user.as_deref();
        ensure_parameter!(
            user.is_none() || options.history.is_some(),
            "user",
            user.unwrap_or_default(),
            "give that user's purchases with --history DMDB"
        );
        ensure_parameter!(
            user.is_some() || !options.is_new_only,
            "new-only",
            "",
            "say whose cart it is, with --user ID and --history DMDB"
        );
        ensure_parameter!(
            user.is_some() || options.history.is_none(),
            "history",
            "",
            "say whose cart it is, with --user ID"
        );
        return Ok(options.history.clone());
    };
    let has_users = current.transactions.users.is_some();
    ensure_parameter!(options.user.is_none(), "user", "", "it is for a cart; --baskets have their own users");
    ensure_parameter!(has_users || !options.is_new_only, "new-only", "", "{NO_USERS}");
    ensure_parameter!(has_users || options.history.is_none(), "history", "", "{NO_USERS}");
    Ok(options.history.clone().or_else(|| has_users.then(|| database.find_training(&current.step))?))
}

impl MatchedRecipients {
    fn new(
        recipients: Recipients,
        database: Option<MatchedDatabase>,
        metadata: &ResultMetadata,
        filters: &RuleFilters,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let (segments, transactions) = match &database {
            Some(database) => database.assign_transactions(metadata, filters)?,
            None => filters.select_segments(metadata).map(|it| (it.clone(), it.iter().map(|_| [0]).collect()))?,
        };
        Ok(Self {
            database,
            cart: find_cart_items(recipients.cart(), &metadata.catalog, warnings),
            segments,
            transactions,
        })
    }
}

/// Returns the named items and their categories, ascending. A code takes precedence over a name.
fn find_cart_items(names: &[String], catalog: &Catalog, warnings: &mut Vec<Warning>) -> Vec<u32> {
    let mut cart = Vec::new();
    for name in names {
        let matches = catalog.find(name);
        match matches.iter().find(|&&item| catalog.items[item as usize].code == name.trim()).or(matches.first()) {
            Some(&item) => cart.extend(catalog.ancestors(item)),
            None => warnings
                .push(Warning::UnknownCartItem { name: name.clone(), suggestion: catalog.format_suggestion(name) }),
        }
    }
    cart.sort_unstable();
    cart.dedup();
    cart
}
