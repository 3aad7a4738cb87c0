//! The validated form of the options: defaults applied, expressions parsed and directories listed.

use std::path::PathBuf;

use basketry_core::{NameOrder, Result};
use basketry_storage::Step;
use encoding_rs::Encoding;
use hashbrown::HashSet;

use crate::dictionary::MissingMarkers;
use crate::expression::{ColumnExpression, Condition};
use crate::input::Input;
use crate::options::{CUSTOMER, DecimalMark, EncodeOptions, Layout, PRODUCT};
use crate::request::{ColumnRole, Parameter, ReadRequest, RequestedColumn};
use crate::source::InputSource;
use crate::validation::{parse_encoding, parse_separator, validate_options, validate_paths};

pub struct Settings<'a> {
    pub options: &'a EncodeOptions,
    /// The request for the input, without its columns.
    pub request: ReadRequest,
    pub layout: Layout,
    /// If empty, each row of a wide layout is a transaction.
    pub key_columns: Vec<String>,
    pub target: Option<ColumnExpression>,
    pub label: Option<ColumnExpression>,
    pub by: Option<ColumnExpression>,
    pub value: Option<ColumnExpression>,
    pub filter: Option<Condition>,
    pub lookup: Option<LookupSettings>,
    pub list_separator: Option<char>,
    paths: Vec<PathBuf>,
}

pub struct LookupSettings {
    /// The request for the lookup table, without its columns.
    pub request: ReadRequest,
    pub input_key: String,
    pub lookup_key: String,
}

impl<'a> Settings<'a> {
    pub fn new(input: &Input, options: &'a EncodeOptions) -> Result<Self> {
        let (mut sources, mut sheet) = (input.list_sources()?.to_vec(), options.sheet.clone());
        let is_selected =
            |source: &InputSource| source.get_member_name().is_some_and(|name| Some(name) == options.sheet.as_deref());
        if sources.iter().any(is_selected) {
            sources.retain(|source| source.get_member_name().is_none() || is_selected(source));
            sheet = None;
        }
        let is_fimi =
            sources.iter().all(InputSource::is_dat) && options.customer.is_empty() && options.target.is_none();
        let layout = options.layout.unwrap_or(if is_fimi { Layout::Baskets } else { Layout::Long });
        validate_options(options, layout)?;
        validate_paths(input.as_paths(), options)?;
        let request = ReadRequest {
            sources: sources.into(),
            layout,
            has_header: options.header,
            has_quoted_lines: options.quoted_lines,
            separator: options.separator.as_deref().map(|text| parse_separator("separator", text)).transpose()?,
            encoding: options.encoding.as_ref().map(|name| parse_encoding("encoding", name)).transpose()?,
            sheet,
            missing: MissingMarkers::new(&options.missing),
            ..ReadRequest::default()
        };
        let list_separator = options.list_separator.as_deref().map(|text| parse_separator("list-separator", text));
        let has_default_key = layout == Layout::Long && options.customer.is_empty();
        Ok(Self {
            options,
            layout,
            key_columns: if has_default_key { vec![CUSTOMER.into()] } else { options.customer.clone() },
            target: options.target.as_deref().map(ColumnExpression::parse_text),
            label: options.label.as_deref().map(ColumnExpression::parse_text),
            by: options.by.as_deref().map(ColumnExpression::parse_text),
            value: options.value.as_deref().map(ColumnExpression::parse_number),
            filter: options.filter.as_deref().map(Condition::parse).transpose()?,
            lookup: LookupSettings::new(options, &request)?,
            request,
            list_separator: list_separator.transpose()?.map(char::from),
            paths: input.as_paths().to_vec(),
        })
    }

    /// Returns every column that a parameter names, with the first parameter that needs it.
    pub fn list_requested_columns(&self) -> Vec<RequestedColumn> {
        fn request_all(parameter: Parameter, names: impl IntoIterator<Item: AsRef<str>>) -> Vec<RequestedColumn> {
            names.into_iter().map(|name| RequestedColumn::new(name.as_ref(), parameter)).collect()
        }
        let basket_columns = self.options.basket_columns.iter().flatten().filter(|name| !name.is_empty());
        let by_parameter = [
            request_all(Parameter::Customer, &self.key_columns),
            request_expression(Parameter::Target, &self.target),
            request_all(Parameter::Target, self.target.is_none().then_some(PRODUCT)),
            request_all(Parameter::On, self.lookup.iter().map(|lookup| &lookup.input_key)),
            request_expression(Parameter::Label, &self.label),
            request_all(Parameter::Hierarchy, &self.options.hierarchy),
            request_expression(Parameter::By, &self.by),
            request_all(Parameter::Visit, &self.options.visit),
            request_all(Parameter::User, &self.options.user),
            request_expression(Parameter::Value, &self.value),
            request_all(Parameter::Where, self.filter.iter().flat_map(Condition::list_columns)),
            request_all(Parameter::Quantity, &self.options.quantity),
            request_all(Parameter::BasketColumns, basket_columns),
            request_all(Parameter::Ignore, &self.options.ignore),
        ];
        let mut unconditional_names = HashSet::new();
        let mut columns = by_parameter.concat();
        columns.retain(|column| {
            let is_new = !unconditional_names.contains(&column.name);
            unconditional_names.extend((column.role == ColumnRole::Plain).then(|| column.name.clone()));
            is_new
        });
        columns
    }

