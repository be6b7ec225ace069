fn main() -> std::process::ExitCode {
    runblame::main()
}
