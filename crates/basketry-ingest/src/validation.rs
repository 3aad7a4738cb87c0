//! Checks the parameters, alone and against each other.

use std::path::PathBuf;

use basketry_core::{Error, Percent, Result, ensure_parameter, fold_case};
use basketry_storage::TransactionDatabase;
use encoding_rs::Encoding;

use crate::dates;
use crate::expression::ColumnExpression;
use crate::options::{EncodeOptions, Layout, PRODUCT};

pub fn validate_options(options: &EncodeOptions, layout: Layout) -> Result<()> {
    let EncodeOptions { customer, hierarchy, lookup, min_basket, max_basket, holdout, .. } = options;
    let target = options.target_text();
    let is_same = |first: &str, second: &str| fold_case(first.trim()) == fold_case(second.trim());
    for (parameter, names) in [("customer", customer), ("hierarchy", hierarchy)] {
        let is_duplicate = |&index: &usize| names[..index].iter().any(|name| is_same(name, &names[index]));
        if let Some(index) = (1..names.len()).find(is_duplicate) {
            let message = format!("column '{}' is named twice", names[index]);
            return Err(Error::invalid_parameter(parameter, names.join(","), message));
        }
    }
    let is_key = |name: &str| customer.iter().any(|key| is_same(key, name));
    let message = "--customer names the same column, so no basket could contain two items";
    ensure_parameter!(layout != Layout::Long || !is_key(target), "target", target, "{message}");
    if matches!(layout, Layout::Onehot | Layout::Table) && lookup.is_none() {
        let expression = ColumnExpression::parse_text(target);
        let columns = expression.list_columns().unwrap_or_else(|| vec![target]);
        let message = "every column makes items, so it can name only `product` or a column of --lookup";
        let is_valid = columns.iter().all(|name| is_same(name, PRODUCT));
        ensure_parameter!(is_valid, "target", target, "with --layout {layout} {message}");
    }
    for name in options.basket_columns.iter().flatten().filter(|name| !name.is_empty()) {
        ensure_parameter!(layout == Layout::Long, "basket-columns", name, "requires --layout long, not {layout}");
        let is_valid = !is_key(name) && !is_same(name, target);
        ensure_parameter!(is_valid, "basket-columns", name, "--customer or --target needs this column in every row");
    }
    let is_wide = layout != Layout::Long;
    ensure_parameter!(
        is_wide || options.ignore.is_empty(),
        "ignore",
        options.ignore.join(","),
        "requires another --layout than long"
    );
    if let Some(separator) = &options.list_separator {
        let has_list = layout == Layout::Baskets && options.target.is_some();
        ensure_parameter!(has_list, "list-separator", separator, "requires --layout baskets and --target");
    }
    if let Some(bins) = options.bins {
        ensure_parameter!((2..=1000).contains(&bins), "bins", bins, "expected 2 to 1000");
        ensure_parameter!(layout == Layout::Table, "bins", bins, "requires --layout table, not {layout}");
    }
    let (min_size, max_size) = (min_basket.unwrap_or(1), max_basket.unwrap_or(u32::MAX));
    ensure_parameter!(min_size > 0, "min-basket", min_size, "expected at least 1");
    ensure_parameter!(max_size > 0, "max-basket", max_size, "expected at least 1");
    ensure_parameter!(min_size <= max_size, "min-basket", min_size, "exceeds --max-basket {max_size}");
    if let Some(percent) =
        holdout.filter(|&percent| percent == Percent::from_integer(0) || percent == Percent::from_integer(100))
    {
        return Err(Error::invalid_parameter("holdout", percent, "expected more than 0% and less than 100%"));
    }
    if let Some(time) = &options.holdout_after {
        ensure_parameter!(holdout.is_none(), "holdout-after", time, "give either it or --holdout");
        ensure_parameter!(options.visit.is_some(), "holdout-after", time, "requires --visit, the column of times");
    }
    if let Some(user) = &options.user {
        ensure_parameter!(
            layout != Layout::Long || !is_same(user, target),
            "user",
            user,
            "--target names the same column"
        );
    }
    if let Some(seed) = options.seed {
        ensure_parameter!(holdout.is_some(), "seed", seed, "requires --holdout");
    }
    let lookup_parameters =
        [("on", &options.on), ("lookup-sheet", &options.lookup_sheet), ("lookup-encoding", &options.lookup_encoding)];
    if let Some((parameter, Some(value))) = lookup_parameters.into_iter().find(|(_, value)| value.is_some()) {
        ensure_parameter!(lookup.is_some(), parameter, value, "requires --lookup");
    }
    if let Some(format) = &options.date_format {
        let message = "expected a strftime format such as %d/%m/%Y, %m/%d/%y %H:%M, or %s for seconds since 1970";
        ensure_parameter!(dates::is_date_format(format), "date-format", format, "{message}");
    }
    Ok(())
}

/// Checks that standard input is read at most once, and that the outputs replace only databases.
pub fn validate_paths(paths: &[PathBuf], options: &EncodeOptions) -> Result<()> {
    let stdin_count = paths.iter().chain(&options.lookup).filter(|path| path.as_os_str() == "-").count();
    ensure_parameter!(stdin_count <= 1, "files", "-", "standard input can be read only once");
    let holdout_output = options.holdout_output();
    for output in options.output.iter().chain(&holdout_output) {
        TransactionDatabase::ensure_replaceable(output)?;
    }
    Ok(())
}

pub fn parse_separator(parameter: &'static str, text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\r\n\0".contains(&byte) => Ok(byte),
        _ => Err(Error::invalid_parameter(parameter, text, "expected tab, space, or one non-quote ASCII character")),
    }
}

pub fn parse_encoding(parameter: &'static str, name: &str) -> Result<&'static Encoding> {
    let message = "expected a name such as utf-8, utf-16le, windows-1252, latin1, shift_jis, gbk or euc-kr";
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or_else(|| Error::invalid_parameter(parameter, name, message))
}
