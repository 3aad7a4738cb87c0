//! The rule filters that every operation on rules shares.

use std::fmt;
use std::str::FromStr;

use basketry_core::wording::{format_list, format_quantity, quote_for_shell};
use basketry_core::{Catalog, Error, FindingKind, Percent, Result, ensure_parameter, fold_case};
use basketry_rules::{
    Filter, Measure, MeasureRange, Predicate, RuleSide, Selection, SignificanceTest, SortKey, Thresholds,
};
use basketry_storage::{Command, ResultMetadata, Step};

use crate::outcome::Warning;

pub const NO_HIERARCHY: &str =
    "it needs categories: encode with `dmdb --hierarchy COL`, and give a file as Basketry wrote it";

/// Which rules to keep, and in what order. The filters apply in the order of the fields.
///
/// `None` means the operation's default, which is no filter unless its options say otherwise. An item is given by name
/// or code, and `*` is a wildcard.
#[derive(Clone, Debug, Default)]
pub struct RuleFilters {
    /// Only this segment.
    pub segment: Option<String>,
    /// The minimum confidence.
    pub min_confidence: Option<Percent>,
    /// The maximum number of items in the consequent.
    pub max_consequent_size: Option<usize>,
    /// Drop a rule when a subset of its antecedent gives at least its confidence.
    pub drops_redundant: bool,
    /// Keep rules that pass Fisher's test, with at most this probability that any is false.
    pub significance_level: Option<f64>,
    /// Keep findings of these kinds.
    pub kinds: Vec<FindingKind>,
    /// The maximum number of items in the antecedent.
    pub max_antecedent_size: Option<usize>,
    /// The minimum lift.
    pub min_lift: Option<f64>,
    /// Keep rules whose measures are in all these ranges.
    pub ranges: Vec<MeasureRange>,
    /// Keep rules whose measures are outside all these ranges.
    pub excluded_ranges: Vec<MeasureRange>,
    /// The antecedent holds any of these items.
    pub antecedent_items: Vec<String>,
    /// The consequent holds any of these items.
    pub consequent_items: Vec<String>,
    /// Either side holds any of these items.
    pub required_items: Vec<String>,
    /// The antecedent holds all of these items.
    pub all_antecedent_items: Vec<String>,
    /// The antecedent holds no item but these.
    pub allowed_antecedent_items: Vec<String>,
    /// The consequent holds no item but these.
    pub allowed_consequent_items: Vec<String>,
    /// Neither side holds any of these items.
    pub excluded_items: Vec<String>,
    /// All items are of this hierarchy level. `product` is the lowest.
    pub level: Option<String>,
    /// The two sides share no category of this level.
    pub across_level: Option<String>,
    /// All items are in one category of this level.
    pub within_level: Option<String>,
    /// Of a rule and its converse, keep the more confident.
    pub drops_converses: bool,
    /// The order of the rules.
    pub order: Option<RuleOrder>,
    /// Keep a rule only if fewer than half of its items are in those kept before it.
    pub distinct: bool,
    /// Keep this many rules of each antecedent.
    pub per_antecedent: Option<usize>,
    /// Keep this many rules of each segment.
    pub top: Option<usize>,
}

/// The order of rules. It parses from `lift`, `p_value:asc` or `none`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuleOrder {
    /// As they are found or stored.
    Unsorted,
    /// By a measure. Ties go by higher support count, then by name.
    By(SortKey),
}

impl FromStr for RuleOrder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") { Ok(Self::Unsorted) } else { text.parse().map(Self::By) }
    }
}

impl fmt::Display for RuleOrder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self::By(sort) = self else { return formatter.write_str("none") };
        write!(formatter, "{}{}", sort.measure.name.to_lowercase(), if sort.is_ascending { ":asc" } else { "" })
    }
}

