//! `equitri export`

use equitri_engine::jobs::adoption_file;
use serde_json::{Value, json};

use super::{Site, new};
use crate::operate::Shell;

#[tokio::test]
async fn each_line_has_a_task_with_its_content() {
    let site = Site::start("").await;
    let exact = r#"{"status":"PLANNED","price":1.10,"note":"two\nlines"}"#;
    site.arrives("T1", serde_json::from_str(exact).unwrap()).await;
    // More than a page of tasks that have no version yet.
    site.post("/v1/links/gridsz/pause", "").await.ok();
    for number in 0..101 {
        site.peer.announces(&site, &format!("N{number}"), new()).await;
    }
    site.idle().await;
    let shell = Shell::at(&site.url);
    let line: Value = serde_json::from_str(&shell.ok("export --status planned --format jsonl").await).unwrap();
    assert_eq!((line["taskId"].as_str(), line["task"].to_string().as_str()), (Some("T1"), exact));
    assert_eq!(shell.ok("export --format csv").await.lines().count(), 103);
}

#[tokio::test]
async fn text_stays_text_in_a_spreadsheet_and_reads_back() {
    let site = Site::start("index = { name = '/name' }").await;
    let tasks = [("007", "=cmd|' /C calc'!A0"), ("12", "Zoë; \"Z\""), ("3-4", " +31 6"), ("123456789012", "@home")];
    for (id, name) in tasks {
        site.arrives(id, json!({"status": "NEW", "name": name})).await;
    }
    let file = Shell::at(&site.url).ok("export --format csv --semicolons").await;
    assert!(
        file.starts_with("\u{feff}link;orgId;taskId;status;taskType;state;updateCount;changedAt;attention;name\r\n")
    );
    let rows =
        csv::ReaderBuilder::new().delimiter(b';').from_reader(file.as_bytes()).into_records().map(Result::unwrap);
    let cells = Vec::from_iter(rows.map(|row| format!("{} {}", &row[2], &row[9])));
    assert_eq!(cells, ["'007 '=cmd|' /C calc'!A0", "12 Zoë; \"Z\"", "'3-4 ' +31 6", "'123456789012 '@home"]);

    let read = adoption_file::read(file.replacen("attention", "reference", 1).as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(read.iter().map(|row| row.task.task_id.as_str())), tasks.map(|(id, _)| id));
}
