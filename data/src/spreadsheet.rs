//! CSV output that is safe against formula injection.

use std::borrow::Cow;

fn is_formula(cell: &str) -> bool {
    cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// Prefixes `cell` with an apostrophe if a spreadsheet would evaluate it as a formula.
pub fn escape_formula(cell: &str) -> Cow<'_, str> {
    if is_formula(cell) { format!("'{cell}").into() } else { cell.into() }
}

/// Undoes [`escape_formula`].
pub fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

/// Serializes `rows` with `delimiter`, escaping formulas.
pub fn to_csv<Row: IntoIterator<Item: AsRef<str>>>(delimiter: u8, rows: impl IntoIterator<Item = Row>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
    for row in rows {
        let cells = row.into_iter().map(|cell| escape_formula(cell.as_ref()).into_owned());
        writer.write_record(cells).expect("writing to a Vec cannot fail");
    }
    writer.into_inner().expect("writing to a Vec cannot fail")
}
