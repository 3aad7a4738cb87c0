//! The three commands, run as users run them.
mod analysis;
mod analyst_cases;
mod basket_columns;
mod compatibility;
mod corruption;
mod discovery;
mod dmdb;
mod dmdb_layouts;
mod dmdb_where;
mod docs;
mod expressions;
#[cfg(target_os = "linux")]
mod fault_injection;
mod flag_parsing;
mod inference;
mod input_directories;
mod input_encodings;
mod input_expansion;
mod input_formats;
mod input_skipped_rows;
mod input_text;
mod input_types;
mod layering;
mod limits;
#[cfg(unix)]
mod overwriting;
mod pipeline;
mod published_results;
mod recommendation;
mod report;
mod rule_constraints;
mod selection;
mod sequences;
mod sharding;
mod statistics;
mod support;
mod users;
