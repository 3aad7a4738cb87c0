//! `assoc fit`, and `rulegen recommend` and `evaluate` with its model. `tests/python/test_model.py` recounts their results.

use crate::support::{Table, TestDirectory};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/groceries.csv");
const BY_TIME: &str = "--user customer --visit visit --holdout-after 2024-02-20";

fn fit_sample(flags: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .run_all(&[&format!("dmdb `{SAMPLE}` --customer customer,visit --out a.dmdb {flags}"), "assoc fit a.dmdb"]);
    directory
}

fn run_to_table(directory: &TestDirectory, line: &str) -> Table {
    Table::from_csv(&directory.run(&format!("{line} --format csv")).stdout)
}

#[test]
fn model_is_the_same_at_any_thread_count_and_from_several_dmdbs() {
    let directory = fit_sample("--user customer --visit visit --by store");
    directory.run("assoc fit a.dmdb --threads 1 --out single.parquet");
    assert!(directory.read_table("model.parquet") == directory.read_table("single.parquet"));
    for (name, condition) in [("b", "store = 'Station'"), ("c", "store <> 'Station'")] {
        directory.run(&format!("dmdb `{SAMPLE}` --customer customer,visit --user customer --visit visit --by store --where `{condition}` --out {name}.dmdb"));
    }
    directory.run("assoc fit b.dmdb c.dmdb --out merged.parquet");
    assert!(directory.read_table("model.parquet") == directory.read_table("merged.parquet"));
}

#[test]
fn segments_labels_and_categories_work() {
    let directory = fit_sample("--by store --label upper(product) --hierarchy aisle");
    let table = run_to_table(&directory, "rulegen recommend model.parquet --item gin --top 2");
    assert_eq!(table.columns, ["SEGMENT", "RANK", "ITEM", "CODE", "SCORE", "BECAUSE"]);
    assert_eq!(table.column("BECAUSE"), ["GIN"; 6]);
    assert!(
        table
            .select(&["ITEM", "CODE"])
            .iter()
            .all(|it| ["LIMES,limes", "TONIC WATER,tonic water"].contains(&it.as_str()))
    );
    assert!(!directory.read_table("model.parquet").column("ITEM").iter().any(|name| name.starts_with("aisle:")));
    directory
        .assert_exit_code(2, "rulegen recommend model.parquet --item gin --level aisle")
        .assert_stderr_contains(&["only products"]);
}

#[test]
fn item_filters_apply_and_others_are_reported() {
    let directory = fit_sample("--hierarchy aisle");
    let recommend =
        |flags: &str| run_to_table(&directory, &format!("rulegen recommend model.parquet --item gin {flags}"));
    let all = recommend("--top 100");
    let expected = Vec::from_iter(all.column("ITEM").into_iter().filter(|&name| name != "limes").take(3));
    assert_eq!(recommend("--without limes --top 3").column("ITEM"), expected);
    assert_eq!(recommend("--rhs limes --fill").column("ITEM"), ["limes"]);
    assert_eq!(
        recommend("--top 100 --across aisle").rows.len() + recommend("--top 100 --within aisle").rows.len(),
        all.rows.len()
    );
    assert_eq!(recommend("--top 100 --fill").rows.len(), 75);
    directory
        .run("rulegen recommend model.parquet --item gin --minconf 50")
        .assert_stderr_contains(&["ignores --minconf"]);
    directory.assert_exit_code(1, "rulegen show model.parquet").assert_stderr_contains(&["holds a model"]);
}

#[test]
fn a_model_without_its_footer_gives_the_same_lists() {
    let directory = fit_sample("--label upper(product)");
    let expected = run_to_table(&directory, "rulegen recommend model.parquet --baskets a.dmdb");
    directory.run("assoc fit a.dmdb --out model.csv");
    directory.drop_footer("model.parquet");
    for name in ["model.parquet", "model.csv"] {
        assert!(run_to_table(&directory, &format!("rulegen recommend {name} --baskets a.dmdb")) == expected, "{name}");
    }
    directory.write("wrong.csv", "CART_ITEM,ITEM,WEIGHT\ngin,limes,0.5\ngin,tea,\n");
    directory.assert_exit_code(1, "rulegen recommend wrong.csv --item gin").assert_stderr_contains(&[
        "wrong.csv",
        "row 2",
        "WEIGHT",
    ]);
}

