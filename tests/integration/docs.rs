//! The manual's examples, links and command reference match the commands.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{TestDirectory, get_dataset_path};

const BINARIES: [&str; 3] = ["dmdb", "assoc", "rulegen"];

/// Blocks that build or install are run by `.ci/run` and `tests/python/test_install.py`.
const INSTALLERS: [&str; 5] = ["cargo ", "just ", "pip ", "maturin ", "git "];

/// The public files that a guide may name.
const PUBLIC_FILES: [&str; 7] = [
    "retail/online_retail.csv.gz",
    "retail/journey_transactions.parquet",
    "retail/journey_products.parquet",
    "ratings/ratings.csv",
    "ratings/movies.csv",
    "sas/assocs.csv",
    "sas/bank.csv",
];

fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

/// Returns the path and text of the README and of each page of the manual.
fn read_pages() -> Vec<(PathBuf, String)> {
    let files =
        [".", "docs"].into_iter().flat_map(|directory_path| fs::read_dir(get_project_path(directory_path)).unwrap());
    let paths = files.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("md".as_ref()));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn extract_blocks<'a>(page: &'a str, language: &str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Concatenates the `sh` blocks of `page`.
fn extract_script(page: &str) -> String {
    let blocks = extract_blocks(page, "sh");
    let is_installer = |line: &str| INSTALLERS.iter().any(|program| line.trim_start().starts_with(program));
    blocks.filter(|block| !block.lines().any(is_installer)).collect()
}

/// Runs each page's script in its own directory, where `sales.csv` is the sample data.
/// It must print every line of the page's `output` blocks.
fn run_pages(with_public_data: bool) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_dmdb")).parent().unwrap().to_owned();
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut script_count = 0;
    for (page, text) in read_pages() {
        let script = extract_script(&text);
        let public = Vec::from_iter(PUBLIC_FILES.into_iter().filter(|file| script.contains(get_file_name(file))));
        if script.is_empty() || public.is_empty() == with_public_data {
            continue;
        }

        let directory = TestDirectory::new();
        fs::create_dir(directory.path("data")).unwrap();
        let samples = ["data/groceries.csv", "data/actions.csv"].map(|file| (get_project_path(file), file));
        let public = public.into_iter().map(|file| (get_dataset_path(file).into(), get_file_name(file)));
        for (file, name) in public.chain(samples).chain([(get_project_path("data/groceries.csv"), "sales.csv")]) {
            fs::copy(file, directory.path(name)).unwrap();
        }

        let mut bash = Command::new("bash");
        bash.args(["-euxo", "pipefail", "-c", &script]).current_dir(directory.path("."));
        let output = bash.env("PATH", &path).env("HOME", directory.path(".")).output().unwrap();
        assert!(output.status.success(), "{}:\n{}", page.display(), String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        for line in extract_blocks(&text, "output").flat_map(str::lines) {
            assert!(
                printed.lines().any(|other| other.trim_end() == line),
                "{}: {line:?} is not in\n{printed}",
                page.display()
            );
        }
        script_count += 1;
    }
    assert!(script_count > 0, "no page has an example with with_public_data={with_public_data}");
}

#[test]
fn examples_on_the_sample_data_run() {
    run_pages(false);
}

#[test]
#[cfg_attr(not(datasets), ignore = "needs BASKETRY_DATASETS")]
fn examples_on_public_data_run() {
    run_pages(true);
}

/// Returns the anchor that GitHub gives each heading of the Markdown file `page`.
fn read_anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let lines_outside_code = text.split("```").step_by(2).flat_map(str::lines);
    let headings =
        lines_outside_code.filter_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let is_removed = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").replace(is_removed, "")).collect()
}

#[test]
fn links_resolve_to_files_and_headings() {
    for (page, text) in read_pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to the missing file {link}", page.display());
            let has_anchor = anchor.is_empty() || read_anchors(&target).iter().any(|heading| heading == anchor);
            assert!(has_anchor, "{} links to the missing heading {link}", page.display());
        }
    }
}

/// Returns the help of `command`, then that of each subcommand.
fn collect_help(directory: &TestDirectory, command: &str) -> Vec<(String, String)> {
    let help = directory.run(&format!("{command} --help")).stdout;
    let command_lines =
        help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = command_lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let subcommands = names.filter(|name| !["", "help"].contains(name));
    let subcommand_help = subcommands.flat_map(|name| collect_help(directory, &format!("{command} {name}")));
    [(command.to_owned(), help.clone())].into_iter().chain(subcommand_help).collect()
}

#[test]
fn reference_matches_help() {
    let directory = TestDirectory::new();
    let helps = BINARIES.map(|binary| collect_help(&directory, binary)).concat();
    let mut reference =
        "# Command reference\n\nEach command's `--help`. `just reference` writes this page.\n\n".to_owned();
    for (command, _) in &helps {
        writeln!(reference, "- [`{command}`](#{})", command.replace(' ', "-")).unwrap();
    }
    for (command, help) in &helps {
        assert!(help.contains("Example"), "the help of {command} has no example");
        let lines = Vec::from_iter(help.lines().map(str::trim_end));
        write!(reference, "\n## {command}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
    }

    let page = get_project_path("docs/reference.md");
    if env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(&page, &reference).unwrap();
    }
    assert!(fs::read_to_string(page).unwrap() == reference, "docs/reference.md is out of date: run `just reference`");
}

#[test]
fn each_binary_has_a_version_and_completions() {
    let directory = TestDirectory::new();
    for binary in BINARIES {
        let version = directory.run(&format!("{binary} --version")).stdout;
        assert_eq!(version.trim(), format!("{binary} {}", env!("CARGO_PKG_VERSION")));
        for shell in ["bash", "zsh", "fish", "powershell"] {
            let script = directory.run(&format!("{binary} --completions {shell}")).stdout;
            assert!(script.contains(binary) && script.contains("threads"), "{binary} in {shell}");
        }
    }
}
