fn main() -> std::process::ExitCode {
    wadmit::cli::main()
}
