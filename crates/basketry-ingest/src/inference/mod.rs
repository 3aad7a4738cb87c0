//! Completes the options from a sample of the input.
//!
//! Each layout proposes readings of the sample, and scores them by the data's shape and then by its column names. One
//! is chosen only if it is well ahead of the others.

mod details;
mod grid;
mod keys;
mod long;
mod names;
mod parts;
mod profile;
mod proposal;
mod wide;

use basketry_core::{Error, Flag, Interpretation, Location, Result};

use crate::header::find_name;
use crate::input::Input;
use crate::options::{CUSTOMER, EncodeOptions, Layout, PRODUCT};
use crate::request::Parameter;
use crate::settings::Settings;
use grid::Grid;
use parts::{read_parts, read_samples};
use proposal::{MIN_LEAD, MIN_SCORE, Proposal};

const MAX_CANDIDATE_COUNT: usize = 4;

/// What to infer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InferenceScope {
    /// The layout, the header, the key and the item column, unless the options and their defaults suffice.
    Transactions,
    /// Those even where the defaults would do, and also the label, the user, the date, the quantity and the value.
    /// An empty string turns one of these five off.
    Analysis,
}

/// The result of inference.
#[derive(Clone, Debug)]
pub struct Inference {
    /// The given options, completed.
    pub options: EncodeOptions,
    /// What was added to them.
    pub interpretation: Interpretation,
}

impl Inference {
    #[doc(hidden)]
    pub fn new(given: &EncodeOptions, options: EncodeOptions, meaning: String) -> Self {
        let list_flags = |it: &EncodeOptions| {
            let join = |names: &[String]| Some(names.join(",")).filter(|text| !text.is_empty());
            let switches = [
                ("quoted-lines", it.quoted_lines),
                ("fill-down", it.fills_keys_down),
                ("header", it.header == Some(true)),
                ("no-header", it.header == Some(false)),
            ];
            let values = [
                ("sheet", it.sheet.clone()),
                ("separator", it.separator.clone()),
                ("missing", join(&it.missing)),
                ("layout", it.layout.map(|layout| layout.to_string())),
                ("customer", join(&it.customer)),
                ("target", it.target.clone()),
                ("list-separator", it.list_separator.clone()),
                ("ignore", join(&it.ignore)),
                ("label", it.label.clone()),
                ("user", it.user.clone()),
                ("visit", it.visit.clone()),
                ("quantity", it.quantity.clone()),
                ("value", it.value.clone()),
            ];
            let switches = switches
                .into_iter()
                .filter(|(_, is_set)| *is_set)
                .map(|(name, _)| Flag { name: name.into(), value: None });
            Vec::from_iter(switches.chain(values.into_iter().filter_map(|(name, value)| Some(Flag::new(name, value?)))))
        };
        let (given_flags, mut flags) = (list_flags(given), list_flags(&options));
        flags.retain(|flag| !given_flags.contains(flag));
        Self { options, interpretation: Interpretation { flags, meaning } }
    }
}

/// Returns the given options if nothing can be inferred, so that encoding reports what they lack.
pub fn infer_options(input: &Input, given: &EncodeOptions, scope: InferenceScope) -> Result<Inference> {
    let (mut options, meaning) = choose_options(input, given, scope)?.unwrap_or_else(|| (given.clone(), String::new()));
    for detail in [&mut options.label, &mut options.user, &mut options.visit, &mut options.quantity, &mut options.value]
    {
        detail.take_if(|text| scope == InferenceScope::Analysis && text.is_empty());
    }
    Ok(Inference::new(given, options, meaning))
}

