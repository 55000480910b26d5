//! The `scan` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("scan")
}
