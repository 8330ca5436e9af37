//! What a database or a role may lack, and the statements that mend it.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_postgis::Srid;
use osmtide_testkit::Called;

use crate::database::Db;
use crate::samples::TOWN;

/// Runs each statement that a failure asks for, until there is no failure.
fn obey<T>(db: &Db, work: impl Fn() -> Called<T>) -> Vec<String> {
    let mut statements = Vec::new();
    loop {
        let Called { result, warnings } = work();
        assert!(!format!("{:?}{warnings}", result.as_ref().err()).contains("s3cr3t"));
        let Err(error) = result else { break };
        assert!(matches!(error.kind(), ErrorKind::Database | ErrorKind::Authentication), "{error:?}");
        let hint = error.hint().unwrap_or_default();
        let (_, statement) = hint.split_once("run: ").unwrap_or_else(|| panic!("{error:?}"));
        let statement = statement.replace(&db.name, "X");
        assert!(!statements.contains(&statement), "{statement} did not help");
        db.sql(&statement.replace("\"X", &format!("\"{}", db.name)));
        statements.push(statement);
    }
    work().succeeds();
    statements
}

#[test]
fn a_missing_extension_or_privilege_gets_the_statement_that_mends_it() {
    let mut town = Town::new(TOWN);
    let db = Db::new();
    let name = &db.name;
    db.sql(&format!(
        "DROP EXTENSION postgis; ALTER DATABASE {name} OWNER TO postgres; REVOKE ALL ON DATABASE {name} FROM PUBLIC"
    ));
    let expected = [
        r#"GRANT CONNECT ON DATABASE "X" TO "X";"#,
        "CREATE EXTENSION postgis;",
        r#"GRANT CREATE ON DATABASE "X" TO "X";"#,
    ];
    assert_eq!(obey(&db, || db.tables(&town).sync()), expected);
    db.sql("CREATE SCHEMA theirs");
    let theirs = db.tables(&town).schema("theirs");
    assert_eq!(obey(&db, || theirs.sync()), [r#"GRANT USAGE, CREATE ON SCHEMA "theirs" TO "X";"#]);
    db.sql(&format!("REASSIGN OWNED BY {name} TO postgres"));
    assert!(obey(&db, || db.tables(&town).verify()).concat().contains("GRANT SELECT ON ALL TABLES"));
    db.tables(&town).assert_equal();
    town.edit("n2 v2 x2 y0");
    assert!(obey(&db, || db.tables(&town).sync()).concat().contains("INSERT, DELETE"));
    assert!(obey(&db, || db.tables(&town).srid(Srid::Mercator).rebuild()).concat().contains("OWNER TO"));
    let sync_into = |ending: &str| db.tables(&town).address(db.url() + ending).sync();
    sync_into("_none").fails(ErrorKind::Database).says(format!("CREATE DATABASE \"{name}_none\""));
    db.sql(&format!("CREATE DATABASE {name}_latin ENCODING LATIN1 TEMPLATE template0"));
    sync_into("_latin").fails(ErrorKind::Database).says("ENCODING 'UTF8'");
}

#[test]
fn postgis_may_be_in_a_schema_off_the_search_path() {
    let town = Town::new(TOWN);
    let db = Db::new();
    db.sql("DROP EXTENSION postgis; CREATE SCHEMA \"G.is\"; CREATE EXTENSION postgis SCHEMA \"G.is\"");
    assert_eq!(obey(&db, || db.tables(&town).sync()), [r#"GRANT USAGE ON SCHEMA "G.is" TO "X";"#]);
    db.tables(&town).assert_equal();
}
