//! The JSON of `skewline report`. Paths are written `outer/inner`.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

/// The gaps that chance decides: where samples fall, and how often.
pub const BY_CHANCE: [&str; 4] =
    ["partial-stacks", "guessed-stacks", "unsampled-time", "reduced-rate"];

#[derive(PartialEq)]
pub struct Row(pub Value);

#[derive(Debug, PartialEq)]
pub struct Report {
    pub rows: Vec<Row>,
    pub gaps: Vec<Row>,
}

impl fmt::Debug for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.0)
    }
}

/// Unlike a [`Value`], a row does not pass off a missing field as `null`.
impl std::ops::Index<&str> for Row {
    type Output = Value;
    #[track_caller]
    fn index(&self, field: &str) -> &Value {
        self.0.get(field).unwrap_or_else(|| panic!("no {field} in {self:?}"))
    }
}

impl Row {
    #[track_caller]
    pub fn number(&self, field: &str) -> u64 {
        self[field].as_u64().unwrap_or_else(|| panic!("{field} is no number in {self:?}"))
    }

    #[track_caller]
    pub fn text(&self, field: &str) -> &str {
        self[field].as_str().unwrap_or_else(|| panic!("{field} is no text in {self:?}"))
    }

    pub fn names(&self, field: &str) -> Vec<&str> {
        self[field].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
    }

    /// The path of a row of the tree, or else the name.
    pub fn key(&self) -> String {
        match self.0.get("path") {
            Some(_) => self.names("path").join("/"),
            None => self.text("name").to_owned(),
        }
    }
}

impl Report {
    pub fn parse(json: &str) -> Report {
        let mut report: Value = serde_json::from_str(json).unwrap();
        let [rows, gaps] = ["rows", "gaps"]
            .map(|list| report[list].as_array_mut().expect(list).drain(..).map(Row).collect());
        Report { rows, gaps }
    }

    /// The one row that `is_wanted`.
    #[track_caller]
    pub fn only(&self, is_wanted: impl Fn(&Row) -> bool) -> &Row {
        match self.rows.iter().filter(|row| is_wanted(row)).collect::<Vec<_>>()[..] {
            [row] => row,
            ref rows => panic!("{} rows match in {self:#?}", rows.len()),
        }
    }

    /// The one row with this path or name.
    #[track_caller]
    pub fn row(&self, key: &str) -> &Row {
        self.only(|row| row.key() == key)
    }

    /// For tests of what was sent, and not of where.
    pub fn without_sites(mut self) -> Report {
        self.rows
            .iter_mut()
            .for_each(|row| _ = row.0.as_object_mut().unwrap().shift_remove("sites"));
        self
    }

    pub fn column(&self, field: &str) -> Value {
        self.rows.iter().map(|row| row[field].clone()).collect()
    }

    pub fn sum(&self, field: &str) -> u64 {
        self.rows.iter().filter_map(|row| row[field].as_u64()).sum()
    }

    /// The number of calls on each path, or of each function, that has any. Whether a call of
    /// threads, or one at a futex or semaphore, blocks is chance, so those are left out.
    pub fn calls(&self) -> BTreeMap<String, u64> {
        let mut calls = BTreeMap::new();
        for row in self.rows.iter().filter(|row| {
            row["calls"].as_u64().is_some_and(|calls| calls > 0)
                && !["pthread_", "thrd_", "futex ", "sem_"]
                    .iter()
                    .any(|it| row.text("name").starts_with(it))
        }) {
            *calls.entry(row.key()).or_default() += row.number("calls");
        }
        calls
    }

    /// These are all the calls there are.
    #[track_caller]
    pub fn assert_calls(&self, expected: &[(&str, u64)]) -> &Report {
        let expected = expected.iter().map(|&(key, calls)| (key.to_owned(), calls)).collect();
        assert_eq!(self.calls(), expected, "{:#?}", self.gaps);
        self
    }

    /// Nothing is missing but what chance decides.
    #[track_caller]
    pub fn assert_complete(&self) -> &Report {
        assert!(
            self.gaps.iter().all(|gap| BY_CHANCE.contains(&gap.text("kind"))),
            "{:#?}",
            self.gaps
        );
        self
    }

    /// The messages of the gaps of this kind, of which there must be one.
    #[track_caller]
    pub fn gap(&self, kind: &str) -> String {
        let gaps = self.gaps.iter().filter(|gap| gap["kind"] == kind && gap.number("count") > 0);
        let messages: Vec<_> = gaps.map(|gap| gap.text("message")).collect();
        assert!(!messages.is_empty(), "no {kind} in {:#?}", self.gaps);
        messages.join("\n")
    }
}
