//! Samples the sheets or the files that could hold the sales.

use basketry_core::{Error, ProgressCounter, Result};

use super::grid::Grid;
use super::names::Role;
use super::profile::ColumnProfile;
use crate::cell::Cell;
use crate::cell_batch::offset_line;
use crate::dictionary::{MISSING, MissingMarkers};
use crate::load::baskets::is_list_heading;
use crate::load::{Dictionaries, FileLoader};
use crate::numbers::parse_boolean;
use crate::options::{EncodeOptions, Layout};
use crate::read::read_source;
use crate::request::ReadRequest;
use crate::sample::{Sample, Sampler};
use crate::source::InputSource;

/// The number of a zip archive's files that are sampled.
const MAX_MEMBER_COUNT: usize = 20;

/// A sample of one sheet or file.
pub struct Part {
    pub sample: Sample,
    /// The given options, with those that this sample was read with.
    pub options: EncodeOptions,
}

/// Samples each sheet of the first source, or each file of an archive unless they make one table.
pub fn read_parts(request: &ReadRequest, given: &EncodeOptions, is_archive: bool) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for source in request.sources.iter().take(if is_archive { MAX_MEMBER_COUNT } else { 1 }) {
        let samples = match read_samples(request, source) {
            Err(Error::InvalidInput { .. }) if is_archive && !parts.is_empty() => vec![Sample::default()],
            samples => samples?,
        };
        let has_sheets = samples.len() > 1;
        for sample in samples {
            let sheet = if is_archive {
                source.get_member_name().map(String::from)
            } else {
                sample.sheet.clone().filter(|_| has_sheets)
            };
            parts.push(refine_part(
                Part { sample, options: EncodeOptions { sheet: sheet.or(given.sheet.clone()), ..given.clone() } },
                request,
                source,
            )?);
        }
    }
    if is_archive {
        let get_names = |part: &Part| {
            Vec::from_iter(Grid::new(&part.sample, given.header).names.iter().map(|name| name.to_lowercase()))
        };
        let mut names = Vec::from_iter(parts.iter().map(get_names));
        names.iter_mut().for_each(|names| names.sort_unstable());
        if parts.iter().all(|part| part.sample.has_required_columns) || names.iter().all(|other| *other == names[0]) {
            parts.truncate(1);
            parts[0].options.sheet.clone_from(&given.sheet);
        }
    }
    Ok(parts)
}

/// Reads the sample again if it shows that its lines are quoted rows or words between spaces, or has a placeholder.
fn refine_part(mut part: Part, request: &ReadRequest, source: &InputSource) -> Result<Part> {
    let mut request = request.clone();
    for refine in [split_lines, mark_placeholder] {
        if !part.sample.has_required_columns && refine(&part.sample, &mut part.options, &mut request) {
            let samples = read_samples(&request, source)?;
            part.sample = samples.into_iter().find(|it| it.sheet == part.sample.sheet).unwrap_or_default();
        }
    }
    if !part.sample.has_required_columns {
        fill_keys_down(&mut part);
    }
    Ok(part)
}

/// Fills the sample as `--fill-down` would, if it is given or each order's ID is only on its first row.
fn fill_keys_down(Part { sample, options }: &mut Part) {
    let has_gaps =
        || sample.rows.iter().filter(|row| row.iter().take(3).any(|&id| id == MISSING)).count() * 4 > sample.rows.len();
    let Some(grid) = (options.fills_keys_down || has_gaps()).then(|| Grid::new(sample, options.header)) else { return };
    let is_key = |ColumnProfile { role, partition, .. }: &&ColumnProfile| {
        let is_sparse =
            partition.missing_fraction() > 0.25 && partition.ids[0] != MISSING && partition.repeat_count() == 0;
        is_sparse && partition.group_count > 1 && (*role == Role::Order || options.fills_keys_down)
    };
    let has_full_key = grid
        .columns
        .iter()
        .any(|it| it.role == Role::Order && it.partition.missing_fraction() < 0.05 && it.partition.is_in_runs());
    let Some(key) = grid
        .columns
        .iter()
        .find(is_key)
        .filter(|_| options.fills_keys_down || !has_full_key && options.customer.is_empty())
    else {
        return;
    };
    let is_only_beside_key = |it: &&ColumnProfile| {
        it.partition.ids.iter().zip(&key.partition.ids).all(|(&id, &key)| id == MISSING || key != MISSING)
    };
    let (key, columns) = (key.index, Vec::from_iter(grid.columns.iter().filter(is_only_beside_key).map(|it| it.index)));
    let mut first_row = Vec::new();
    for row in sample.rows.iter_mut().filter(|row| row.iter().any(|&id| id != MISSING)) {
        if row.get(key) != Some(&MISSING) {
            first_row = row.to_vec();
        }
        for &column in columns.iter().filter(|&&column| column < first_row.len()) {
            row.get_mut(column).into_iter().for_each(|id| *id = first_row[column]);
        }
    }
    options.fills_keys_down = true;
}

