//! Which files are read, and what is said about the others.

use skewline_filter::{Filter, Subject};

/// The same text as various editors would save it.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', " \t").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

#[test]
fn every_encoding_reads_like_a_clean_file() {
    let text = "SCOREP_REGION_NAMES_BEGIN\n\n EXCLUDE # größe\n MANGLED f\nSCOREP_REGION_NAMES_END";
    for bytes in encodings(text) {
        let filter = Filter::parse(&bytes).unwrap();
        assert!(filter.excludes(&Subject { name: "f", signature: "f", mangled: "f", file: None }));
    }
}

#[test]
fn joined_files_and_a_comment_in_latin_1_are_read() {
    let part = |name| {
        format!("\u{feff}SCOREP_REGION_NAMES_BEGIN EXCLUDE {name} SCOREP_REGION_NAMES_END\r\n")
    };
    let bytes = [part("f").as_bytes(), part("g").as_bytes(), b"# gr\xf6\xdfe"].concat();
    let filter = Filter::parse(&bytes).unwrap();
    for name in ["f", "g"] {
        assert!(filter.excludes(&Subject { name, signature: name, mangled: name, file: None }));
    }
}

#[test]
fn mistakes_are_named_with_line_word_and_mend() {
    // `<` and `>` stand for the keywords that open and close a region block.
    for (text, line, word, mend) in [
        ("<\nEXLCUDE f\n>", 2, "EXLCUDE", "write EXCLUDE"),
        ("<\nEXCLUDE *\nINCLUDES f\n>", 3, "INCLUDES", "write INCLUDE"),
        ("<\nEXCLUDE *\ninclude f\n>", 3, "include", r"or `\include`"),
        ("<\nEXCLUDE MANGELD f\n>", 2, "MANGELD", "write MANGLED"),
        ("<\nEXCLUDE f\nSCOREP_REGION_END", 3, "SCOREP_REGION_END", "SCOREP_REGION_NAMES_END"),
        ("SCOREP_FILE_NAME_BEGIN", 1, "SCOREP_FILE_NAME_BEGIN", "write SCOREP_FILE_NAMES_BEGIN"),
        ("\n<\nEXCLUDE f\n", 2, "SCOREP_REGION_NAMES_BEGIN", "add SCOREP_REGION_NAMES_END"),
        ("<\n\n<", 3, "SCOREP_REGION_NAMES_BEGIN", "opened on line 1; close"),
        ("<\nSCOREP_FILE_NAMES_END", 2, "SCOREP_FILE_NAMES_END", "write SCOREP_REGION_NAMES_END"),
        ("< >\n>", 2, "SCOREP_REGION_NAMES_END", "remove it"),
        ("EXCLUDE f", 1, "EXCLUDE", "put SCOREP_REGION_NAMES_BEGIN"),
        ("<\nf\n>", 2, "f", "put EXCLUDE or INCLUDE"),
        ("<\nMANGLED f\n>", 2, "MANGLED", "put EXCLUDE or INCLUDE"),
        ("SCOREP_FILE_NAMES_BEGIN EXCLUDE MANGLED", 1, "MANGLED", "remove it"),
        ("<\nEXCLUDE f\\\ng\n>", 2, "f\\", "remove it"),
    ] {
        let text =
            text.replace('<', "SCOREP_REGION_NAMES_BEGIN").replace('>', "SCOREP_REGION_NAMES_END");
        for bytes in encodings(&text) {
            let error = Filter::parse(&bytes).unwrap_err();
            let message = error.to_string();
            assert_eq!(error.line, line, "{message}");
            assert!(message.starts_with(&format!("line {line}: `{word}`")), "{message}");
            assert!(message.contains(mend), "{message}");
        }
    }
}

#[test]
fn names_that_merely_resemble_keywords_are_patterns() {
    let text = br"SCOREP_REGION_NAMES_BEGIN EXCLUDE include ANGLE SCOREP_* SCOREP_User_RegionEnd
        included
        \exclude \INCLUDE
        SCOREP_REGION_NAMES_END";
    let filter = Filter::parse(text).unwrap();
    for name in ["include", "ANGLE", "included", "exclude", "INCLUDE"] {
        assert!(filter.excludes(&Subject { name, signature: name, mangled: name, file: None }));
    }
}

#[test]
fn a_binary_file_is_called_so() {
    let message = Filter::parse(b"\x7fELF\x02\x01\x01\0").unwrap_err().to_string();
    assert_eq!(message, "line 1: found a NUL byte; save the filter as UTF-8 text");
}
