fn main() -> std::process::ExitCode {
    basketry_cli::rulegen::run(std::env::args_os().collect()).into()
}
