//! Kernel files in the encodings and line ends that editors save.

use warpbook_course::{Kind, Source};

use crate::support::check;

#[test]
fn a_file_is_judged_alike_however_it_was_saved() {
    let text = "// 範囲の表\n// 범위 확인\n// ¿Cuántos años?\n".to_owned()
        + include_str!("../cases/histogram/no-tail-guard.cu");
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{windows}");
    // The first comment in Shift JIS, whose last byte is that of a backslash.
    let (_, rest) = windows.split_once('\r').unwrap();
    let saved: [Vec<u8>; 4] = [
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.replace('\n', "\r").into(),
        [b"// \x94\xCD\x88\xCD\x82\xCC\x95\x5C\r", rest.as_bytes()].concat(),
    ];
    for bytes in saved {
        let row = check("histogram/base", &Source::decode("k.cu", &bytes).text);
        let places: Vec<_> = row.findings.iter().map(|it| (it.kind, it.line)).collect();
        assert_eq!(places, [(Kind::OutOfBounds, 9)]);
    }
}
