//! The `runtime` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("runtime")
}
