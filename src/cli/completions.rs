//! `hepegg completions`

use clap_complete::Shell;

use crate::output::{Done, Status, print};

const EXAMPLES: &str = "Examples:
  hepegg completions bash > ~/.local/share/bash-completion/completions/hepegg
  hepegg completions zsh > ~/.zfunc/_hepegg
  hepegg completions fish > ~/.config/fish/completions/hepegg.fish";

/// Print a script that makes a shell complete commands and options
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> Done {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "hepegg", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Done)
}
