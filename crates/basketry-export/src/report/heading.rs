//! Describes a report's input files and settings.

use basketry_rules::Measure;
use basketry_storage::{Command, Step};
use indexmap::IndexSet;
use serde_json::Value;

/// Settings that concern only input or output formats, or that another setting implies.
const OMITTED_FLAGS: &str = "files layout header no-header quoted-lines fill-down list-separator ignore separator encoding sheet missing decimal date-format seed label \
    lookup on lookup-sheet lookup-encoding exact order bins visit basket-columns target support pctsup \
    sort measures categories singletons";

/// Names the files that `dmdb` read.
pub fn describe_source(steps: &[Step]) -> Option<String> {
    match steps.first()?.settings.get("files")?.as_array()?.as_slice() {
        [] => None,
        [file] => Some(format_value(file)).filter(|name| name != "-"),
        [first, second] => Some(format!("{} and {}", format_value(first), format_value(second))),
        [first, others @ ..] => Some(format!("{} and {} other files", format_value(first), others.len())),
    }
}

/// Names the two databases of a comparison. Those of one file are told apart by their rows.
pub fn describe_sides(steps: &[Step]) -> Vec<String> {
    let encodings = Vec::from_iter(steps.iter().filter(|step| step.command == Command::Dmdb));
    let differ_in =
        |flag: &str| encodings.iter().any(|step| step.settings.get(flag) != encodings[0].settings.get(flag));
    let describe = |step: &&Step| {
        let (source, is_held_out) =
            (describe_source(std::slice::from_ref(step)), step.settings.contains_key("held-out"));
        let rows = match (step.settings.get("holdout-after"), step.settings.get("where")) {
            _ if differ_in("files") => None,
            (Some(time), _) => Some(format!("{} {}", if is_held_out { "after" } else { "up to" }, format_value(time))),
            (_, Some(condition)) if differ_in("where") => Some(format!("where {}", format_value(condition))),
            _ => is_held_out.then(|| "held out".into()),
        };
        Vec::from_iter([source.unwrap_or("the sales".into())].into_iter().chain(rows)).join(" ")
    };
    encodings.iter().map(describe).collect()
}

/// Describes each setting that affects the set of rules.
pub fn describe_settings(steps: &[Step]) -> Vec<String> {
    let settings = steps.iter().flat_map(|step| &step.settings);
    let included = settings.filter(|(flag, _)| !OMITTED_FLAGS.split(' ').any(|omitted| omitted == *flag));
    // The two databases of a comparison have most settings in common.
    IndexSet::<String>::from_iter(included.filter_map(|(flag, value)| describe_setting(flag, value)))
        .into_iter()
        .collect()
}

fn describe_setting(flag: &str, value: &Value) -> Option<String> {
    let text = format_value(value);
    Some(match flag {
        "customer" => format!("one basket per {text}"),
        "by" => format!("by {text}"),
        "where" => format!("rows where {text}"),
        "quantity" => "without returns".into(),
        "hierarchy" => format!("with categories {text}"),
        "value" => format!("valued at {text}"),
        "items" => format!("up to {text} items a rule"),
        "dmdb" => format!("checked on {text}"),
        "minlift" => format!("lift at least {text}"),
        "holdout" => format!("{}% held out", text.trim_end_matches('%')),
        "per-item" => format!("the best {text} for each left side"),
        "significant" => format!("significant at {text}"),
        "no-redundant" => "without redundant rules".into(),
        "no-mirrors" => "without mirrors".into(),
        "distinct" => "without variations on the same items".into(),
        "held-out" => "the held-out baskets".into(),
        "min-basket" => format!("baskets of at least {text} items"),
        "max-basket" => format!("baskets of at most {text} items"),
        "segment" => format!("only {text}"),
        "only" => format!("only {text} itemsets"),
        "top" => format!("cut to the top {text}"),
        "max-rhs" => format!("at most {text} on the “then” side"),
        "max-lhs" => format!("at most {text} on the “if” side"),
        "user" => format!("allowing for repeat purchases by {text}"),
        "holdout-after" => format!("split at {text}"),
        "alpha" => format!("beyond chance at {text}"),
        "min-effect" => format!("at least {text} times more or less than expected"),
        "kind" => format!("only {}", join_values(value, " and ", |kind| format!("{kind}s"))),
        "within" => format!("items of one {text} category"),
        "lhs-only" => format!("nothing but {} on the “if” side", join_values(value, " or ", str::to_owned)),
        "rhs-only" => format!("nothing but {} on the “then” side", join_values(value, " or ", str::to_owned)),
        "lhs-all" => format!("if a basket has {}", join_values(value, " and ", str::to_owned)),
        "level" => format!("at the {text} level"),
        "across" => format!("sides from different {text} categories"),
        "lhs" => format!("if a basket has {}", join_values(value, " or ", str::to_owned)),
        "rhs" => format!("leading to {}", join_values(value, " or ", str::to_owned)),
        "with" => format!("with {}", join_values(value, " or ", str::to_owned)),
        "without" => format!("without {}", join_values(value, " or ", str::to_owned)),
        "range" => join_values(value, ", ", |range| describe_range(range, true)),
        "outside" => join_values(value, ", ", |range| describe_range(range, false)),
        "minconf" => match text.trim_end_matches('%') {
            "0" => return None,
            percent => format!("confidence at least {percent}%"),
        },
        "absolute-support" => {
            let supports = value.as_array()?.iter().filter_map(Value::as_u64);
            match (supports.clone().min()?, supports.max()?) {
                (1, 1) => return None,
                (min, max) if min == max => format!("seen in at least {min} baskets"),
                (min, max) => format!("seen in at least {min} to {max} baskets, by segment"),
            }
        }
        _ if value == true => format!("--{flag}"),
        _ => format!("--{flag} {text}"),
    })
}

/// Formats and joins the values of a repeatable flag.
fn join_values(value: &Value, separator: &str, describe: impl Fn(&str) -> String) -> String {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    Vec::from_iter(values.iter().map(|value| describe(&format_value(value)))).join(separator)
}

/// Describes `MEASURE=LO..HI`.
fn describe_range(range: &str, is_inside: bool) -> String {
    let Some((name, bounds)) = range.split_once('=') else { return range.to_owned() };
    let (low, high) = bounds.split_once("..").unwrap_or((bounds, bounds));
    let name = name.parse().map_or(name, |measure: Measure| measure.name);
    let name = name.to_lowercase().replace('_', " ").replace("conf", "confidence");
    let unit = if name.ends_with("confidence") || name.ends_with("support") { "%" } else { "" };
    match (low.trim().trim_end_matches('%'), high.trim().trim_end_matches('%'), is_inside) {
        (low, "", true) => format!("{name} at least {low}{unit}"),
        (low, "", false) => format!("{name} below {low}{unit}"),
        ("", high, true) => format!("{name} at most {high}{unit}"),
        ("", high, false) => format!("{name} above {high}{unit}"),
        (low, high, true) => format!("{name} from {low} to {high}{unit}"),
        (low, high, false) => format!("{name} outside {low} to {high}{unit}"),
    }
}

fn format_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(values) => Vec::from_iter(values.iter().map(format_value)).join(", "),
        other => other.to_string(),
    }
}