/// Returns true if the request now reads text of one column as several.
fn split_lines(sample: &Sample, options: &mut EncodeOptions, request: &mut ReadRequest) -> bool {
    let is_one_column = sample.separator.is_some() && sample.rows.iter().all(|row| row.len() <= 1);
    let is_in_lines = |separators: &[u8]| {
        let has_separator = |id: &&u32| sample.get_bytes(**id).iter().any(|byte| separators.contains(byte));
        is_one_column && sample.rows.values().iter().filter(has_separator).count() * 4 >= sample.rows.len().max(1)
    };
    let is_list_column = is_one_column
        && sample.rows.len() > 1
        && (sample.get_texts(1).concat().starts_with('[')
            || is_list_heading(&sample.get_texts(0))
            || request.count_matches(&sample.get_texts(0)) > 0);
    if !is_list_column && is_in_lines(b",;|\t") && !options.quoted_lines {
        (options.quoted_lines, request.has_quoted_lines) = (true, true);
        return true;
    } else if !is_list_column && (is_in_lines(b" ") || sample.separator == Some(b' ')) && options.separator.is_none() {
        (options.separator, request.separator) = (Some("space".into()), Some(b' '));
        return is_one_column;
    }
    false
}

/// Returns true if the request now takes as missing a mark, such as `?`, that fills the cells of absent items.
fn mark_placeholder(sample: &Sample, options: &mut EncodeOptions, request: &mut ReadRequest) -> bool {
    let texts = || {
        (1..sample.id_count() as u32)
            .filter_map(|id| if let Cell::Text(text) = sample.get_cell(id) { Some((id, text)) } else { None })
    };
    let parse_word = |text: &str| parse_boolean(text).filter(|_| text.len() > 1);
    let is_frequent = |id: u32| {
        let has_several = |row: &&[u32]| row.iter().filter(|&&other| other == id).count() >= 2;
        sample.rows.iter().filter(has_several).count() * 3 >= sample.rows.len()
    };
    let is_placeholder = |&(id, text): &(u32, &str)| match text {
        "?" | "-" | "None" | "nan" => is_frequent(id),
        _ => {
            parse_word(text) == Some(false)
                && is_frequent(id)
                && texts().all(|(_, other)| parse_word(other) != Some(true))
        }
    };
    let is_default = options.missing == EncodeOptions::default().missing;
    let Some((_, text)) = texts().find(is_placeholder).filter(|_| is_default) else { return false };
    options.missing.push(text.into());
    request.missing = MissingMarkers::new(&options.missing);
    true
}

pub fn read_samples(request: &ReadRequest, source: &InputSource) -> Result<Vec<Sample>> {
    let request = &ReadRequest { layout: Layout::Baskets, ..request.clone() };
    let (sampler, dictionaries) = (Sampler::new(request.clone()), &Dictionaries::new(request.missing.clone()));
    source.set_replay_limit(u64::MAX);
    let file = read_source(&FileLoader {
        request,
        source,
        dictionaries,
        progress: &ProgressCounter::new(0),
        sampler: Some(&sampler),
    });
    source.set_replay_limit(0);
    let (file, samples) = (file.map_err(|error| error.in_source(source.name()))?, sampler.into_samples());
    // Encoding reports an error in a later block, with its exact line.
    match file.chunks.into_iter().next() {
        Some(Err(error)) if samples.iter().all(|it| !it.has_required_columns && it.rows.len() <= 1) => {
            Err(offset_line(error, file.unit, 0).in_source(source.name()))
        }
        _ => Ok(samples),
    }
}
