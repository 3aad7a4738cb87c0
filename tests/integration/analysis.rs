//! `dmdb mine`.

use std::fs;

use crate::support::TestDirectory;

fn copy_sample() -> TestDirectory {
    let directory = TestDirectory::new();
    let sample = include_str!("../../data/groceries.csv");
    // The last row again, as a return.
    let mut cells = Vec::from_iter(sample.lines().last().unwrap().split(','));
    cells[sample.split(',').position(|name| name == "quantity").unwrap()] = "-1";
    directory.write("sales.csv", format!("{sample}{}\n", cells.join(",")));
    directory
}

#[test]
fn printed_commands_give_the_same_files() {
    for flags in ["", "--by store --minconf 40 --no-redundant", "--user `` --value `` --support 1% --without gin"] {
        let directory = copy_sample();
        let output = directory.run(&format!("dmdb mine sales.csv --out result {flags}"));
        output.assert_stderr_contains(&["1 left out as"]);
        fs::rename(directory.path("result"), directory.path("expected")).unwrap();
        fs::create_dir(directory.path("result")).unwrap();
        let is_stage = |line: &&str| ["dmdb ", "assoc ", "rulegen "].iter().any(|stage| line.starts_with(stage));
        output.stdout.lines().filter(is_stage).for_each(|line| drop(directory.run(&line.replace('\'', "`"))));
        for name in ["sales.dmdb/baskets.parquet", "findings.parquet", "itemsets.parquet", "rules.parquet"] {
            let [actual, expected] = ["result", "expected"].map(|it| directory.read_table(&format!("{it}/{name}")));
            assert!(actual == expected && !actual.rows.is_empty(), "{name} with {flags}");
        }
        assert!(directory.read_text("result/report.html") == directory.read_text("expected/report.html"), "{flags}");
        let columns = directory.read_table("result/sales.dmdb/baskets.parquet").columns;
        assert_eq!(columns.contains(&"USER".into()), !flags.contains("--user"));
    }
}

#[test]
fn only_its_own_directory_is_replaced_and_only_on_success() {
    let directory = copy_sample();
    directory.run_all(&["dmdb mine sales.csv", "dmdb mine sales.csv --support 30"]);
    let rule_count = directory.count_rows("sales.basketry/rules.parquet");
    directory.assert_exit_code(1, "dmdb mine sales.csv --support 2 --max-sets 100");
    assert_eq!(directory.count_rows("sales.basketry/rules.parquet"), rule_count);
    assert_eq!(fs::read_dir(directory.path(".")).unwrap().count(), 2);

    directory.write("sales.basketry/notes.txt", "mine");
    directory.assert_exit_code(1, "dmdb mine sales.csv").assert_stderr_contains(&["notes.txt"]);
    assert_eq!(directory.read_text("sales.basketry/notes.txt"), "mine");
}

#[test]
fn support_suits_few_and_dense_baskets() {
    let (directory, mut rng) = (TestDirectory::new(), fastrand::Rng::with_seed(1));
    for (basket_count, item_count, density) in [(20, 8, 0.4), (3000, 60, 0.7), (20_000, 400, 0.02)] {
        let mut create_line =
            |_| Vec::from_iter((0..item_count).filter(|_| rng.f64() < density).map(|it| it.to_string())).join(" ");
        directory.write("a.dat", Vec::from_iter((0..basket_count).map(&mut create_line)).join("\n"));
        directory.run("dmdb mine a.dat");
        let rule_count = directory.count_rows("a.basketry/rules.parquet");
        assert!((20..200_000).contains(&rule_count), "{rule_count} rules from {basket_count} baskets");
    }
}
