//! The `sparse` command.

fn main() -> std::process::ExitCode {
    warpbook::program_main("sparse")
}
