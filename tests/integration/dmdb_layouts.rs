//! The baskets, one-hot and table layouts.

use crate::dmdb::create_input;

#[test]
fn ragged_rows_are_baskets() {
    for text in [
        "tea,jam\nrice\n\njam,,tea,NA\n",
        "tea;jam\rrice\rjam;tea;\r",
        "1,2,3\ntea,jam,\nrice,,\njam,tea,\n",
        "Item 1\tItem 2\ntea\tjam\nrice\njam\ttea",
        ",0,1\n0,tea,jam\n1,rice,\n2,jam,tea\n",
        "Sales in May\n\ntea,jam\nrice\njam,tea\n",
        "# Exported: today\n# Source: till\ntea,jam\nrice\njam,tea\n",
        "```csv\ntea,jam\nrice\njam,tea\n```\n",
    ] {
        create_input(text).assert_baskets("in.csv --layout baskets", &["1: jam|tea", "2: rice", "3: jam|tea"]);
    }
}

#[test]
fn first_row_with_recurring_cells_is_a_basket() {
    let directory = create_input("green tea\n\njam,green tea\n");
    directory.assert_baskets("in.csv --layout baskets", &["1: green tea", "2: green tea|jam"]);
    directory.write("in.dat", "1 2 3 \n3  4\n");
    directory.assert_baskets("in.dat", &["1: 1|2|3", "2: 3|4"]);
}

#[test]
fn other_headers_need_a_flag_and_get_a_hint() {
    let directory = create_input("id,first,second\na,tea,jam,oil\nb,rice\na,salt\n");
    directory.assert_baskets("in.csv --layout baskets --customer id", &["a: jam|oil|salt|tea", "b: rice"]);
    directory.assert_baskets("in.csv --layout baskets --header", &["1: a|jam|oil|tea", "2: b|rice", "3: a|salt"]);
    directory.run("dmdb in.csv --layout baskets").assert_stderr_contains(&["add --header"]);
}

#[test]
fn target_column_may_contain_item_lists() {
    for lists in [["tea|jam", "oil"], ["\"tea, jam\"", "oil"], ["\"['tea', 'jam']\"", "['oil']"]] {
        create_input(format!("id,cart,note\na,{},x\nb,{},y\nc,,z\n", lists[0], lists[1]))
            .assert_baskets("in.csv --layout baskets --customer id --target cart", &["a: jam|tea", "b: oil"])
            .assert_stderr_contains(&["Read 3 rows", "1 with no product"]);
    }
    create_input("id,cart\na,tea,jam\n")
        .assert_encode_error("in.csv --layout baskets --target cart", &["line 2: 3 cells"]);
}

#[test]
fn one_hot_cells_may_be_flags_or_counts() {
    for text in [
        "tea,jam,oil\n1,1,0\n0,0,0\n0,1,0\n",
        ",tea,jam,oil\n0,TRUE,yes,False\n1,no,N,\n2,NA,Y,0.0\n",
        "Basket report\n\ntea;jam;oil\n3;0,5;0\n0;0;0\n0;12;0\n",
        ",tea,jam,oil,Grand Total\na,2,1,,3\nb,,,,0\nc,,1,,1\nGrand Total,2,2,,4\n",
    ] {
        create_input(text)
            .assert_baskets("in.csv --layout onehot", &["1: jam|tea", "3: jam"])
            .assert_stderr_contains(&["1 with no product"]);
    }
    create_input("tea,jam\n1,0\n1,-1\n").assert_encode_error("in.csv --layout onehot", &["line 3: '-1' in column jam"]);
}

#[test]
fn id_column_is_not_read_as_counts() {
    let directory = create_input("TID,tea,jam\n1,1,0\n2,1,1\n3,0,1\n4,1,0\n");
    directory.assert_encode_error("in.csv --layout onehot", &["--customer 'TID'"]);
    directory.assert_baskets("in.csv --layout onehot --customer tid", &["1: tea", "2: jam|tea", "3: jam", "4: tea"]);
}

#[test]
fn amount_column_is_not_read_as_counts() {
    let directory = create_input("tea,Spent,jam\n1,2.50,0\n1,4.10,1\n0,1.60,1\n");
    directory.assert_encode_error("in.csv --layout onehot", &["column Spent", "--value 'Spent'"]);
    directory.assert_baskets("in.csv --layout onehot --value Spent", &["1: tea", "2: jam|tea", "3: jam"]);
    let create_with_column = |cell: fn(usize) -> usize| {
        create_input(String::from("tea,other\n") + &String::from_iter((0..100).map(|row| format!("1,{}\n", cell(row)))))
    };
    for cell in [|row| row, |row| row * 37 % 101, |_| 2024] {
        create_with_column(cell).assert_encode_error("in.csv --layout onehot", &["--customer 'other'"]);
    }
    create_with_column(|row| 1 + row * 7 % 40)
        .run("dmdb in.csv --layout onehot")
        .assert_stderr_contains(&["100 baskets, 2 items", "Check other, tea: read as an item"]);
}

