use super::*;

fn dense(bytes: impl Into<Vec<u8>>) -> Result<Vec<Vec<f64>>> {
    let file = MarketFile::new("a.mtx", io::Cursor::new(bytes.into()))?;
    let matrix = file.matrix()?.to_dense();
    Ok(Vec::from_iter(matrix.outer_iter().map(|it| it.to_vec())))
}

#[test]
fn every_field_and_symmetry_gives_its_matrix() {
    #[rustfmt::skip]
    let files: [(&str, &[&[f64]]); 8] = [
        ("real general\n2 3 3\n2 3 -.5\n1 2 1E+2\n2 1 3", &[&[0., 100., 0.], &[3., 0., -0.5]]),
        ("integer general\n1 2 3\n1 2 5\n1 1 -1\n1 2 2\n", &[&[-1., 7.]]),
        ("real symmetric\n2 2 2\n1 1 4\n2 1 5\n", &[&[4., 5.], &[5., 0.]]),
        ("real hermitian\n2 2 1\n2 1 5\n", &[&[0., 5.], &[5., 0.]]),
        ("integer skew-symmetric\n2 2 1\n2 1 5\n", &[&[0., -5.], &[5., 0.]]),
        ("pattern symmetric\n2 2 2\n2 1\n2 2\n", &[&[0., 1.], &[1., 1.]]),
        ("real general\n2 1 0\n", &[&[0.], &[0.]]),
        ("pattern general\n0 0 0\n", &[]),
    ];
    for (text, matrix) in files {
        assert_eq!(dense(format!("{BANNER} {text}")).unwrap(), matrix, "{text}");
    }
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let text = "%%MatrixMarket  MATRIX Coordinate Real General\n%\n% é\n\n 1 2 2 \n\n1\t1\t3\n% c\n  1 2 4\n\n";
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let saved = [
        text.into(),
        marked.clone().into(),
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)),
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_be_bytes)),
        Vec::from_iter(text.chars().map(|latin| latin as u8)),
    ];
    for bytes in saved {
        assert_eq!(dense(bytes).unwrap(), [[3.0, 4.0]]);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    #[rustfmt::skip]
    let files = [
        ("complex general\n1 1 1\n1 1 2 3\n", "its values are `complex`"),
        ("real upper\n", "it is `upper`"),
        ("real general\n% only this\n", "ends before the matrix's size"),
        ("real general\n2 -2 1\n", "line 2 (`2 -2 1`) should give the numbers"),
        ("real general\n2 2 99999999999\n", "the limit is 268435456"),
        ("real general\n268435457 2 0\n", "the limit is 268435456"),
        ("real symmetric\n2 3 0\n", "cannot have 2 rows and 3 columns"),
        ("real general\n2 2 2\n1 1 1\n", "cut short: its heading promises 2"),
        ("real general\n2 2 2\n1 1 1\n%\n2 2", "line 5 (`2 2`) should give a row"),
        ("real general\n2 2 1\n1 1 1\n2 2 1\n", "line 4 (`2 2 1`) comes after the 1"),
        ("real general\n2 2 1\n0 1 1\n", "counted from 1"),
        ("real general\n2 2 1\n1 1 1,5\n", "line 3 (`1 1 1,5`)"),
        ("real symmetric\n2 2 1\n3 1 1\n", "row 3, column 1 is outside"),
        ("pattern general\n2 2 1\n1 18446744073709551615\n", "is outside"),
        ("real general\n2 2 1\n2 1 nan\n", "row 2, column 1 is NaN"),
        ("real skew-symmetric\n2 2 1\n1 1 1\n", "off the diagonal"),
    ];
    let files = files.map(|(text, words)| (format!("{BANNER} {text}"), words));
    let others = [
        ("", "its first line should be"),
        ("%%MatrixMarket matrix array real general", "is `array`"),
    ];
    let others = others.map(|(text, words)| (text.to_owned(), words));
    for (text, words) in files.into_iter().chain(others) {
        let error = dense(&*text).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
    let endless = MarketFile::new("a.mtx", io::repeat(0)).err().unwrap();
    assert_eq!(endless.to_string(), "line 1 is over 1 MiB");
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn no_text_panics(text in "(real|pattern) (general|(skew-)?symmetric)\n([0-3] ){2}[0-3]\n(([0-4] ){1,3}\n|%\n){0,4}") {
        let _ = dense(format!("{BANNER} {text}"));
    }
}
