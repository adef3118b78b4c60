//! A table as the files that users keep.

use serde_json::Value;

use super::{Row, Table};

const VERSION: u32 = 1;

impl Table {
    pub(super) fn header(&self) -> Vec<&str> {
        let varied = self.dimensions.iter().flat_map(|dimension| &dimension.columns).map(String::as_str);
        let last = ["outputs", "reason", "warnings", "notes", "version"];
        varied.chain(["status"]).chain(self.figures.iter().map(String::as_str)).chain(last).collect()
    }

    fn cells(&self, row: &Row) -> impl Iterator<Item = Value> {
        let varied = self.dimensions.iter().zip(&row.at).flat_map(|(dimension, &step)| dimension.steps[step].clone());
        let [reason, warnings, notes] = [&row.reason, &row.warnings, &row.notes].map(|text| text.clone().into());
        let last = [
            row.membership.as_ref().map(|membership| membership.group).into(),
            reason,
            warnings,
            notes,
            VERSION.into(),
        ];
        varied
            .chain([row.status.cell()])
            .chain(self.figures.iter().map(|field| self.figure(row, field).clone()))
            .chain(last)
    }

    /// A header and a line for each row. Text that a spreadsheet would take for a formula gets an apostrophe in front.
    pub fn csv(&self) -> String {
        let header: Vec<Value> = self.header().into_iter().map(Value::from).collect();
        let mut writer = csv::Writer::from_writer(Vec::new());
        for cells in [header].into_iter().chain(self.rows.iter().map(|row| self.cells(row).collect())) {
            writer.write_record(cells.iter().map(csv_cell)).expect("rows are as long as the header");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("memory takes every write")).into()
    }

    /// A JSON object on a line for each row, with the same columns.
    pub fn json_lines(&self) -> String {
        let header: Vec<Value> = self.header().into_iter().map(Value::from).collect();
        let line = |row| {
            let members = header.iter().zip(self.cells(row)).map(|(name, cell)| format!("{name}:{cell}"));
            format!("{{{}}}\n", members.collect::<Vec<_>>().join(","))
        };
        self.rows.iter().map(line).collect()
    }
}

/// A cell's text, with no quotes.
pub fn plain(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// An apostrophe keeps a spreadsheet from taking text for a formula.
fn csv_cell(cell: &Value) -> String {
    match cell {
        Value::String(text)
            if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
        {
            format!("'{text}")
        }
        other => plain(other),
    }
}
