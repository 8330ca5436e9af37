//! The `osmtide` command. It lives in the library, so that the Python package can run it too.

fn main() -> std::process::ExitCode {
    osmtide::run_command(std::env::args_os(), None).into()
}
