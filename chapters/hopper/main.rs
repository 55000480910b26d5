//! The `hopper` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("hopper")
}
