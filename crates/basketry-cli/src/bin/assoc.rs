fn main() -> std::process::ExitCode {
    basketry_cli::assoc::run(std::env::args_os().collect()).into()
}
