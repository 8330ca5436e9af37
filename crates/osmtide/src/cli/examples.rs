//! The examples at the end of each command's `--help` and manual page.

use clap::Command;

/// A line like `[routing build]` starts a command's examples, and `[]` the program's. Each has a comment before it.
const EXAMPLES: &str = include_str!("examples.txt");

/// Adds the examples to the help of this command, which `words` lead to, and of all below it.
pub fn with_examples(command: Command, words: &str) -> Command {
    let remarks = command.get_after_help().map(|remarks| format!("{remarks}\n\n")).unwrap_or_default();
    let lines =
        Vec::from_iter(examples_for(&command, words).lines().map(|line| format!("  {line}").trim_end().to_owned()));
    command.after_help(format!("{remarks}Examples:\n{}", lines.join("\n"))).mut_subcommands(|inner| {
        let words = words_of(&inner, words);
        with_examples(inner, &words)
    })
}

/// The words that lead to a command, given those of the one above it.
pub fn words_of(command: &Command, above: &str) -> String {
    format!("{above} {}", command.get_name()).trim_start().to_owned()
}

/// A group of commands without examples of its own has the first of each.
pub fn examples_for(command: &Command, words: &str) -> String {
    let first_of = |inner| examples_of(&words_of(inner, words))?.split("\n\n").next();
    let of_group = || Vec::from_iter(command.get_subcommands().filter_map(first_of)).join("\n\n");
    examples_of(words).map_or_else(of_group, str::to_owned)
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
        let examples = examples_for(command, words);
        assert!(!examples.is_empty(), "{words} has no examples");
        for line in examples.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let parsed = Cli::command().try_get_matches_from(shlex::split(line).unwrap());
            parsed.unwrap_or_else(|error| panic!("{line}: {error}"));
        }
        command.get_subcommands().for_each(|inner| check(inner, &words_of(inner, words)));
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        check(&Cli::command(), "");
    }
}