#[test]
fn placeholder_in_a_numeric_column_is_rejected() {
    let directory = create_input("age\n20\n?\n30\n40\n");
    directory.assert_encode_error("in.csv --layout table", &["line 3: '?' in column age", "--missing"]);
    directory.assert_baskets(
        "in.csv --layout table --missing ? --bins 2",
        &["1: age=[20,30)", "3: age=[30,40]", "4: age=[30,40]"],
    );
}

#[test]
fn table_layout_makes_column_value_items_and_bins_numbers() {
    let directory = create_input("id,age,zip,kids\na,20,01,0\nb,30,02,1.0\nc,40,03,1\nd,50,04,\n");
    let baskets = [
        "a: age=[20,40)|kids=0|zip=01",
        "b: age=[20,40)|kids=1|zip=02",
        "c: age=[40,50]|kids=1|zip=03",
        "d: age=[40,50]|zip=04",
    ];
    directory.assert_baskets("in.csv --layout table --customer id --bins 2", &baskets);
    directory.assert_baskets(
        "in.csv --layout table --customer id --bins 2 --where `age > 40 AND product LIKE 'age%'`",
        &["d: age=[40,50]"],
    );
    directory.write("more.csv", "AGE,id,town\n40,e,York\n");
    directory.assert_baskets(
        "in.csv more.csv --layout table --customer id --bins 2 --where id='e'",
        &["e: age=[40,50]|town=York"],
    );
}

#[test]
fn every_layout_supports_every_option() {
    let options = "--customer id --by store --visit day --value n*price --where `product <> 'oil' AND n > 0` \
                   --lookup p.csv --label name --hierarchy aisle --min-basket 1";
    for (layout, text) in [
        ("long", "id,store,day,n,product\na,x,1,2,tea\na,x,1,2,jam\na,x,1,2,oil\nb,y,2,0,tea\na,x,3,1,tea\n"),
        ("baskets", "id,store,day,n\na,x,1,2,tea,jam,oil\nb,y,2,0,tea\na,x,3,1,tea\n"),
        ("onehot", "id,store,day,n,tea,jam,oil\na,x,1,2,1,1,1\nb,y,2,0,1,0,0\na,x,3,1,1,0,0\n"),
    ] {
        let directory = create_input(text);
        directory.write("p.csv", "product,name,aisle,price\ntea,Tea,shelf,1\njam,Jam,shelf,10\noil,Oil,top,5\n");
        directory.assert_baskets(&format!("in.csv --layout {layout} {options}"), &["a: Jam|Tea|aisle:shelf"]);
        let columns = ["SEGMENT", "VALUES", "VISIT_ITEMS", "VISIT_TIMES"];
        assert_eq!(
            directory.read_table("out.dmdb/baskets.parquet").select(&columns),
            ["x,20.0|3.0|23.0,0|1|2|1|2,1.0|1.0|1.0|3.0|3.0"]
        );
    }
}

#[test]
fn wide_layout_error_reports_the_source_line() {
    let directory = create_input("id,n\na,1,tea,jam,oil\n\nb,1\nc,x,tea,jam\n");
    directory.assert_encode_error("in.csv --layout baskets --customer id --where n>0", &["in.csv, line 5: 'x'"]);
}

#[test]
fn wrong_layout_hint_names_the_correct_layout() {
    let (long, onehot) = ("customer,product\n1,tea\n1,jam\n2,tea\n", "tea,jam,oil\n1,0,1\n0,1,1\n1,1,0\n");
    create_input(onehot).run("dmdb in.csv").assert_stderr_contains(&["--layout onehot", "3 baskets, 3 items"]);
    create_input(long).assert_encode_error("in.csv --layout onehot", &["--layout long"]);
    for text in [long, onehot] {
        create_input(text).run("dmdb in.csv --layout baskets").assert_stderr_contains(&["leave out --layout"]);
    }
    create_input("customer,product\n1,tea|jam\n2,tea\n")
        .run("dmdb in.csv")
        .assert_stderr_contains(&["--layout baskets"]);
}