impl RuleFilters {
    /// Fails on a value that is out of range.
    pub(crate) fn validate(&self) -> Result<()> {
        for (parameter, value) in [
            ("max-lhs", self.max_antecedent_size),
            ("max-rhs", self.max_consequent_size),
            ("per-item", self.per_antecedent),
            ("top", self.top),
        ] {
            ensure_parameter!(value != Some(0), parameter, 0, "expected 1 or more");
        }
        for (parameter, patterns) in self.list_item_patterns() {
            ensure_parameter!(!patterns.iter().any(String::is_empty), parameter, "", "expected an item's name or code");
        }
        let alpha = self.significance_level.unwrap_or(0.5);
        ensure_parameter!(
            alpha > 0.0 && alpha < 1.0,
            "significant",
            alpha,
            "expected a rate between 0 and 1, such as 0.05"
        );
        ensure_parameter!(
            !self.min_lift.is_some_and(f64::is_nan),
            "minlift",
            f64::NAN,
            "expected a number such as 1.5"
        );
        Ok(())
    }

    /// Returns the validated filters, with an operation's defaults where they have none.
    pub(crate) fn with_defaults(&self, defaults: Self) -> Result<Self> {
        self.validate()?;
        Ok(Self {
            min_confidence: self.min_confidence.or(defaults.min_confidence),
            order: self.order.or(defaults.order),
            per_antecedent: self.per_antecedent.or(defaults.per_antecedent),
            top: self.top.or(defaults.top),
            ..self.clone()
        })
    }

    /// Returns the filters that need no counts, and so also apply to a model's weights.
    pub(crate) fn keep_item_filters(&self) -> Self {
        Self {
            min_confidence: None,
            drops_redundant: false,
            significance_level: None,
            kinds: Vec::new(),
            min_lift: None,
            ranges: Vec::new(),
            excluded_ranges: Vec::new(),
            drops_converses: false,
            order: None,
            distinct: false,
            per_antecedent: None,
            ..self.clone()
        }
    }

    pub(crate) fn sorted_by(measure: Measure) -> Self {
        Self { order: Some(RuleOrder::By(SortKey::descending(measure))), ..Self::default() }
    }

    pub(crate) fn sort(&self) -> Option<SortKey> {
        if let Some(RuleOrder::By(sort)) = self.order { Some(sort) } else { None }
    }

    pub(crate) fn thresholds(&self) -> Thresholds {
        Thresholds {
            min_confidence: self.min_confidence.unwrap_or_default(),
            max_consequent_size: self.max_consequent_size.unwrap_or(usize::MAX),
        }
    }

    /// Returns whether `level` is one of categories, if it is given.
    pub(crate) fn selects_categories(&self, catalog: &Catalog) -> Result<Option<bool>> {
        self.level.as_ref().map(|name| Ok(find_level(catalog, "level", name)? > 0)).transpose()
    }

    /// Returns the indices of the segments to work on.
    pub(crate) fn select_segments(&self, metadata: &ResultMetadata) -> Result<Vec<u32>> {
        Ok(match &self.segment {
            Some(name) => vec![find_segment(metadata.segments.iter().flat_map(|segment| &segment.name), name)?],
            None => (0..metadata.segments.len() as u32).collect(),
        })
    }

    /// `is_stored` says whether the rules have a stored measure.
    pub(crate) fn to_selection(
        &self,
        metadata: &ResultMetadata,
        is_stored: impl Fn(Measure) -> bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<Selection> {
        let mut filters = Vec::new();
        let mut add = |label: String, test| filters.push(Filter { label, predicate: test });
        if let Some(alpha) = self.significance_level {
            let test = SignificanceTest::new(alpha, metadata.frequent_item_count(), metadata.segments.len());
            add(format!("--significant {alpha}"), Predicate::Significant(test));
        }
        if !self.kinds.is_empty() {
            let message = "these rules have no KIND; `assoc discover DMDB` writes it";
            ensure_parameter!(is_stored(Measure::KIND), "kind", self.list_kind_names().join(","), "{message}");
            add(format!("--kind {}", self.list_kind_names().join(",")), Predicate::HasKind(self.kinds.clone()));
        }
        self.max_antecedent_size
            .into_iter()
            .for_each(|max| add(format!("--max-lhs {max}"), Predicate::MaxAntecedentSize(max)));
        self.min_lift
            .into_iter()
            .for_each(|min| add(format!("--minlift {min}"), Predicate::Inside(Measure::LIFT, min..=f64::INFINITY)));
        for range in &self.ranges {
            ensure_available(range.measure, "range", &is_stored)?;
            add(format!("--range {}", range.text), Predicate::Inside(range.measure, range.range.clone()));
        }
        for range in &self.excluded_ranges {
            ensure_available(range.measure, "outside", &is_stored)?;
            add(format!("--outside {}", range.text), Predicate::Outside(range.measure, range.range.clone()));
        }
        self.add_item_filters(&metadata.catalog, add, warnings)?;
        if let Some(sort) = self.sort() {
            ensure_available(sort.measure, "sort", &is_stored)?;
            warnings
                .extend((sort.measure.name == "P_VALUE" && !sort.is_ascending).then_some(Warning::DescendingPValues));
        }
        Ok(Selection {
            thresholds: self.thresholds(),
            no_redundant: self.drops_redundant,
            filters,
            no_converses: self.drops_converses,
            sort: self.sort(),
            distinct: self.distinct,
            per_antecedent: self.per_antecedent,
            top: self.top,
        })
    }

    fn list_kind_names(&self) -> Vec<&'static str> {
        self.kinds.iter().map(|kind| kind.name()).collect()
    }

