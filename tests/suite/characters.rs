//! Mistakes that an editor does not show are named.

use warpbook_course::{Kind, Row, Source};

use crate::support::{assert_passes, check};

const GUARD: &str = r#"extern "C" __global__ void add(const float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // “Quotes” and π are fine here.
    if (i >= n) return;
    if (n < 0) printf("— and here");
    c[i] = a[i] + b[i];
}
"#;

/// Judges the kernel with these bytes in the place of `old`.
fn with(old: &str, new: impl AsRef<[u8]>) -> Row {
    let (before, after) = GUARD.split_once(old).unwrap();
    let bytes = [before.as_bytes(), new.as_ref(), after.as_bytes()].concat();
    check("basics/guard", &Source::decode("k.cu", &bytes).text)
}

#[test]
fn a_pasted_character_is_named_once_at_its_place() {
    for (old, new, place, name) in [
        (
            "    int i",
            "\u{A0}\u{A0}int i".as_bytes(),
            (3, 1),
            "no-break space (U+00A0)",
        ),
        (
            "    if",
            "\u{3000}if".as_bytes(),
            (5, 1),
            "ideographic space",
        ),
        (
            "c[i]",
            "c\u{200B}[i]".as_bytes(),
            (7, 6),
            "zero-width space",
        ),
        ("\"C\"", "”C”".as_bytes(), (1, 8), "curly quote `”`"),
        ("float* c", "ﬂoat* c".as_bytes(), (1, 64), "ligature"),
        ("return;", "return；".as_bytes(), (5, 23), "full-width"),
        ("c[i]", "\u{441}[i]".as_bytes(), (7, 5), "U+0441"),
        (" + b", b"\xA0+ b", (7, 16), "not in UTF-8"),
    ] {
        let row = with(old, new);
        let [finding] = &row.findings[..] else {
            panic!("{name}: {:?}", row.findings)
        };
        assert!(finding.message.contains(name), "{finding:?}");
        assert_eq!(finding.kind, Kind::Compile);
        assert_eq!((finding.line, finding.column.unwrap()), place, "{name}");
    }
}

#[test]
fn a_character_that_the_compiler_skips_takes_no_blame() {
    let row = with("b[i];", "b[i]\n#if 0\n“\n#endif");
    assert!(row.findings[0].message.contains("expected a \";\""));
}

#[test]
fn a_comment_that_swallows_code_is_the_first_finding() {
    // The first is 可能 in Shift JIS.
    for (ending, cure) in [(&b"\x89\xC2\x94\\"[..], "as UTF-8"), (br"C:\", "Delete")] {
        let row = with("fine here.", ending);
        let first = &row.findings[0];
        let swallowed = first.related.as_ref().unwrap().line;
        assert_eq!((first.kind, first.line, swallowed), (Kind::Compile, 4, 5));
        assert!(first.cure.contains(cure), "{first:?}");
    }
    assert_passes(&with("fine here.", "meant to \\\n go on (like this);"));
}
