//! The pages that are made from the argument parser and from the tables' columns. A test that finds its
//! page out of date writes it anew, and fails so that the page gets committed.

use std::fs;

use clap::ValueEnum;
use skewline_model::Selection;
use skewline_query::table::Type;
use skewline_query::views::View;

use super::project;
use crate::support::Lab;

fn assert_current(name: &str, page: &str) {
    let path = project().join("docs/reference").join(name);
    if fs::read_to_string(&path).ok().as_deref() != Some(page) {
        fs::write(&path, page).unwrap();
        panic!("{name} was out of date; read the new one and commit it");
    }
}

#[test]
fn the_page_of_commands_is_the_parsers_help() {
    let lab = Lab::new();
    let help = lab.stdout("skewline --help");
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|it| !it.is_empty());
    let mut page = "# Commands\n\nThis page is made from `skewline COMMAND --help`.\n".to_owned();
    for command in
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&it| it != "help")
    {
        let help = lab.stdout(&format!("skewline {command} --help"));
        let lines = Vec::from_iter(help.lines().map(str::trim_end));
        page += &format!("\n## {command}\n\n```\n{}\n```\n", lines.join("\n"));
    }
    assert_current("commands.md", &page);
}

#[test]
fn the_page_of_fields_has_the_columns_of_each_view() {
    let lab = Lab::new();
    lab.stdout(&format!("cp -r {}/tests/stored/1/finished run", env!("CARGO_MANIFEST_DIR")));
    let run = skewline_query::open(&lab.path("run")).unwrap();
    let mut page = "# Fields\n\nThese are the fields of each view's rows, in JSON, CSV and Parquet alike. This page is made from the\n\
        tables themselves. [Reports](reports.md) and the page of each source say what the fields mean."
        .to_owned()
        + "\n";
    for &view in View::value_variants() {
        let (about, profile) =
            (view.to_possible_value().unwrap(), view.profile(&run, &Selection::default()));
        let table = view.table(&profile);
        page += &format!(
            "\n## {}\n\n{}.\n\n| Field | Type |\n| --- | --- |\n",
            about.get_name(),
            about.get_help().unwrap()
        );
        for (name, kind) in table.columns {
            let kind = match kind {
                Type::Whole => "Whole number",
                Type::Real => "Number",
                Type::Flag => "True or false",
                Type::Text => "Text",
                Type::Nested => "List or object",
            };
            page += &format!("| `{name}` | {kind} |\n");
        }
        let beside = Vec::from_iter(table.extra.iter().map(|it| format!("`{}`", it.0)));
        if !beside.is_empty() {
            page += &format!("\nBeside `rows` and `gaps`, the JSON has {}.\n", beside.join(", "));
        }
    }
    assert_current("fields.md", &page);
}
