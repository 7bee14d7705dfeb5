//! The `fmubench` program.

fn main() -> std::process::ExitCode {
    fmubench::Program::default().run()
}
