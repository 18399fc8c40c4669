//! Converts the table of a folder that an earlier release wrote.
//!
//! That release kept its table in dynoxide 3.2, an emulator of DynamoDB. Each row of the SQL table `equitri` holds one
//! item, as DynamoDB's JSON. Its other SQL tables hold only indexes and dynoxide's own settings.
//!
//! The rows are copied to a new file, which takes the old one's name once it is whole and on the disk. Until then the
//! old file has everything, so a conversion that is cut short is simply begun again.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use equitri_table::sqlite::Sqlite;
use equitri_table::{Index, Key, Position, Row};
use rusqlite::Connection;
use serde_json::{Map, Value};

/// dynoxide refuses a file whose schema is later than its own. Without this, the earlier release would add an empty
/// table beside ours, and make every work order again.
const KEEP_EARLIER_RELEASE_OUT: &str = "
    CREATE TABLE _config (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    INSERT INTO _config VALUES ('schema_version', '1000000');";

/// Call it before each [`Sqlite::open`], while holding the folder's lock. `true` if there was a table to convert.
///
/// Where there is no table yet it makes an empty one, so that the earlier release refuses a new folder too.
pub fn convert(table_file: &Path) -> anyhow::Result<bool> {
    let old = Connection::open(table_file)?;
    let number = |sql| old.query_row(sql, [], |found| found.get::<_, i64>(0));
    if number("PRAGMA user_version")? != 0 {
        return Ok(false);
    }
    let has_table = number("SELECT count(*) FROM sqlite_schema WHERE name = 'equitri'")? > 0;
    if has_table {
        tracing::info!("converting the table of an earlier release, which cannot open it afterwards");
    } else {
        let others = "SELECT count(*) FROM sqlite_schema WHERE tbl_name NOT GLOB '_*' AND tbl_name NOT GLOB 'sqlite_*'";
        ensure!(number(others)? == 0, "{} holds a database of another kind", table_file.display());
    }

    // This moves the log into the old file and removes it. SQLite would otherwise apply it to the new file.
    let mode: rusqlite::Result<String> = old.query_row("PRAGMA journal_mode = DELETE", [], |found| found.get(0));
    ensure!(mode.context("the table cannot be converted on a full disk, or during a backup")? == "delete");

    let new_file = table_file.with_extension("converting");
    remove_if_there(&new_file)?;
    if let Err(error) = copy(has_table.then_some(&old), &new_file) {
        remove_if_there(&new_file)?;
        return Err(error.context("the table was not converted and is unchanged: it needs free room of its own size"));
    }
    drop(old);
    replace(table_file, &new_file)?;
    Ok(has_table)
}

fn copy(old: Option<&Connection>, new_file: &Path) -> anyhow::Result<()> {
    if let Some(old) = old {
        let mut query = old.prepare("SELECT item_json, pk, sk FROM equitri ORDER BY pk, sk")?;
        let rows = query.query_and_then([], |found| {
            let text = |column| found.get::<_, String>(column).unwrap_or_default();
            row_from(&text(0)).with_context(|| format!("the item {} {} cannot be read", text(1), text(2)))
        })?;
        Sqlite::fill_file(new_file, rows)?;
    } else {
        Sqlite::fill_file::<anyhow::Error>(new_file, std::iter::empty())?;
    }
    Connection::open(new_file)?.execute_batch(&format!("PRAGMA journal_mode = OFF; {KEEP_EARLIER_RELEASE_OUT}"))?;
    Ok(File::open(new_file)?.sync_all()?)
}

fn replace(table_file: &Path, new_file: &Path) -> anyhow::Result<()> {
    let old = fs::metadata(table_file)?;
    fs::set_permissions(new_file, old.permissions())?;
    // If root converts it, the service must still be able to write to it. Nobody else can give a file away.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        chown(new_file, Some(old.uid()), Some(old.gid())).ok();
    }
    // The first flush is for the removal of the old log, which must not come back after a power cut.
    let folder = File::open(std::path::absolute(table_file)?.with_file_name("."))?;
    folder.sync_all()?;
    fs::rename(new_file, table_file)?;
    Ok(folder.sync_all()?)
}

fn remove_if_there(file: &Path) -> std::io::Result<()> {
    fs::remove_file(file).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Refuses an item that has more than a row can hold, since the rest would be lost in silence.
fn row_from(json: &str) -> anyhow::Result<Row> {
    let item = &mut serde_json::from_str(json).ok().context("it is not a JSON object")?;
    let number = |item: &mut _, name| anyhow::Ok(take(item, name, "N")?.map(|text| text.parse::<u64>()).transpose()?);
    let mut row = Row {
        key: Key::new(take(item, "pk", "S")?.context("it has no pk")?, take(item, "sk", "S")?.context("it has no sk")?),
        format: number(item, "v")?.unwrap_or(0),
        body: BASE64_STANDARD.decode(take(item, "body", "B")?.unwrap_or_default())?,
        parts: number(item, "parts")?.unwrap_or(0).try_into()?,
        revision: take(item, "rev", "S")?,
        expires: number(item, "expires")?,
        written: number(item, "written")?,
        places: Vec::new(),
    };
    for index in Index::ALL {
        if let Some(shard) = take(item, &format!("{}_pk", index.name()), "S")? {
            let position = take(item, &format!("{}_sk", index.name()), "S")?.and_then(|text| Position::parse(&text));
            let position = position.with_context(|| format!("it has no position in {}", index.name()))?;
            let name = shard.split('#').next().unwrap_or_default();
            row.places.push(index.quiet(name.to_owned()).at(position.at));
        }
    }
    match item.keys().next() {
        Some(unknown) => bail!("its attribute {unknown} is not known"),
        None => Ok(row),
    }
}

/// Removes an attribute such as `"v": {"N": "2"}` from the item, and returns its text.
fn take(item: &mut Map<String, Value>, name: &str, kind: &str) -> anyhow::Result<Option<String>> {
    let Some(attribute) = item.remove(name) else { return Ok(None) };
    let text = attribute[kind].as_str().with_context(|| format!("its attribute {name} is not of the type {kind}"))?;
    Ok(Some(text.to_owned()))
}