    fn add_item_filters(
        &self,
        catalog: &Catalog,
        mut add: impl FnMut(String, Predicate),
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        let scope = format!("the {} that the file knows", format_quantity(catalog.items.len(), "item"));
        let to_mask = |items: Vec<u32>| {
            let mut mask = vec![false; catalog.items.len()];
            items.into_iter().for_each(|item| mask[item as usize] = true);
            mask
        };
        let to_label = |parameter: &str, values: &[String]| {
            Vec::from_iter(values.iter().map(|value| format!("--{parameter} {}", quote_for_shell(value)))).join(" ")
        };
        let find_mask = |parameter, patterns: &[String]| find_items(catalog, parameter, patterns, &scope).map(to_mask);
        for (parameter, patterns) in self.list_item_patterns().into_iter().filter(|(_, patterns)| !patterns.is_empty())
        {
            let mask = find_mask(parameter, patterns)?;
            let predicate = match parameter {
                "lhs" => Predicate::HasAny(RuleSide::Antecedent, mask),
                "rhs" => Predicate::HasAny(RuleSide::Consequent, mask),
                "lhs-all" => {
                    Predicate::HasAll(patterns.chunks(1).map(|it| find_mask(parameter, it)).collect::<Result<_>>()?)
                }
                "lhs-only" => Predicate::HasOnly(RuleSide::Antecedent, mask),
                "rhs-only" => Predicate::HasOnly(RuleSide::Consequent, mask),
                _ => Predicate::HasAny(RuleSide::Either, mask),
            };
            add(to_label(parameter, patterns), predicate);
        }
        if !self.excluded_items.is_empty() {
            // An item may be too rare for any rule, and then a job that excludes it should still run.
            let mut items = Vec::new();
            for pattern in self.excluded_items.chunks(1) {
                match find_items(catalog, "without", pattern, &scope) {
                    Err(Error::InvalidParameter { value, message, .. }) => {
                        warnings.push(Warning::UnmatchedExclusion { pattern: value, message })
                    }
                    matches => items.extend(matches?),
                }
            }
            add(to_label("without", &self.excluded_items), Predicate::HasNone(to_mask(items)));
        }
        if let Some(name) = &self.level {
            let level = find_level(catalog, "level", name)?;
            add(
                to_label("level", self.level.as_slice()),
                Predicate::HasNone(catalog.items.iter().map(|item| item.level != level).collect()),
            );
        }
        if let Some(name) = &self.across_level {
            let categories = catalog.find_categories(find_level(catalog, "across", name)?);
            add(to_label("across", self.across_level.as_slice()), Predicate::CrossCategory(categories));
        }
        if let Some(name) = &self.within_level {
            let categories = catalog.find_categories(find_level(catalog, "within", name)?);
            add(to_label("within", self.within_level.as_slice()), Predicate::SameCategory(categories));
        }
        Ok(())
    }

