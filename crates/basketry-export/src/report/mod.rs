//! A self-contained HTML page with its data, styles and scripts.

mod data;
mod heading;

use std::io::Read;
use std::path::Path;

pub use data::Report;

const PAGE: &str = include_str!("page.html");
const STYLES: &str = concat!(
    include_str!("theme.css"),
    include_str!("layout.css"),
    include_str!("table.css"),
    include_str!("print.css")
);

/// Each module comes after those that it imports.
const MODULES: [&str; 17] = [
    include_str!("scripts/dom.js"),
    include_str!("scripts/format.js"),
    include_str!("scripts/glossary.js"),
    include_str!("scripts/data.js"),
    include_str!("scripts/state.js"),
    include_str!("scripts/search.js"),
    include_str!("scripts/filters.js"),
    include_str!("scripts/cards.js"),
    include_str!("scripts/findings.js"),
    include_str!("scripts/item.js"),
    include_str!("scripts/table.js"),
    include_str!("scripts/csv.js"),
    include_str!("scripts/axis.js"),
    include_str!("scripts/scatter.js"),
    include_str!("scripts/placement.js"),
    include_str!("scripts/network.js"),
    include_str!("scripts/main.js"),
];

impl Report {
    pub fn render(self) -> String {
        let (head, rest) = PAGE.split_once("<!-- style -->").expect("the page has a marker for styles");
        let (body, end) = rest.split_once("<!-- scripts -->").expect("the page has a marker for scripts");
        // Without a `<`, no name can end the script element or open a comment in it.
        let data = self.into_json().replace('<', r"\u003c");
        // The modules are concatenated into one script.
        let script = MODULES
            .map(|module| {
                module.rsplit_once(".js\";").map_or(module, |(_imports, code)| code).replace("\nexport ", "\n")
            })
            .concat();
        format!(
            "{head}<style>{STYLES}</style>{body}<script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script>(() => {{\"use strict\";{script}}})();</script>{end}"
        )
    }
}

/// Returns true if the file starts as a report does.
pub fn is_report(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = std::fs::File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head)).is_ok();
    is_read && String::from_utf8_lossy(&head).contains("<title>Basketry report</title>")
}
