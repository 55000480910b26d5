use std::sync::Arc;

use bytemuck::{Pod, pod_collect_to_vec};
use serde_json::json;

use super::*;
use crate::{Hardware, Size, experiment::Experiment, program::case::Case};

const CSR: &str = r#"format = "csr", dimensions = ["m", "n", "k"], arrays = ["a", "b", "v"]"#;
const THREE_BY_FOUR: &str = "3 4 3\n3 4 8\n1 2 2\n3 1 -6\n";

/// A problem with this `matrix`, and these lengths for `a` and for the other two inputs.
fn problem(matrix: &str, [first, rest]: [&str; 2]) -> Result<Arc<Problem>> {
    let toml = format!(
        r#"about = "x"
        [[problem]]
        function = "void f(const int* a, const int* b, const float* v, int* out)"
        arrays = {{ a.length = "{first}", b.length = "{rest}", v.length = "{rest}", out.length = "m" }}
        simulator = {{ m = 1, n = 1, k = 1 }}
        with_size = {{ k = "3 * m" }}
        matrix = {{ {matrix} }}"#
    );
    Problem::of_texts(&toml, "").map(Arc::new)
}

fn case(matrix: &str, lengths: [&str; 2], text: &str) -> Result<Case> {
    let (problem, file) = (problem(matrix, lengths)?, tempfile::NamedTempFile::new()?);
    let banner = "%%MatrixMarket matrix coordinate real general";
    std::fs::write(&file, format!("{banner}\n{text}"))?;
    let options = json!({ OPTION: file.path() });
    let case = problem.case(&options, &1.into(), Hardware::Simulator)?;
    Case::of(&*case).cloned()
}

fn array<T: Pod>(case: &Case, place: usize) -> Vec<T> {
    let bytes = case.values.file(place, &case.problem.arrays[place]);
    pod_collect_to_vec(&bytes.unwrap().unwrap())
}

#[test]
fn each_format_lays_out_the_matrix_in_its_own_way() {
    let csr = case(CSR, ["m + 1", "k"], THREE_BY_FOUR).unwrap();
    assert!(csr.values.to_string().starts_with("m = 3, n = 4, k = 3, "));
    assert_eq!(array::<i32>(&csr, 0), [0, 1, 1, 3]);
    assert_eq!(array::<i32>(&csr, 1), [1, 0, 3]);
    assert_eq!(array::<f32>(&csr, 2), [2.0, -6.0, 8.0]);

    let coo = CSR.replace("csr", "coo") + ", scaled = true";
    let coo = case(&coo, ["k", "k"], THREE_BY_FOUR).unwrap();
    assert_eq!(array::<i32>(&coo, 0), [0, 2, 2]);
    assert_eq!(array::<f32>(&coo, 2), [1.0, -0.6, 0.8]);

    let ell = CSR.replace("csr", "ell").replace(r#""a", "#, "");
    let ell = case(&ell, ["1", "m * k"], THREE_BY_FOUR).unwrap();
    assert_eq!(array::<i32>(&ell, 1), [1, -1, 0, -1, -1, 3]);
    assert_eq!(array::<f32>(&ell, 2), [2.0, 0.0, -6.0, 0.0, 0.0, 8.0]);
}

#[test]
fn a_matrix_that_does_not_fit_its_problem_is_refused() {
    #[rustfmt::skip]
    let misfits = [
        (CSR.replace(r#""n""#, r#""m""#), "m + 1", THREE_BY_FOUR, "must be square"),
        (CSR.replace(r#""n", "#, ""), "m + 1", "", "line 7: name three `dimensions`"),
        (CSR.replace(r#""k""#, r#""z""#), "m + 1", "", "no dimension `z`"),
        (CSR.replace(r#""b""#, r#""v""#), "m + 1", "", "of type int"),
        (CSR.replace("csr", "ell"), "m + 1", "", "has 2 `arrays`"),
        (CSR.to_owned(), "m", THREE_BY_FOUR, "4 elements for `a`"),
        (CSR.to_owned(), "m + 1", "1 1 1\n1 1 1e300\n", "too large for the floats"),
        // Its entries are never read, or it would be found to have none.
        (CSR.to_owned(), "m + 1", "9 9 99000000\n", "too large for the simulator"),
    ];
    for (matrix, first, text, words) in misfits {
        let error = format!("{:#}", case(&matrix, [first, "k"], text).err().unwrap());
        assert!(error.contains(words), "{matrix}: {error}");
    }
}

#[test]
fn a_dimension_follows_the_size_unless_it_has_an_option() {
    let problem = problem(CSR, ["m + 1", "k"]).unwrap();
    for (options, values) in [
        (json!({}), "m = 5, n = 1, k = 15"),
        (json!({ "k": 2 }), "m = 5, n = 1, k = 2"),
    ] {
        let case = problem.case(&options, &Size::from(5), Hardware::Simulator);
        assert_eq!(case.unwrap().describe(), values);
    }
}
