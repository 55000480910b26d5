//! The `attention` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("attention")
}
