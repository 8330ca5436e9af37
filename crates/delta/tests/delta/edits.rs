//! Tables of edits.

use osmtide_delta::{Delta, Table};
use osmtide_edits::Choice;
use osmtide_fixtures::Town;
use osmtide_history::Period;
use osmtide_model::ErrorKind;

use crate::inputs::{andorra_cut_at, save_edits, save_period, time};
use crate::support::{TOWN, python, sync, table};

#[test]
fn edits_are_appended_and_their_small_files_joined() {
    let mut town = Town::new(TOWN);
    let edits = table(town.path("t"), Table::Edits);
    for version in 2..21 {
        town.edit(&format!("n3 v{version} Tseats={version} x1 y1"));
        sync(&edits).succeeds();
    }
    let program = r#"
table = DeltaTable("t")
print(sorted(table.to_pyarrow_table()["version"].to_pylist()) == list(range(2, 21)), len(table.file_uris()))
print("valid_to" in table.schema().to_arrow().names)"#;
    assert_eq!(python(&edits, program), "True 4\nFalse");
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_store_carries_on_from_a_history_with_no_edit_twice_or_missing() {
    let folder = andorra_cut_at(&["2016-06-01", "2016-09-01", "2030-01-01"]);
    let history = folder.path("h.osh.pbf");
    save_edits(&history, &Choice::default(), &folder.path("all.parquet"));
    let program = r#"
columns = ["type", "id", "version", "action", "valid_from", "user", "length_m"]
assert rows(DeltaTable("t").to_pyarrow_table(columns=columns)) == rows(parquet.read_table("all.parquet", columns=columns))"#;
    let from_history_until = |end, name: &str| {
        let file = folder.path(&format!("{name}.osh.pbf"));
        save_period(&history, Period::Range(time("2000-01-01"), time(end)), &file);
        Delta { history: Some(file), ..table(folder.path(name), Table::Edits) }
    };
    let july = from_history_until("2016-07-15", "t");
    sync(&july).succeeds();
    python(&july, program);

    let march = from_history_until("2016-03-01", "u");
    sync(&march).fails(ErrorKind::Position).says("leaves a gap");
}
