//! The simulator counts the sectors that a card's profiler does.

use std::{fs, path::Path};

use warpbook_course::{Session, Settings, Source, Task};
use warpbook_device::Compiler;

use crate::{
    cases::{CASES, first_stage},
    support::{assert_passes, stage},
};

#[test]
fn load_sectors_are_within_two_percent_of_the_profilers() {
    let table = fs::read_to_string(Path::new(CASES).join("sectors.tsv")).unwrap();
    let mut table = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .from_reader(table.as_bytes());
    for record in table.deserialize() {
        let (case, size, measured): (String, String, u64) = record.unwrap();
        let settings = Settings {
            size: Some(size.parse().unwrap()),
            ..Settings::default()
        };
        let session = Session::new(Compiler::pinned().unwrap(), settings).unwrap();
        let source = Source::read(&Path::new(CASES).join(&case), &case).unwrap();
        let row = session.check(&Task::new(&stage(first_stage(&case)), source));
        let row = row.unwrap();
        assert_passes(&row);
        let counted = row.counters.unwrap().global_load_sectors;
        assert!(
            counted.abs_diff(measured) * 50 <= measured,
            "{case}: {counted}"
        );
    }
}