fn choose_options(
    input: &Input,
    given: &EncodeOptions,
    scope: InferenceScope,
) -> Result<Option<(EncodeOptions, String)>> {
    // These two are valid only with a layout, which may be inferred.
    let relaxed = EncodeOptions { ignore: Vec::new(), list_separator: None, ..given.clone() };
    let settings = Settings::new(input, &relaxed)?;
    let (sources, is_long) = (&settings.request.sources, settings.layout == Layout::Long);
    let is_archive =
        sources.len() > 1 && sources.iter().all(|it| it.get_member_name().is_some() && it.path == sources[0].path);
    let is_complete = !is_long || !given.customer.is_empty() && given.target.is_some() && !is_archive;
    if is_complete && scope == InferenceScope::Transactions || given.layout.is_none() && !is_long {
        return Ok(None);
    }
    let lookup =
        settings.lookup.as_ref().map(|lookup| read_samples(&lookup.request, &lookup.request.sources[0])).transpose()?;
    let lookup = lookup.as_ref().and_then(|samples| samples.first()).map(|sample| Grid::new(sample, None));
    let mut request = settings.request.clone();
    if scope == InferenceScope::Transactions {
        let partitions = Vec::from_iter(sources[0].partitions.iter().map(|(name, _)| name));
        let is_elsewhere = |name: &str| {
            find_name(&partitions, name).is_some() || lookup.as_ref().is_some_and(|it| it.find_column(name).is_some())
        };
        request.columns = settings.list_requested_columns();
        request
            .columns
            .retain(|it| matches!(it.parameter, Parameter::Customer | Parameter::Target) && !is_elsewhere(&it.name));
        if request.columns.is_empty() {
            return Ok(None);
        }
    }
    let parts = read_parts(&request, given, is_archive)?;
    let complete_parts = Vec::from_iter(parts.iter().filter(|part| part.sample.has_required_columns));
    match complete_parts[..] {
        [] => {}
        [part] if is_archive => {
            return Ok(Some((part.options.clone(), "The archive has one file with these columns".into())));
        }
        _ => return Ok(None),
    }

    let grids = Vec::from_iter(parts.iter().map(|part| Grid::new(&part.sample, given.header)));
    let is_arff = sources[0].name().to_lowercase().contains(".arff");
    let propose = |index: usize| {
        list_proposals(&grids[index], &parts[index].options, is_arff).into_iter().map(move |it| (index, it))
    };
    let mut proposals = Vec::from_iter((0..parts.len()).flat_map(propose));
    proposals.sort_by_key(|(_, proposal)| -proposal.score);
    let Some(best_score) = proposals.first().map(|(_, best)| best.score) else { return Ok(None) };
    let rival_count = proposals.iter().filter(|(_, proposal)| proposal.score > best_score - MIN_LEAD).count();
    let has_defaults = |(_, it): &(usize, Proposal)| {
        let is_named = |name: &str, default: &str| name.eq_ignore_ascii_case(default);
        it.options.customer.first().is_some_and(|name| is_named(name, CUSTOMER))
            && it.options.target.as_ref().is_some_and(|name| is_named(name, PRODUCT))
    };
    let is_decisive = rival_count == 1 && best_score >= MIN_SCORE;
    if let Some(chosen) =
        if is_decisive { Some(0) } else { proposals.iter().position(has_defaults).filter(|_| parts.len() == 1) }
    {
        let (index, mut proposal) = proposals.swap_remove(chosen);
        if scope == InferenceScope::Analysis {
            details::add_details(&grids[index], lookup.as_ref(), &mut proposal);
        }
        return Ok(Some((proposal.options, proposal.meaning)));
    } else if is_complete {
        return Ok(None);
    }
    let get_columns = |(_, it): &(usize, Proposal)| (it.options.customer.clone(), it.options.target.clone());
    let are_alike =
        rival_count > 1 && proposals[0].0 != proposals[1].0 && get_columns(&proposals[0]) == get_columns(&proposals[1]);
    let candidates = proposals.into_iter().take(rival_count.min(MAX_CANDIDATE_COUNT));
    let message = match rival_count {
        _ if are_alike => {
            "several sheets hold sales, and a run reads one; to mine all, encode each with --sheet and its own --out, and give \
             those dmdbs to `assoc`. Or choose one"
        }
        1 => "no columns clearly make baskets; name them with --customer and --target, or confirm this reading",
        _ => "its baskets can be read in several ways; choose one",
    };
    Err(Error::Ambiguous {
        location: Location {
            source: Some(if is_archive { sources[0].path.display().to_string() } else { sources[0].name() }),
            record: None,
        },
        message: format!("{message}:"),
        candidates: candidates.map(|(_, it)| Inference::new(given, it.options, it.meaning).interpretation).collect(),
    })
}

fn list_proposals(grid: &Grid, given: &EncodeOptions, is_arff: bool) -> Vec<Proposal> {
    if grid.rows.is_empty() {
        return Vec::new();
    }
    let (mut proposals, list_columns) = wide::propose_lists(grid, given);
    proposals.extend(long::propose_long(grid, given, &list_columns));
    proposals.extend(wide::propose_onehot(grid, given));
    proposals.extend(wide::propose_baskets(grid, given));
    proposals.extend(wide::propose_table(grid, given, is_arff));
    proposals.retain(|it| given.layout.is_none_or(|layout| layout == it.options.layout.unwrap_or(Layout::Long)));
    if given.layout.is_some() {
        proposals.iter_mut().for_each(|proposal| proposal.score += MIN_SCORE);
    }
    proposals.sort_by_key(|proposal| -proposal.score);
    // With an expression as the target, several item columns give the same options.
    let is_first = |&index: &usize| proposals[..index].iter().all(|other| other.options != proposals[index].options);
    (0..proposals.len()).filter(is_first).map(|index| proposals[index].clone()).collect()
}
