//! The book's gallery: each kernel gets the finding that its page shows, and its cure works.

use std::fs;

use rayon::prelude::*;
use warpbook_course::{Kernels, Kind, Source, present};
use warpbook_device::{Compiler, Device, DeviceId, shape};

use crate::support::{assert_book_output, check, patched, stage};

const GALLERY: [(&str, &str, Kind); 15] = [
    ("host_helper", "histogram/base", Kind::Compile),
    ("parameters", "histogram/base", Kind::Signature),
    ("all_ones", "matmul/naive", Kind::WrongResult),
    ("spare_threads", "histogram/base", Kind::OutOfBounds),
    ("wide_load", "matmul/naive", Kind::Misaligned),
    ("second_barrier", "matmul/naive", Kind::Race),
    ("grid_barrier", "histogram/reduction", Kind::Race),
    ("shared_garbage", "histogram/base", Kind::Uninitialized),
    ("early_return", "matmul/naive", Kind::Uninitialized),
    ("skipped_barrier", "histogram/base", Kind::Barrier),
    ("full_mask", "histogram/base", Kind::WarpMask),
    ("assertion", "histogram/base", Kind::Assert),
    ("countdown", "matmul/naive", Kind::Timeout),
    ("technique", "histogram/reduction", Kind::Technique),
    ("unsupported", "histogram/base", Kind::Unsupported),
];

fn read(file: &str) -> Option<String> {
    let bytes = fs::read(format!("book/src/mistakes/kernels/{file}")).ok()?;
    Some(Source::decode(file, &bytes).text)
}

#[test]
fn each_mistake_gets_its_finding_and_its_cure_works() {
    GALLERY.par_iter().for_each(|&(name, stage, kind)| {
        let text = read(&format!("{name}.cu")).unwrap();
        let row = check(stage, &text);
        assert_eq!(row.findings.first().map(|it| it.kind), Some(kind), "{name}");
        let shown = anstream::adapter::strip_str(&present::feedback(&row)).to_string();
        assert_book_output(&format!("mistakes/{name}"), shown.trim_end());

        if let Some(diff) = read(&format!("{name}.diff")) {
            let cured = check(stage, &patched(&text, &diff));
            assert!(cured.is_right(), "{name}: {}", present::feedback(&cured));
        }
    });
}

#[test]
fn matrices_of_ones_hide_the_wrong_index() -> anyhow::Result<()> {
    let (m, n, k) = (5, 3, 7);
    let (naive, device) = (stage("matmul/naive"), Device::open(DeviceId::Simulator)?);
    let source = Source::decode("all_ones.cu", read("all_ones.cu").unwrap().as_bytes());
    let kernels = Kernels::of(&naive, &Compiler::pinned()?, source, naive.defaults);
    let module = kernels.load(&device)?.unwrap();
    let ones = |name, len: i32| device.upload(name, &vec![1f32; len as usize]);
    let (a, b, c) = (ones("a", m * k)?, ones("b", k * n)?, ones("c", m * n)?);
    let shape = shape(1, (16, 16), 0);
    device.launch(module.kernel("matmul")?, shape, &[&a, &b, &c, &m, &n, &k])?;
    assert_eq!(device.download(&c)?, [7.0; 15]);
    Ok(())
}
