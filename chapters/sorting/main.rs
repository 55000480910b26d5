//! The `sorting` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("sorting")
}
