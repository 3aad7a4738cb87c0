//! Files that need no flags. `tests/python/test_inference.py` has random layouts and shops' exports.

use crate::support::{TestDirectory, get_case_path};

#[test]
fn each_shape_is_read_and_its_printed_command_gives_the_same_baskets() {
    for (name, size) in [
        ("long_trailing_empty.csv", "4 baskets, 4 items"),
        ("id_column.csv", "4 baskets, 4 items"),
        ("quoted_lines.csv", "4 baskets, 4 items"),
        ("space_words.txt", "4 baskets, 4 items"),
        ("r_list_column.csv", "4 baskets, 4 items"),
        ("legacy.xls", "2 baskets, 2 items"),
        ("one_csv.zip", "3 baskets, 3 items"),
        ("weka.arff", "4 baskets, 3 items"),
        ("spmf_names.txt", "3 baskets, 3 items"),
        ("spmf_utility.txt", "3 baskets, 3 items"),
        ("pivot_multiindex.csv", "3 baskets, 3 items"),
    ] {
        let directory = TestDirectory::new();
        std::fs::copy(get_case_path(name), directory.path(name)).unwrap();
        let output = directory.run(&format!("dmdb {name} --out a.dmdb"));
        let baskets = directory.read_table("a.dmdb/baskets.parquet");
        output.assert_stderr_contains(&[size]);
        for command in output.stderr.lines().filter(|line| line.starts_with("dmdb ")) {
            directory.run(&command.replace('\'', "`"));
            assert_eq!(directory.read_table("a.dmdb/baskets.parquet"), baskets, "{command}");
        }
    }
}

#[test]
fn encodings_are_never_guessed() {
    for name in ["gbk.csv", "cp1251.csv"] {
        let output = TestDirectory::new().assert_exit_code(1, &format!("dmdb `{}`", get_case_path(name)));
        output.assert_stderr_contains(&["--encoding", "gbk", "windows-1251"]);
    }
}

#[test]
fn real_alternatives_are_listed_and_a_flag_decides() {
    let directory = TestDirectory::new();
    directory.write("a.csv", "id,q,z\n1,a,g\n1,b,h\n2,a,h\n2,c,i\n3,b,g\n3,c,j\n4,a,g\n4,d,i\n");
    let expected = ["\ndmdb a.csv --customer id --target q\n", "\ndmdb a.csv --customer id --target z\n"];
    directory.assert_exit_code(2, "dmdb a.csv").assert_stderr_contains(&expected);
    assert!(!directory.path("a.dmdb").exists());
    directory.run("dmdb a.csv --target z");
    assert_eq!(directory.read_table("a.dmdb/catalog.parquet").column("ITEM"), ["g", "h", "i", "j"]);
}

#[test]
fn receipts_that_restart_or_stand_only_on_their_first_row_stay_apart() {
    for (header, restart, is_sparse) in
        [("Store,Date,Receipt No", 40, false), ("Store,Date,Receipt No", 10, false), ("Store,Date,Order ID", 200, true)]
    {
        let (directory, mut rng, mut text) =
            (TestDirectory::new(), fastrand::Rng::with_seed(1), format!("{header},Item\n"));
        for basket in 0..200 {
            let (key, size) = (
                format!("S{},2024-03-{:02},{}", basket / 40, 1 + basket % 40 / 10, 1 + basket % restart),
                rng.usize(1..6),
            );
            for (index, item) in rng.choose_multiple(0..30, size).into_iter().enumerate() {
                text += &format!("{},item {item}\n", if is_sparse && index > 0 { ",," } else { &key });
            }
        }
        directory.write("a.csv", text);
        for command in ["dmdb", "dmdb mine"] {
            directory.run(&format!("{command} a.csv")).assert_stderr_contains(&["200 baskets, 30 items"]);
        }
    }
}

#[test]
fn sparse_arff_equals_dense() {
    let directory = TestDirectory::new();
    let header = "@relation r\n@attribute tea {0,1}\n@attribute 'red jam' {0,1}\n@attribute rice {0,1}\n@data\n";
    directory.write("dense.arff", format!("{header}1,1,0\n% comment\n0,1,1\n1,0,0\n"));
    directory.write("sparse.arff", format!("{header}{{0 1, 1 1}}\n{{1 1,2 1}}\n{{0 1}}\n"));
    for name in ["dense", "sparse"] {
        directory.run(&format!("dmdb {name}.arff"));
        assert_eq!(
            directory.read_table(&format!("{name}.dmdb/catalog.parquet")).select(&["ITEM", "COUNT"]),
            ["red jam,2", "rice,1", "tea,2"]
        );
    }
    directory.write("wrong.arff", format!("{header}{{0 1}}\n{{7 1}}\n"));
    directory.assert_exit_code(1, "dmdb wrong.arff").assert_stderr_contains(&["wrong.arff", "line 7"]);
}

#[test]
fn spmf_has_names_and_utilities() {
    let directory = TestDirectory::new();
    directory.write("a.txt", "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=red jam\n1 2:30:10 20\n2:5:5\n");
    directory.write("cr.txt", "1 2:30:10 20\r2:5:5\r");
    directory.run("dmdb cr.txt").assert_stderr_contains(&["2 baskets, 2 items"]);
    directory.run("dmdb a.txt --value utility");
    assert_eq!(directory.read_table("a.dmdb/catalog.parquet").select(&["ITEM", "COUNT"]), ["red jam,2", "tea,1"]);
    assert_eq!(directory.read_table("a.dmdb/baskets.parquet").column("VALUES"), ["20.0|10.0", "5.0"]);
}

#[test]
fn rules_that_mlxtend_saved_are_shown() {
    let (directory, path) = (TestDirectory::new(), get_case_path("mlxtend_rules.csv"));
    directory.run_all(&[&format!("rulegen show `{path}` --out shown.csv"), &format!("rulegen report `{path}`")]);
    let [actual, expected] = [("shown.csv", "LIFT"), (&path, "lift")].map(|(name, column)| {
        Vec::from_iter(directory.read_table(name).parse_column(column).iter().map(|lift| format!("{lift:.9}")))
    });
    assert_eq!(actual, expected);
}
