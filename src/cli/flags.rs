//! Which flags the user gave, and warnings about those that have no effect.
//!
//! What a step ignores depends on the image, so its plan says that.

use super::{help, steps, terminal};
use clap::{Arg, ArgAction, Command, Parser};
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

/// The long names of the flags on the command line and in its steps.
static GIVEN: OnceLock<BTreeSet<String>> = OnceLock::new();

/// Parses the command line as [`Parser::parse`] does, and notes its flags.
pub fn parse<Arguments: Parser>() -> Arguments {
    let mut root = Arguments::command();
    let mut matches =
        root.try_get_matches_from_mut(std::env::args_os()).unwrap_or_else(|error| help::exit_on(&error, &mut root));
    let mut given = BTreeSet::new();
    if let Some((name, matches)) = matches.subcommand() {
        let words = std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned());
        given = scan(root.find_subcommand(name).unwrap_or(&root), words);
        for text in matches.try_get_raw("steps").ok().flatten().into_iter().flatten() {
            root.build();
            let text = text.to_string_lossy();
            let mut words = steps::words(&text);
            if let Some(operation) = words.next().and_then(|name| root.find_subcommand(name)) {
                given.extend(scan(operation, words));
            }
        }
    }
    GIVEN.get_or_init(|| given);
    Arguments::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.format(&mut root).exit())
}

/// The flags among `words`, which `command` has accepted. The parser forgets a value that a later one replaces, so
/// those are reported here.
fn scan(command: &Command, words: impl Iterator<Item = String>) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    for word in words.take_while(|word| word != "--") {
        for argument in named_by(command, &word) {
            let flag = format!("--{}", argument.get_long().unwrap_or_default());
            if !seen.insert(flag.clone()) && matches!(argument.get_action(), ArgAction::Set) {
                warn_ignored(&format!("an earlier {flag}"), "only the last one counts");
            }
        }
    }
    seen
}

/// The flags in one word, such as `--angle=30` or `-rqo`. A value that starts with a hyphen is a number.
fn named_by<'a>(command: &'a Command, word: &str) -> Vec<&'a Arg> {
    if let Some(long) = word.strip_prefix("--") {
        let name = long.split_once('=').map_or(long, |(name, _)| name);
        let is_named = |flag: &&Arg| {
            flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        return command.get_arguments().filter(is_named).collect();
    }
    let mut flags = Vec::new();
    for letter in word.strip_prefix('-').unwrap_or_default().chars() {
        match command.get_arguments().find(|argument| argument.get_short() == Some(letter)) {
            Some(flag) if flag.get_action().takes_values() => return [flags, vec![flag]].concat(),
            Some(flag) => flags.push(flag),
            None => return Vec::new(),
        }
    }
    flags
}

/// Whether `flag`, such as `--quality`, stands on the command line or in one of its steps, under any spelling.
pub fn given(flag: &str) -> bool {
    GIVEN.get().is_some_and(|given| given.contains(flag))
}

/// Says once that `flag` has no effect, if it was given.
pub fn no_effect(flag: &str, reason: &str) {
    if given(flag) {
        warn_ignored(flag, reason);
    }
}

fn warn_ignored(subject: &str, reason: &str) {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if REPORTED.lock().unwrap_or_else(PoisonError::into_inner).insert(subject.into()) {
        terminal::warning(format_args!("{subject} has no effect: {reason}"));
    }
}