    fn list_item_patterns(&self) -> [(&'static str, &[String]); 6] {
        [
            ("lhs", &self.antecedent_items),
            ("rhs", &self.consequent_items),
            ("with", &self.required_items),
            ("lhs-all", &self.all_antecedent_items),
            ("lhs-only", &self.allowed_antecedent_items),
            ("rhs-only", &self.allowed_consequent_items),
        ]
    }

    /// Records every filter for the footer.
    pub(crate) fn to_step(&self, command: Command) -> Step {
        let to_texts = |ranges: &[MeasureRange]| Vec::from_iter(ranges.iter().map(|range| range.text.clone()));
        let add_patterns = |step: Step, (parameter, patterns)| step.with_setting(parameter, patterns);
        (self.list_item_patterns().into_iter().fold(Step::new(command), add_patterns))
            .with_setting("kind", self.list_kind_names())
            .with_setting("max-lhs", self.max_antecedent_size)
            .with_setting("within", self.within_level.clone())
            .with_setting("segment", self.segment.clone())
            .with_setting("minconf", self.min_confidence.map(|percent| percent.to_string()))
            .with_setting("max-rhs", self.max_consequent_size)
            .with_setting("significant", self.significance_level)
            .with_setting("no-redundant", self.drops_redundant)
            .with_setting("minlift", self.min_lift)
            .with_setting("range", to_texts(&self.ranges))
            .with_setting("outside", to_texts(&self.excluded_ranges))
            .with_setting("without", self.excluded_items.clone())
            .with_setting("level", self.level.clone())
            .with_setting("across", self.across_level.clone())
            .with_setting("no-mirrors", self.drops_converses)
            .with_setting("sort", self.sort().map(|sort| RuleOrder::By(sort).to_string()))
            .with_setting("distinct", self.distinct)
            .with_setting("per-item", self.per_antecedent)
            .with_setting("top", self.top)
    }
}

/// Rejects a stored measure that the rules do not have.
pub fn ensure_available(measure: Measure, parameter: &'static str, is_stored: impl Fn(Measure) -> bool) -> Result<()> {
    let is_available = !Measure::stored().any(|other| other == measure) || is_stored(measure);
    let command = if measure.is_from_evaluation() { "rulegen check RULES DMDB" } else { "assoc discover DMDB" };
    let flag = [(measure.needs_values(), "--value"), (measure.needs_users(), "--user")].into_iter().find(|it| it.0);
    let (name, condition) =
        (measure.name, flag.map(|it| format!(", on a dmdb made with {}", it.1)).unwrap_or_default());
    ensure_parameter!(
        is_available,
        parameter,
        name.to_lowercase(),
        "these rules have no {name}; `{command}` adds it{condition}"
    );
    Ok(())
}

pub fn find_level(catalog: &Catalog, parameter: &'static str, name: &str) -> Result<u32> {
    ensure_parameter!(!catalog.levels.is_empty(), parameter, name, "{NO_HIERARCHY}");
    let is_match = |level: &str| fold_case(level) == fold_case(name.trim());
    let level = catalog.levels.iter().position(|level| is_match(level)).map(|index| index as u32 + 1);
    level.or((is_match("product") || is_match("item")).then_some(0)).ok_or_else(|| {
        Error::invalid_parameter(
            parameter,
            name,
            format!("it is not a level; choose from product, {}", catalog.levels.join(", ")),
        )
    })
}

/// Returns the items that match any of a parameter's patterns, ascending. `scope` says what the catalog holds.
pub fn find_items(catalog: &Catalog, parameter: &'static str, patterns: &[String], scope: &str) -> Result<Vec<u32>> {
    let mut items = Vec::new();
    for pattern in patterns {
        let matches = catalog.find_pattern(pattern);
        ensure_parameter!(
            !matches.is_empty(),
            parameter,
            pattern,
            "it matches no name or code among {scope}{}",
            catalog.format_suggestion(pattern)
        );
        items.extend(matches);
    }
    items.sort_unstable();
    items.dedup();
    Ok(items)
}

/// Returns the index of the segment of this name: as it is spelt, or else in any letter case.
pub fn find_segment<'a>(names: impl IntoIterator<Item = &'a String>, name: &str) -> Result<u32> {
    let (names, name) = (Vec::from_iter(names), name.trim());
    ensure_parameter!(!names.is_empty(), "segment", name, "the data has no segments; `dmdb --by COL` makes them");
    let matches = Vec::from_iter((0..names.len()).filter(|&index| fold_case(names[index]) == fold_case(name)));
    let index = matches.iter().find(|&&index| matches.len() == 1 || names[index] == name);
    let make_error = || {
        Error::invalid_parameter(
            "segment",
            name,
            format!("there is no such segment; choose from {}", format_list(&names, 40)),
        )
    };
    index.map(|&index| index as u32).ok_or_else(make_error)
}
