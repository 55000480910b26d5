//! The `matmul` command.

use warpbook::matmul::{CHAPTER, Options, distributed::among_ranks};

fn main() -> std::process::ExitCode {
    warpbook_course::start(&[&CHAPTER], || {
        let (arguments, estimating, options) = CHAPTER.parse_all::<Options>()?;
        among_ranks(&arguments, || {
            estimating.run(&CHAPTER, &arguments, &options)
        })
    })
}