#[test]
fn evaluation_refuses_the_training_baskets() {
    let directory = fit_sample("--holdout 20%");
    directory.run_all(&["assoc pairs a.dmdb", &format!("dmdb `{SAMPLE}` --customer customer,visit --out all.dmdb")]);
    for (file, baskets) in [("model", "a"), ("model", "all"), ("pairs", "a"), ("pairs", "all")] {
        let line = format!("rulegen evaluate {file}.parquet --baskets {baskets}.dmdb");
        directory.assert_exit_code(1, &line).assert_stderr_contains(&["has learnt from", "--holdout"]);
    }
    directory.run("rulegen evaluate model.parquet pairs.parquet --baskets a.holdout.dmdb");
}

#[test]
fn check_reports_the_hit_rate_of_evaluate() {
    let directory = fit_sample("--holdout 20%");
    directory.run("assoc pairs a.dmdb");
    let rates = run_to_table(&directory, "rulegen evaluate pairs.parquet --baskets a.holdout.dmdb --seed 7")
        .parse_column("HIT_RATE");
    let expected = format!("Hit rate: {:.1}% for the rules, {:.1}% for best sellers", rates[0], rates[1]);
    directory.run("rulegen check pairs.parquet a.holdout.dmdb --seed 7").assert_stderr_contains(&[&expected]);
}

#[test]
fn independent_items_give_no_gain_over_best_sellers() {
    let (directory, mut rng) = (TestDirectory::new(), fastrand::Rng::with_seed(1));
    // Both files number their baskets from 1, and many baskets repeat, which must not count as an overlap.
    for name in ["a", "b"] {
        let mut create_line = |_| {
            Vec::from_iter((0..40).filter(|it| rng.f64() < 0.5 / f64::from(it + 1)).map(|it| it.to_string())).join(" ")
        };
        directory.write(&format!("{name}.dat"), Vec::from_iter((0..6000).map(&mut create_line)).join("\n"));
        directory.run(&format!("dmdb {name}.dat"));
    }
    directory.run("assoc fit a.dmdb");
    let table = run_to_table(&directory, "rulegen evaluate model.parquet --baskets b.dmdb");
    let (model, baseline) = (
        table.parse_column("HIT_RATE_LOW")[0]..table.parse_column("HIT_RATE_HIGH")[0],
        table.parse_column("HIT_RATE")[1],
    );
    assert!(model.contains(&baseline), "{model:?} and {baseline}");
}

#[test]
fn history_comes_from_the_training_dmdb_and_needs_users() {
    let directory = fit_sample(BY_TIME);
    let line = "rulegen evaluate model.parquet --baskets a.holdout.dmdb";
    let expected = run_to_table(&directory, line);
    assert_eq!(expected.column("RECOMMENDER"), ["model.parquet", "(best sellers)", "(buy again)"]);
    std::fs::rename(directory.path("a.dmdb"), directory.path("earlier.dmdb")).unwrap();
    assert!(run_to_table(&directory, line).parse_column("HITS")[2] < expected.parse_column("HITS")[2]);
    assert_eq!(run_to_table(&directory, &format!("{line} --history earlier.dmdb")), expected);

    directory
        .run("rulegen recommend model.parquet --item gin --user nobody --history earlier.dmdb")
        .assert_stderr_contains(&["no user \"nobody\""]);
    directory.run(&format!("dmdb `{SAMPLE}` --out plain.dmdb"));
    for flags in
        ["--baskets plain.dmdb --new-only", "--item gin --new-only", "--item gin --user 1 --history plain.dmdb"]
    {
        directory
            .assert_exit_code(2, &format!("rulegen recommend model.parquet {flags}"))
            .assert_stderr_contains(&["--user"]);
    }
}
