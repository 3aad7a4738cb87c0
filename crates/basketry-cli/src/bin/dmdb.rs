fn main() -> std::process::ExitCode {
    basketry_cli::dmdb::run(std::env::args_os().collect()).into()
}
