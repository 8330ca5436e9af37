//! The examples at the end of each command's `--help` and manual page.

use clap::Command;

/// A line like `[routing build]` starts a command's examples. Each is a comment and a command line.
const EXAMPLES: &str = include_str!("examples.txt");

/// Adds the examples to every command below this one, which `words` lead to.
pub fn with_examples(command: Command, words: &str) -> Command {
    if command.has_subcommands() {
        return command.mut_subcommands(|inner| {
            let words = format!("{words} {}", inner.get_name());
            with_examples(inner, words.trim_start())
        });
    }
    let Some(examples) = examples_of(words) else { return command };
    let remarks = command.get_after_help().map(|remarks| format!("{remarks}\n\n")).unwrap_or_default();
    let indented =
        String::from_iter(examples.lines().map(|line| format!("\n  {line}").trim_end_matches(' ').to_owned()));
    command.after_help(format!("{remarks}Examples:{indented}"))
}

fn examples_of(words: &str) -> Option<&'static str> {
    let (_, rest) = EXAMPLES.split_once(&format!("[{words}]\n"))?;
    rest.split("\n[").next().map(str::trim_end)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    fn check(command: &Command, words: &str) {
        for inner in command.get_subcommands() {
            let words = format!("{words} {}", inner.get_name());
            if inner.has_subcommands() {
                check(inner, &words);
                continue;
            }
            let examples = examples_of(words.trim_start()).unwrap_or_else(|| panic!("{words} has no examples"));
            for line in examples.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let parsed = Cli::command().try_get_matches_from(shlex::split(line).unwrap());
                parsed.unwrap_or_else(|error| panic!("{line}: {error}"));
            }
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        check(&Cli::command(), "");
    }
}