    /// Returns the footer's record of the settings. It has file names without directories, since outputs are shared.
    pub fn to_step(&self) -> Step {
        let (options, lookup) = (self.options, self.lookup.as_ref());
        let get_name = |path: &PathBuf| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        let lookup_encoding = lookup.filter(|_| options.lookup_encoding.is_some()).and_then(|it| it.request.encoding);
        Step::new(basketry_storage::Command::Dmdb)
            .with_setting("files", Vec::from_iter(self.paths.iter().map(get_name)))
            .with_setting("customer", self.key_columns.clone())
            .with_setting("target", options.target_text())
            .with_setting("layout", self.layout.to_string())
            .with_setting("header", options.header == Some(true))
            .with_setting("no-header", options.header == Some(false))
            .with_setting("quoted-lines", options.quoted_lines)
            .with_setting("fill-down", options.fills_keys_down)
            .with_setting("list-separator", options.list_separator.clone())
            .with_setting("ignore", options.ignore.clone())
            .with_setting("quantity", options.quantity.clone())
            .with_setting("separator", self.request.separator.map(|separator| char::from(separator).to_string()))
            .with_setting("encoding", self.request.encoding.map(Encoding::name))
            .with_setting("sheet", options.sheet.clone())
            .with_setting("missing", options.missing.clone())
            .with_setting(
                "decimal",
                options.decimal.map(|mark| if mark == DecimalMark::Point { "point" } else { "comma" }),
            )
            .with_setting("date-format", options.date_format.clone())
            .with_setting("basket-columns", options.basket_columns.clone())
            .with_setting("where", options.filter.clone())
            .with_setting("min-basket", options.min_basket)
            .with_setting("max-basket", options.max_basket)
            .with_setting("holdout", options.holdout.map(|percent| percent.to_string()))
            .with_setting("holdout-after", options.holdout_after.clone())
            .with_setting("seed", options.holdout.map(|_| options.seed.unwrap_or_default()))
            .with_setting("label", options.label.clone())
            .with_setting("lookup", options.lookup.as_ref().map(get_name))
            .with_setting("on", lookup.map(|lookup| format!("{}={}", lookup.input_key, lookup.lookup_key)))
            .with_setting("lookup-sheet", options.lookup_sheet.clone())
            .with_setting("lookup-encoding", lookup_encoding.map(Encoding::name))
            .with_setting("exact", options.exact)
            .with_setting("order", if options.order == NameOrder::Asc { "asc" } else { "desc" })
            .with_setting("hierarchy", options.hierarchy.clone())
            .with_setting("by", options.by.clone())
            .with_setting("value", options.value.clone())
            .with_setting("visit", options.visit.clone())
            .with_setting("user", options.user.clone())
    }
}

impl LookupSettings {
    fn new(options: &EncodeOptions, input_request: &ReadRequest) -> Result<Option<Self>> {
        let Some(path) = &options.lookup else { return Ok(None) };
        let default_key = if input_request.layout == Layout::Long { options.target_text() } else { PRODUCT };
        let keys = options.on.as_deref().unwrap_or(default_key);
        let (input_key, lookup_key) = keys.split_once('=').unwrap_or((keys, keys));
        let encoding = options.lookup_encoding.as_ref().map(|name| parse_encoding("lookup-encoding", name));
        let request = ReadRequest {
            encoding: encoding.transpose()?.or(input_request.encoding),
            sources: InputSource::list(std::slice::from_ref(path))?.into(),
            sheet: options.lookup_sheet.clone(),
            is_lookup: true,
            missing: input_request.missing.clone(),
            ..ReadRequest::default()
        };
        Ok(Some(Self { request, input_key: input_key.trim().into(), lookup_key: lookup_key.trim().into() }))
    }
}

fn request_expression(parameter: Parameter, expression: &Option<ColumnExpression>) -> Vec<RequestedColumn> {
    let Some(expression) = expression else { return Vec::new() };
    let column = RequestedColumn::new(expression.as_str(), parameter);
    let Some(operands) = expression.list_columns() else {
        return vec![RequestedColumn { syntax_error: expression.syntax_error().map(Into::into), ..column }];
    };
    let role = ColumnRole::Operand(column.name.clone());
    let to_operand = |name| RequestedColumn { role: role.clone(), ..RequestedColumn::new(name, parameter) };
    let full_text = RequestedColumn { is_required: false, role: ColumnRole::ExpressionText, ..column };
    [full_text].into_iter().chain(operands.into_iter().map(to_operand)).collect()
}
