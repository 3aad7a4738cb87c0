//! What the report embeds. `tests/python/test_report.py` drives the page itself.

use serde_json::{Map, Value};

use crate::support::{TestDirectory, get_case_path};

fn create_rules(dmdb_flags: &str, rulegen_flags: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/data/groceries.csv");
    directory.run(&format!("dmdb `{sample}` --customer customer,visit {dmdb_flags}"));
    directory.run("assoc groceries.dmdb --support 10");
    directory.run(&format!("rulegen {rulegen_flags}"));
    directory
}

/// Returns the fields of the heading and of the first table.
fn read_report_data(directory: &TestDirectory, arguments: &str) -> Value {
    directory.run(&format!("rulegen report {arguments}"));
    let page = directory.read_text("report.html");
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    let (mut heading, mut tables): (Map<_, _>, Vec<Map<_, _>>) =
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    heading.append(&mut tables[0]);
    heading.into()
}

fn parse_integers(array: &Value) -> Vec<usize> {
    serde_json::from_value(array.clone()).unwrap()
}

/// Returns the `RULE` text of each embedded rule.
fn format_rules(data: &Value) -> Vec<String> {
    let format_side = |side: &str, row: usize| {
        let names = parse_integers(&data[side][row]).into_iter().map(|item| data["names"][item].as_str().unwrap());
        Vec::from_iter(names).join(" & ")
    };
    (0..parse_integers(&data["segment"]).len())
        .map(|row| format!("{} ==> {}", format_side("lhs", row), format_side("rhs", row)))
        .collect()
}

fn select_with_show(directory: &TestDirectory, arguments: &str) -> Vec<String> {
    directory.run(&format!("rulegen show {arguments} --out shown.parquet"));
    directory.read_table("shown.parquet").select(&["RULE"])
}

#[test]
fn embedded_rules_match_show() {
    let directory = create_rules("", "");
    for flags in ["", "--minconf 60 --sort count", "--no-redundant --no-mirrors", "--with limes --sort leverage:asc"] {
        let (data, expected) = (read_report_data(&directory, flags), select_with_show(&directory, flags));
        assert_eq!(format_rules(&data), expected, "{flags}");
        assert_eq!(data["passed"], expected.len(), "{flags}");
    }
}

#[test]
fn top_keeps_the_first_rules_and_counts_the_others() {
    let directory = create_rules("", "");
    for flags in ["", "--minlift 5"] {
        let (data, expected) =
            (read_report_data(&directory, &format!("{flags} --top 12")), select_with_show(&directory, flags));
        assert_eq!(format_rules(&data), expected[..12]);
        assert_eq!(data["passed"], expected.len());
    }
    directory.run("rulegen report --top 12").assert_stderr_contains(&["the best 12 of", "report.html"]);
}

#[test]
fn unsorted_files_are_ranked_by_lift() {
    let directory = create_rules("", "--sort none");
    directory.run("assoc pairs groceries.dmdb");
    directory.run("rulegen --sort count --out saved.csv");
    for file in ["rules.parquet", "pairs.parquet", "saved.csv"] {
        assert_eq!(
            format_rules(&read_report_data(&directory, file)),
            select_with_show(&directory, &format!("{file} --sort lift")),
            "{file}"
        );
    }
}

#[test]
fn singletons_are_excluded() {
    let directory = create_rules("", "--singletons");
    assert_eq!(format_rules(&read_report_data(&directory, "")), select_with_show(&directory, "--range set_size=2.."));
}

#[test]
fn top_is_divided_among_segments() {
    let directory = create_rules("--by store", "");
    let data = read_report_data(&directory, "--top 60");
    assert_eq!(data["passed"], select_with_show(&directory, "").len());
    let segments = parse_integers(&data["segment"]);
    for segment in 0..3 {
        assert!((15..=25).contains(&segments.iter().filter(|&&other| other == segment).count()));
    }
    let data = read_report_data(&directory, "--segment Station");
    assert_eq!(format_rules(&data), select_with_show(&directory, "--segment Station"));
    assert_eq!(data["segments"][0]["name"], "Station");
}

#[test]
fn report_names_source_and_settings_but_no_excluded_data() {
    let directory = create_rules("--where `quantity < 3`", "--minconf 30");
    let data = read_report_data(&directory, "--with gin");
    assert_eq!(data["source"], "groceries.csv");
    for expected_text in ["quantity < 3", "at least 10 baskets", "confidence at least 30%", "with gin"] {
        assert!(data["settings"].to_string().contains(expected_text), "{expected_text} in {}", data["settings"]);
    }
    let text = data.to_string();
    assert!(!text.contains("charcoal") && !text.contains(env!("CARGO_MANIFEST_DIR")));
}

#[test]
fn filters_are_described_as_text() {
    let directory = create_rules("", "");
    let data =
        read_report_data(&directory, "--range count=12.. --range conf=40..90 --outside lift=..2 --rhs gin --rhs limes");
    let settings = data["settings"].to_string();
    for expected_text in ["count at least 12", "confidence from 40 to 90%", "lift above 2", "leading to gin or limes"] {
        assert!(settings.contains(expected_text), "{expected_text} in {settings}");
    }
    assert!(!settings.contains("--"), "{settings}");
}

#[test]
fn markup_and_infinity_are_preserved() {
    let directory = TestDirectory::new();
    directory.run(&format!("dmdb `{}` --out names.dmdb", get_case_path("markup_in_names.csv")));
    directory.run("assoc pairs names.dmdb --measures conviction");
    let data = read_report_data(&directory, "pairs.parquet");
    assert_eq!(format_rules(&data), ["</script><b>tea</b> ==> =1+1", "=1+1 ==> </script><b>tea</b>"]);
    assert_eq!(data["columns"][3][1][0], "Infinity");
    let page = directory.read_text("report.html");
    assert!(!page.contains("<b>tea") && page.len() < 200_000);
}

#[test]
fn failed_command_writes_no_report() {
    let directory = create_rules("", "");
    directory.assert_exit_code(2, "rulegen report --out rules.parquet").assert_stderr_contains(&[".html"]);
    directory.assert_exit_code(1, "rulegen report itemsets.parquet").assert_stderr_contains(&["holds itemsets"]);
    directory
        .assert_exit_code(1, "rulegen report --out missing/report.html")
        .assert_stderr_contains(&["missing/report.html"]);
    directory.assert_exit_code(2, "rulegen report --sort adj_lift").assert_stderr_contains(&["rulegen check"]);
    assert!(!directory.path("report.html").exists());
}
