//! The adoption file, as spreadsheets save it.

use equitri_engine::jobs::adoption_file::read;

/// `row taskId reference`, or the fault.
fn rows(file: impl AsRef<[u8]>) -> String {
    let row = |it: &equitri_protocol::job::AdoptionRow| {
        assert_eq!((it.task.link.as_str(), it.task.org_id.as_str()), ("gridsz", "ORG"));
        format!("{} {} {}", it.row, it.task.task_id, it.reference.as_deref().unwrap_or("-"))
    };
    read(file.as_ref()).map_or_else(|faults| faults.to_string(), |rows| Vec::from_iter(rows.iter().map(row)).join(", "))
}

#[test]
fn what_excel_saves_gives_the_clean_result_with_the_rows_that_excel_shows() {
    let dutch = "\u{feff}Open taken, maart;;;;\r\n;;;;\r\nKlant;REFERENCE;Task ID;org_id;Link\r\n\r\n\
                 \"Zoë; \"\"2\"\"\r\nhoog\";0042 ;007;ORG;gridsz\r\n;;;;\r\nJan;;\u{a0}T 2;ORG;gridsz\r\n";
    let expected = "5 007 0042, 7 T 2 -";
    assert_eq!(rows(dutch), expected);
    assert_eq!(rows(dutch.replace("\r\n", "\r")), expected);
    let tabs = dutch.replace(';', "\t");
    assert_eq!(rows(Vec::from_iter(tabs.encode_utf16().flat_map(u16::to_le_bytes))), expected);
    // Plain "CSV" is Windows-1252, which does no harm in another column.
    assert_eq!(rows(Vec::from_iter(dutch.chars().skip(1).filter(|c| *c != '\u{a0}').map(|c| c as u8))), expected);

    assert_eq!(
        rows("sep=;\nlink;orgId;taskId\ngridsz;ORG;=\"007\"\ngridsz;ORG;'008\ngridsz;ORG;'t Zand"),
        "3 007 -, 4 008 -, 5 't Zand -"
    );
    assert_eq!(
        rows("link,orgId,taskId,reference\ngridsz,ORG,T1,#12\n".repeat(2) + "gridsz,ORG,T2"),
        "2 T1 #12, 5 T2 -"
    );
}

#[test]
fn a_whole_number_that_a_spreadsheet_may_have_reformatted_is_ambiguous_unless_it_is_marked_as_text() {
    let said = |cell: &str| rows(format!("link;orgId;taskId;reference\ngridsz;ORG;T1;{cell}"));
    for cell in ["1041.0", "1041,00", "1,041", "1.041", "1 041", "1,041.00", "12.345.678"] {
        assert!(said(cell).starts_with(&format!("row 2 has the reference {cell:?}, which is ambiguous")), "{cell}");
        assert_eq!(
            [said(&format!("'{cell}")), said(&format!("=\"{cell}\""))],
            [(); 2].map(|()| format!("2 T1 {cell}"))
        );
    }
    for cell in ["1041", "1041.5", "2026.001", "0.100.2", "WO-1.0"] {
        assert_eq!(said(cell), format!("2 T1 {cell}"));
    }
    assert!(
        rows("link;orgId;taskId\ngridsz;ORG;1001.0").starts_with("row 2 has the taskId \"1001.0\", which is ambiguous")
    );
}

#[test]
fn what_is_ambiguous_is_named_by_its_row() {
    let cases: [(&[u8], &str); 9] = [
        (b"T1;A\ngridsz;ORG;T1;B", "row 3 has the task of row 2, with another reference"),
        (b"T1;A\ngridsz;ORG;T1;", "row 3 has the task of row 2, with another reference"),
        (b"1,23457E+11;A", "row 2 has the taskId \"1,23457E+11\", which is a number that a spreadsheet has rounded"),
        (b"T1;#NV", "row 2 has the reference \"#NV\", which names no order"),
        (b";A\ngridsz;ORG;a/b;B", "row 2 has no taskId; row 3 has the taskId \"a/b\", which must not contain '/'"),
        (b"T1;A;B", "row 2 has more cells than the header"),
        (b"T1;\"A\ngridsz;ORG;T2;B", "row 2 has a quotation mark that is never closed"),
        (b"Zo\xeb;A", "row 2 has the taskId \"Zo\u{fffd}\", which is not UTF-8"),
        (b"T1;\"A\nB\"", "row 2 has the reference \"A\\nB\", which holds a line break"),
    ];
    for (rest, fault) in cases {
        let said = rows([b"link;orgId;taskId;reference\ngridsz;ORG;", rest].concat());
        assert!(said.starts_with(fault), "{said}");
    }
    let too_many =
        format!("link,orgId,taskId\n{}", String::from_iter((0..50_001).map(|n| format!("gridsz,ORG,{n}\n"))));
    for (file, fault) in [
        ("link;orgId;taskId;order\ngridsz;ORG;T1;A", "row 1 names no column reference"),
        ("link;orgId;taskId;Reference;reference\n", "row 1 names the column reference twice"),
        ("link;orgId;taskId\n", "the file has no rows"),
        ("gridsz;ORG;T1;A", "the file has no row that names the columns"),
        ("PK\x03\x04", "the file is a workbook"),
        (&too_many, "the file has more than 50000 rows"),
    ] {
        assert!(rows(file).starts_with(fault), "{}", rows(file));
    }
}
