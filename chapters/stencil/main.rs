//! The `stencil` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("stencil")
}
