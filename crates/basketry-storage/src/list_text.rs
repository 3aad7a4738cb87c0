//! Splits a list that is serialized as text: `tea|jam`, `tea, jam`, or the `['tea', 'jam']` of Python and JSON.

use std::borrow::Cow;

pub fn split_list(text: &str, separator: char) -> Vec<Cow<'_, str>> {
    let strip_brackets = |(open, close): (&str, &str)| text.strip_prefix(open)?.strip_suffix(close);
    let is_list = |contents: &&str| {
        contents.is_empty()
            || contents.starts_with(['\'', '"'])
            || contents.starts_with("np.")
            || !contents.contains('(')
    };
    let brackets = [("[", "]"), ("{", "}"), ("frozenset({", "})"), ("c(", ")"), ("(", ")")];
    let Some(list) = brackets.into_iter().find_map(strip_brackets).filter(|list| !text.ends_with(')') || is_list(list))
    else {
        return text.split(separator).map(Cow::from).collect();
    };
    let elements: Vec<String> = serde_json::from_str(text).unwrap_or_else(|_| parse_quoted_elements(list));
    elements.into_iter().map(Cow::from).collect()
}

/// Parses comma-separated elements, bare or in either kind of quotes. NumPy omits the commas.
fn parse_quoted_elements(list: &str) -> Vec<String> {
    let (mut elements, mut rest) = (Vec::new(), list);
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        // NumPy writes its scalars as `np.str_('tea')` and `np.int64(7)`.
        if let Some((scalar, after)) = rest.strip_prefix("np.").and_then(|it| it.split_once('(')).and_then(|(_, it)| {
            let end = it.find("), np.").or(it.rfind(')'))?;
            Some((&it[..end], &it[end + 1..]))
        }) {
            elements.extend(parse_quoted_elements(scalar));
            rest = after;
            continue;
        }
        let mut chars = rest.chars();
        match chars.next() {
            None => return elements,
            Some(quote @ ('\'' | '"')) => {
                let mut element = String::new();
                while let Some(char) = chars.next().filter(|&char| char != quote) {
                    element.extend(if char == '\\' { chars.next() } else { Some(char) });
                }
                elements.push(element);
                rest = chars.as_str();
            }
            Some(_) => {
                let (element, after) = rest.split_once(',').unwrap_or((rest, ""));
                elements.extend((!matches!(element.trim(), "None" | "null" | "nan")).then(|| element.to_owned()));
                rest = after;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_python_r_json_and_postgres_lists() {
        assert_eq!(split_list(r#"['a, b', "it's", 'c\'d', None]"#, ','), ["a, b", "it's", "c'd"]);
        assert_eq!(split_list(r#"["caf\u00e9","7\""]"#, ','), ["café", "7\""]);
        for text in ["('a', 'b')", "frozenset({'a', 'b'})", r#"c("a", "b")"#] {
            assert_eq!(split_list(text, ','), ["a", "b"]);
        }
        assert_eq!(split_list("(new) tea|jam (large)", '|'), ["(new) tea", "jam (large)"]);
        assert_eq!(split_list("[1, 2]", ','), ["1", "2"]);
        assert_eq!(split_list("['a' 'b']", ','), ["a", "b"]);
        assert_eq!(split_list(r#"{tea,"green tea"}"#, ','), ["tea", "green tea"]);
        assert_eq!(split_list("frozenset({np.str_('a (b)'), np.int64(7)})", ','), ["a (b)", "7"]);
    }
}
